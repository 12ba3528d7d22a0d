import { MachineConfigs } from '../../shared/api/resources.js';
import { Exit } from '../../shared/exit.js';
import { timerDelay } from '../../shared/runtime/backoff.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { withCluster } from '../cluster/access.js';
import { clusterStates } from '../cluster/live.js';
import { printableCopy } from '../cluster/print-result.js';
import { type ClusterState, notFound, renderLocally } from '../cluster/state.js';
import { suggestFor } from '../cluster/suggest.js';
import { parseTarget } from '../cluster/target.js';
import type { ConnectionOptions } from '../options.js';
import { printJson, printLines, printMessages } from '../output/print.js';
import { count, printable } from '../output/text.js';
import { type ConfigReport, configReport } from './config-report.js';
import { tally } from './config-view.js';
import type { Problem } from './problem.js';
import { type Goal, judgeWait } from './wait-verdict.js';

const ORDINARY_PROGRESS = ['NotRendered', 'Updating'];

export interface WaitOptions extends ConnectionOptions {
  for: Goal;
  timeout: number;
  failIfPaused?: boolean;
  progress?: boolean;
  output: string;
}

interface Outcome extends ConfigReport {
  result: Goal | 'failed' | 'timeout';
}

function reportOn(name: string, state: ClusterState, options: WaitOptions): ConfigReport {
  // Upstream records no generations, but it gives the same sources the same name that we do.
  return configReport(name, { state, suggest: suggestFor(options) }, (pool) => {
    return renderLocally(pool, state).rendered?.metadata.name === pool.spec.configuration?.name;
  });
}

/** Says on stderr what is being waited for, each time that changes. A log gets only what holds the rollout up. */
function narrator({ progress }: WaitOptions): (report: ConfigReport, problem: Problem) => void {
  const showsProgress = progress || (process.stderr.isTTY && !process.env.NO_COLOR);
  let said = '';
  return (report, { reason, message }) => {
    if (!showsProgress && ORDINARY_PROGRESS.includes(reason)) return;
    const news = `${report.generation} ${reason}`;
    const version = report.exists ? ` (generation ${report.generation})` : '';
    if (news !== said) printMessages([printable(`waiting for mc/${report.name}${version}: ${message}`)]);
    said = news;
  };
}

async function awaitOutcome(client: KubeClient, name: string, options: WaitOptions): Promise<Outcome> {
  const stop = new AbortController();
  const deadline = performance.now() + options.timeout;
  const narrate = narrator(options);
  const states = clusterStates(client, stop.signal);
  let timer: NodeJS.Timeout | undefined;
  try {
    // However short the timeout, the cluster is looked at once.
    let report = reportOn(name, (await states.next()).value, options);
    if (!report.exists && options.for === 'applied') throw notFound(MachineConfigs.kind, name, []);
    timer = setTimeout(() => stop.abort(), timerDelay(deadline - performance.now()));
    for (;;) {
      const problem = judgeWait(report, options.for, options);
      if (!problem) return { result: options.for, ...report, problem };
      if (problem.severity === 'Error') return { result: 'failed', ...report, problem };
      narrate(report, problem);
      const next = await states.next();
      if (next.done) return { result: 'timeout', ...report, problem };
      report = reportOn(name, next.value, options);
    }
  } finally {
    clearTimeout(timer);
    stop.abort();
  }
}

function printOutcome(outcome: Outcome): void {
  const { name, result, generation, nodes, problem } = outcome;
  if (result === 'removed') printLines([`mc/${name} is removed from every node`]);
  if (result === 'applied')
    printLines([`mc/${name} (generation ${generation}) is applied on ${count(nodes.installed.length, 'node')}`]);
  if (!problem) return;
  const headline = result === 'timeout' ? `timed out waiting for mc/${name} (${tally(outcome)})` : `mc/${name} failed`;
  printMessages([`${headline}: ${problem.message}`, ...(problem.next ? [`Next: ${problem.next}`] : [])]);
}

export async function wait(subject: string, options: WaitOptions): Promise<void> {
  const { name } = parseTarget(subject, ['mc']);
  const outcome = await withCluster(options, (client) => awaitOutcome(client, name, options));
  if (options.output === 'json') printJson(outcome);
  else printOutcome(printableCopy(outcome));
  if (outcome.problem) process.exitCode = Exit.finding;
}
