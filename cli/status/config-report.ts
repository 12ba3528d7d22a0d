import { UserError } from '../../shared/errors.js';
import { isRenderedConfig } from '../../shared/render/sources.js';
import {
  configProgress,
  type Obstacle,
  type PoolProgress,
  type TargetIsCurrent,
} from '../../shared/status/config-progress.js';
import { INSTALL_STATES, type NodeProgress } from '../../shared/status/config-progress-node.js';
import { byName } from '../cluster/state.js';
import type { Suggest } from '../cluster/suggest.js';
import { controllerPodsCommand, validateCommand } from './pool-report.js';
import type { Problem, ReportContext } from './problem.js';

export interface ConfigReport {
  name: string;
  exists: boolean;
  generation?: number;
  /** Every node's name, under its state. */
  nodes: Record<NodeProgress['state'], string[]>;
  /** What is wrong with the config itself. */
  problem?: Problem;
  pools: (Omit<PoolProgress, 'obstacle'> & { problem?: Problem })[];
}

function nextFor({ reason, node }: Obstacle, pool: string, suggest: Suggest): string {
  if (reason === 'RenderFailed') return validateCommand(suggest);
  if (reason === 'NotRendered') return controllerPodsCommand(suggest);
  if (reason === 'Paused' || reason === 'Pinned') return suggest.mcfg('rollout', 'resume', `mcp/${pool}`);
  return suggest.reading('status', reason === 'NodeFailed' && node ? `node/${node}` : `mcp/${pool}`);
}

export function configReport(
  name: string,
  { state, suggest }: ReportContext,
  targetIsCurrent: TargetIsCurrent,
): ConfigReport {
  const config = state.configs.find(({ metadata }) => metadata.name === name);
  if (config && isRenderedConfig(config)) {
    throw new UserError(
      `${name} is a rendered config, not a source`,
      `See which nodes are on it with: ${suggest.reading('status')}`,
    );
  }
  const { pools, ...progress } = configProgress(name, state, targetIsCurrent);
  const all = pools.flatMap((pool) => pool.nodes).sort(byName);
  const namesIn = (wanted: string): string[] => [
    ...new Set(all.filter((node) => node.state === wanted).map((node) => node.name)),
  ];
  const unselected: Problem = {
    reason: 'Unselected',
    severity: 'Warning',
    message: "no pool selects it: its labels match no pool's machineConfigSelector",
    next: suggest.kubectl('get', 'mc', name, '--show-labels'),
  };
  return {
    ...progress,
    nodes: Object.fromEntries(INSTALL_STATES.map((each) => [each, namesIn(each)])) as ConfigReport['nodes'],
    problem: config && !pools.some((pool) => pool.selects) ? unselected : undefined,
    pools: pools.sort(byName).map(({ obstacle, ...pool }) => ({
      ...pool,
      nodes: pool.nodes.sort(byName),
      problem: obstacle && {
        reason: obstacle.reason,
        severity: obstacle.severity,
        message: obstacle.message,
        next: nextFor(obstacle, pool.name, suggest),
      },
    })),
  };
}
