import { createLogUpdate } from 'log-update';
import { UserError } from '../../shared/errors.js';
import { Exit } from '../../shared/exit.js';
import { stopSignal } from '../../shared/runtime/stop-signal.js';
import { everHeld } from '../../shared/status/config-holding.js';
import { printableCopy } from '../cluster/print-result.js';
import { readState, type SourceOptions } from '../cluster/state.js';
import { GENERATOR_SUBJECTS, kindNameOf, notFound, parseSubject, type Subject } from '../cluster/subject.js';
import { printJson, printLines } from '../output/print.js';
import { type ClusterReport, clusterReport, singleNodeReport, singlePoolReport } from './cluster-report.js';
import { clusterView } from './cluster-view.js';
import { configReport } from './config-report.js';
import { configView } from './config-view.js';
import type { NodeReport } from './node-report.js';
import { nodeView } from './node-view.js';
import { contextOf, type ReportContext } from './report.js';

export interface StatusOptions extends SourceOptions {
  watch?: boolean;
  output: string;
}

interface Status {
  data: unknown;
  lines: string[];
  isFinding: boolean;
}

function statusFrom<T>(data: T, view: (data: T) => string[], isFinding: boolean): Status {
  return { data, lines: view(printableCopy(data)), isFinding };
}

const isBroken = ({ state, conflict }: NodeReport): boolean =>
  state === 'Failed' || state === 'Drifted' || conflict !== undefined;

function treeStatus(report: ClusterReport): Status {
  return statusFrom(
    report,
    clusterView,
    report.pools.some(({ state }) => state === 'Degraded') ||
      report.nodesInNoPool.some(isBroken) ||
      report.refused.length > 0,
  );
}

function configStatus(subject: Subject, context: ReportContext, mayBeGone: boolean): Status {
  // Where a pool records only names, the names are taken at their word, and the view says so.
  const report = configReport(subject, context, () => true);
  const onRecord = subject.kind === 'mc' && context.state.pools.some((pool) => everHeld(pool, subject.name));
  if (!report.exists && !onRecord && !mayBeGone) throw notFound(kindNameOf(subject), subject.name, []);
  const failed =
    report.nodes.failed.length > 0 ||
    report.problem?.severity === 'Error' ||
    report.pools.some(({ problem }) => problem && problem.severity !== 'Info');
  return statusFrom(report, configView, failed);
}

function statusOf(subject: Subject | undefined, context: ReportContext, mayBeGone = false): Status {
  if (!subject) return treeStatus(clusterReport(context));
  if (subject.kind === 'mcp') return treeStatus(singlePoolReport(subject.name, context));
  if (subject.kind !== 'node') return configStatus(subject, context, mayBeGone);
  const node = singleNodeReport(subject.name, context);
  return statusFrom(node, nodeView, isBroken(node));
}

/** Redraws in place on a terminal. Anywhere else, it prints each new state after the last. */
function screen(format: string): (status: Status) => void {
  const redraw = process.stdout.isTTY && !process.env.NO_COLOR && createLogUpdate(process.stdout, { showCursor: true });
  let shown: string | undefined;
  return ({ data, lines }) => {
    const text = format === 'json' ? JSON.stringify(data) : lines.join('\n');
    if (text === shown) return;
    if (format === 'json') printJson(data);
    else if (redraw) redraw(text);
    else printLines(shown === undefined ? lines : ['', ...lines]);
    shown = text;
  };
}

async function watchStatus(subject: Subject | undefined, options: StatusOptions): Promise<void> {
  const [{ withCluster }, { clusterStates }] = await Promise.all([
    import('../cluster/access.js'),
    import('../cluster/live.js'),
  ]);
  const show = screen(options.output);
  await withCluster(options, async (client) => {
    let seenOnce = false;
    for await (const state of clusterStates(client, stopSignal())) {
      show(statusOf(subject, contextOf(state, options), seenOnce));
      seenOnce = true;
    }
  });
}

export async function status(text: string | undefined, options: StatusOptions): Promise<void> {
  const subject = text === undefined ? undefined : parseSubject(text, ['mcp', 'node', 'mc', ...GENERATOR_SUBJECTS]);
  if (options.watch) return watchStatus(subject, options);
  const state = await readState(options);
  if (options.from !== undefined && state.pools.length === 0 && subject?.kind !== 'node') {
    const hint = 'Save a cluster with: kubectl get mc,mcp,nodes,controllerconfig,machineconfignodes -o yaml';
    throw new UserError(`${options.from} holds no pool, so it does not tell how the cluster stands`, hint);
  }
  const { data, lines, isFinding } = statusOf(subject, contextOf(state, options));
  if (options.output === 'json') printJson(data);
  else printLines(lines);
  if (isFinding) process.exitCode = Exit.finding;
}
