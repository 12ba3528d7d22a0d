/** Whether one thing that is waited for has arrived, and if not, what stands in its way. */
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { hasSameSpec } from '../../shared/api/same-spec.js';
import { renderOf } from '../../shared/pipeline/target.js';
import { hasObservedRelease } from '../../shared/status/config-holding.js';
import { findSubject, type Subject } from '../cluster/subject.js';
import { type ConfigReport, configReport } from './config-report.js';
import { controllerPodsCommand, heldUpgrade, type Problem, type ReportContext } from './report.js';

export type Goal = 'applied' | 'removed';

export interface Awaited extends Subject {
  /** From a file. The cluster may not have it yet, as when a GitOps tool has still to apply it. */
  expected?: KubeObject & { spec?: unknown };
}

export interface VerdictOptions {
  for: Goal;
  failIfPaused?: boolean;
}

const WORST_FIRST = ['Error', 'Warning', 'Info'];

export function worstOf<T extends { problem?: Problem }>(items: T[]): T | undefined {
  const rank = ({ problem }: T): number => WORST_FIRST.indexOf(problem?.severity ?? '');
  return items.filter(({ problem }) => problem).sort((a, b) => rank(a) - rank(b))[0];
}

function isAsWritten({ kind, expected }: Awaited, stored: Awaited['expected']): boolean {
  if (!expected || !stored) return !expected;
  const hasLabels = Object.entries(expected.metadata.labels ?? {}).every(
    ([key, value]) => stored.metadata.labels?.[key] === value,
  );
  if (kind !== 'mcp') return hasLabels && hasSameSpec(expected, stored);
  // Others own fields of a pool's spec too, so only those that the file sets are compared.
  const { configuration: _, ...written } = (expected as MachineConfigPool).spec;
  const { spec } = stored as MachineConfigPool;
  return hasLabels && hasSameSpec({ spec: { ...spec, ...written } }, { spec });
}

function problemWithConfig({ kind, exists, pools, problem }: ConfigReport, goal: Goal): Problem | undefined {
  if (goal === 'applied') {
    if (!exists) return { reason: 'Deleted', severity: 'Error', message: 'it was deleted during the wait' };
    return kind === 'release' ? problem : problem && { ...problem, severity: 'Error' };
  }
  if (exists && kind !== 'mc') return { reason: 'StillSelected', severity: 'Info', message: 'it still exists' };
  const selecting = pools.filter((pool) => pool.selects).map(({ name }) => `mcp/${name}`);
  if (selecting.length === 0) return undefined;
  const message = `it still exists, and is selected by ${selecting.join(', ')}`;
  return { reason: 'StillSelected', severity: 'Info', message };
}

function problemInPools({ kind, pools }: ConfigReport, options: VerdictOptions): Problem | undefined {
  const problems = pools
    .filter((pool) => options.for === 'removed' || pool.selects)
    .map(({ name, problem }) => ({
      problem: problem && {
        ...problem,
        severity: options.failIfPaused && problem.reason === 'Paused' ? 'Error' : problem.severity,
        message: kind === 'mcp' ? problem.message : `mcp/${name}: ${problem.message}`,
      },
    }));
  return worstOf(problems)?.problem;
}

/** A release that the pools have yet to take up will change the nodes, whatever is waited for. */
function problemWithRelease(context: ReportContext): Problem | undefined {
  const { snapshot, suggest } = context;
  if (snapshot.pools.every((pool) => hasObservedRelease(pool, snapshot))) return heldUpgrade(context);
  const message = 'the controller has not yet rendered with the new release';
  return { reason: 'NotRendered', severity: 'Info', message, next: controllerPodsCommand(suggest) };
}

/** The report, with the worst thing between it and the goal as its `problem`. With Error, the wait should end. */
export function judgeWait(awaited: Awaited, context: ReportContext, options: VerdictOptions): ConfigReport {
  const { snapshot } = context;
  // Upstream records no generations, but it gives the same sources the same name that we do.
  const report = configReport(
    awaited,
    context,
    (pool) => renderOf(snapshot, pool).rendered?.metadata.name === pool.spec.configuration?.name,
  );
  if (options.for === 'applied' && !isAsWritten(awaited, findSubject(awaited, context.state))) {
    const message = report.exists ? 'the cluster has another version of it' : 'the cluster does not have it yet';
    return { ...report, problem: { reason: 'NotInCluster', severity: 'Info', message } };
  }
  const problem = problemWithConfig(report, options.for) ?? problemInPools(report, options);
  const ofRelease = problemWithRelease(context);
  return { ...report, problem: problem?.reason === 'OtherRelease' ? (ofRelease ?? problem) : (problem ?? ofRelease) };
}
