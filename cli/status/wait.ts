import { UserError } from '../../shared/errors.js';
import { Exit } from '../../shared/exit.js';
import { requestedRelease } from '../../shared/pool/upgrade-gate.js';
import { timerDelay } from '../../shared/runtime/backoff.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { withCluster } from '../cluster/access.js';
import { type ClusterState, clusterStates } from '../cluster/live.js';
import { printableCopy } from '../cluster/print-result.js';
import { GENERATOR_SUBJECTS, kindNameOf, notFound, parseSubject, subjectOf } from '../cluster/subject.js';
import { requireReadable } from '../input/input.js';
import { hasInput, type InputOptions } from '../input/options.js';
import type { ConnectionOptions } from '../options.js';
import { printJson, printLines, printMessages } from '../output/print.js';
import { count, printable, someOf } from '../output/text.js';
import type { ConfigReport } from './config-report.js';
import { tally } from './config-view.js';
import { groupBy } from './parts-view.js';
import { contextOf } from './report.js';
import { type Awaited, type Goal, judgeWait, type VerdictOptions, worstOf } from './wait-verdict.js';

const ORDINARY_PROGRESS = ['NotRendered', 'Updating'];

export interface WaitOptions extends ConnectionOptions, InputOptions, VerdictOptions {
  timeout: number;
  progress?: boolean;
  output: string;
}

interface Outcome extends ConfigReport {
  result: Goal | 'failed' | 'timeout' | 'waiting';
}

async function awaitedIn(options: InputOptions): Promise<Awaited[]> {
  const { entries, controllerConfig } = requireReadable(await (await import('../input/load.js')).readInput(options));
  const named = entries.flatMap(({ object }) => {
    const subject = object.metadata.name ? subjectOf(object) : undefined;
    return subject && subject.kind !== 'node' ? { ...subject, expected: object } : [];
  });
  const { version } = requestedRelease(controllerConfig);
  const release = version ? [{ kind: 'release', name: version }] : [];
  // Of two objects with one name the later counts, as in `kubectl apply`.
  return [...new Map(named.map((each) => [`${each.kind}/${each.name}`, each])).values(), ...release];
}

async function whatToAwait(text: string | undefined, options: WaitOptions): Promise<Awaited[]> {
  if (text === undefined && !hasInput(options))
    throw new UserError('nothing to wait for', 'Give mc/NAME, mcp/NAME, release/X.Y.Z or -f.');
  const named = text === undefined ? [] : [parseSubject(text, ['mc', 'mcp', 'release', ...GENERATOR_SUBJECTS], 'mc')];
  if (options.for === 'removed' && named[0]?.kind === 'mcp') {
    throw new UserError('a pool cannot be waited for with --for=removed', 'Wait for the pool that its nodes go to.');
  }
  if (options.for === 'removed' && named[0]?.kind === 'release')
    throw new UserError('a release cannot be waited for with --for=removed', 'Wait for the release that replaces it.');
  const inFiles = hasInput(options) ? await awaitedIn(options) : [];
  return [
    ...named,
    ...inFiles.filter(({ kind }) => options.for === 'applied' || (kind !== 'mcp' && kind !== 'release')),
  ];
}

/** Says on stderr what is being waited for, each time that changes. A log gets only what holds the rollout up. */
function narrator({ progress }: WaitOptions): (report: ConfigReport) => void {
  const showsProgress = progress || (process.stderr.isTTY && !process.env.NO_COLOR);
  let said = '';
  return ({ kind, name, exists, generation, problem, controller }) => {
    if (!problem || (!showsProgress && !controller && ORDINARY_PROGRESS.includes(problem.reason))) return;
    const news = `${kind}/${name} ${generation} ${problem.reason} ${controller?.reason}`;
    const version = exists && generation !== undefined ? ` (generation ${generation})` : '';
    const message = [problem.message, controller?.message].filter(Boolean).join('; ');
    if (news !== said) printMessages([printable(`waiting for ${kind}/${name}${version}: ${message}`)]);
    said = news;
  };
}

/** Everything must hold in one state of the cluster, so an early arrival that is undone later does not count. */
async function awaitOutcomes(client: KubeClient, awaited: Awaited[], options: WaitOptions): Promise<Outcome[]> {
  const stop = new AbortController();
  const deadline = performance.now() + options.timeout;
  const narrate = narrator(options);
  const states = clusterStates(client, stop.signal);
  const judge = (state: ClusterState): ConfigReport[] => {
    const context = contextOf(state, options);
    return awaited.map((each) => judgeWait(each, context, options));
  };
  const outcomes = (reports: ConfigReport[], unfinished: Outcome['result']): Outcome[] =>
    reports.map(({ problem, ...report }) => {
      const result = problem?.severity === 'Error' ? 'failed' : unfinished;
      return { result: problem ? result : options.for, ...report, problem };
    });
  let timer: NodeJS.Timeout | undefined;
  try {
    // However short the timeout, the cluster is looked at once.
    let reports = judge((await states.next()).value);
    const missing = reports.find(({ problem }) => problem?.reason === 'Deleted');
    if (missing) throw notFound(kindNameOf(missing), missing.name, []);
    timer = setTimeout(() => stop.abort(), timerDelay(deadline - performance.now()));
    for (;;) {
      const worst = worstOf(reports);
      if (!worst || worst.problem?.severity === 'Error') return outcomes(reports, 'waiting');
      narrate(worst);
      const next = await states.next();
      if (next.done) return outcomes(reports, 'timeout');
      reports = judge(next.value);
    }
  } finally {
    clearTimeout(timer);
    stop.abort();
  }
}

function printOutcome(outcome: Outcome): void {
  const { kind, name, result, generation, nodes, problem, controller } = outcome;
  const subject = `${kind}/${name}`;
  if (result === 'removed') printLines([`${subject} is removed from every node`]);
  const version = generation === undefined ? '' : ` (generation ${generation})`;
  if (result === 'applied') printLines([`${subject}${version} is applied on ${count(nodes.installed.length, 'node')}`]);
  if (!problem || result === 'waiting') return;
  const headline = result === 'timeout' ? `timed out waiting for ${subject} (${tally(outcome)})` : `${subject} failed`;
  const next = (result === 'timeout' && controller?.next) || problem.next;
  printMessages([`${headline}: ${problem.message}`, ...(next ? [`Next: ${next}`] : [])]);
}

/** What does not fail the wait: a generator's doubts, keys that a node could not install, and nodes in no pool. */
function warnings(outcomes: Outcome[]): string[] {
  const ofObjects = outcomes.flatMap(({ kind, name, warnings = [] }) =>
    warnings.map((text) => `warning: ${kind}/${name}: ${text}`),
  );
  const lacking = outcomes
    .flatMap(({ pools }) => pools.flatMap(({ nodes }) => nodes))
    .filter(({ state, detail }) => state === 'installed' && detail);
  const ofNodes = groupBy(lacking, ({ detail }) => detail ?? '').map(
    (nodes) => `warning: on ${someOf([...new Set(nodes.map(({ name }) => name))])}: ${nodes[0].detail}`,
  );
  const inNoPool = outcomes[0]?.inNoPool;
  return [...ofObjects, ...ofNodes, ...(inNoPool ? [`warning: ${inNoPool.message}`, `Next: ${inNoPool.next}`] : [])];
}

export async function wait(subject: string | undefined, options: WaitOptions): Promise<void> {
  const awaited = await whatToAwait(subject, options);
  if (awaited.length === 0) throw new UserError('the input holds no named config to wait for');
  const items = await withCluster(options, (client) => awaitOutcomes(client, awaited, options));
  const worst = worstOf(items);
  if (options.output === 'json') {
    printJson(
      awaited.some(({ expected }) => expected)
        ? { result: worst?.result ?? options.for, problem: worst?.problem, items }
        : items[0],
    );
  } else {
    const safe = printableCopy(items);
    for (const outcome of safe) printOutcome(outcome);
    printMessages(warnings(safe));
  }
  if (worst) process.exitCode = Exit.finding;
}
