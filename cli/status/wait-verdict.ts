import type { ConfigReport } from './config-report.js';
import type { Problem } from './problem.js';

export type Goal = 'applied' | 'removed';

const WORST_FIRST = ['Error', 'Warning', 'Info'];

function problemWithConfig({ exists, pools, problem }: ConfigReport, goal: Goal): Problem | undefined {
  if (goal === 'applied') {
    if (!exists) return { reason: 'Deleted', severity: 'Error', message: 'it was deleted during the wait' };
    return problem && { ...problem, severity: 'Error' };
  }
  const selecting = pools.filter((pool) => pool.selects).map(({ name }) => `mcp/${name}`);
  if (selecting.length === 0) return undefined;
  return {
    reason: 'StillSelected',
    severity: 'Info',
    message: `it still exists, and is selected by ${selecting.join(', ')}`,
  };
}

/** The worst thing between a config and the goal, or undefined once it is reached. With Error, the wait should end. */
export function judgeWait(
  report: ConfigReport,
  goal: Goal,
  { failIfPaused }: { failIfPaused?: boolean },
): Problem | undefined {
  const inPools = report.pools
    .filter((pool) => goal === 'removed' || pool.selects)
    .flatMap(({ name, problem }): Problem[] => {
      if (!problem) return [];
      const severity = failIfPaused && problem.reason === 'Paused' ? 'Error' : problem.severity;
      return [{ ...problem, severity, message: `mcp/${name}: ${problem.message}` }];
    })
    .sort((a, b) => WORST_FIRST.indexOf(a.severity) - WORST_FIRST.indexOf(b.severity));
  return problemWithConfig(report, goal) ?? inPools[0];
}
