import { findCondition } from '../shared/api/kubernetes.js';
import { ConfigAnnotation } from '../shared/api/names.js';
import { haltOf } from '../shared/pool/state.js';
import { hasDrainFailed } from '../shared/rollout/drain.js';
import type { Context } from './context.js';

/** The facts behind the controller's metrics, as plain data. */
export interface ControllerReport {
  pools: {
    name: string;
    machineCount: number;
    updatedMachineCount: number;
    degradedMachineCount: number;
    unavailableMachineCount: number;
    degraded: boolean;
    paused: boolean;
    halted: boolean;
    osImageOverridden: boolean;
  }[];
  nodes: {
    name: string;
    /** Empty for a node in no pool. */
    pool: string;
    /** The daemon's: Done, Working, Degraded or Unreconcilable. Empty before it has reported. */
    state: string;
    /** Its drain has been held up for more than an hour. */
    drainFailed: boolean;
    /** More pools select it than can have it. */
    poolAlert: boolean;
  }[];
}

export function buildReport({ caches, nodes }: Context): ControllerReport {
  const now = new Date();
  return {
    pools: caches.pools.list().map((pool) => {
      const { metadata, spec, status } = pool;
      const target = caches.configs.get(spec.configuration?.name ?? '');
      return {
        name: metadata.name,
        machineCount: status?.machineCount ?? 0,
        updatedMachineCount: status?.updatedMachineCount ?? 0,
        degradedMachineCount: status?.degradedMachineCount ?? 0,
        unavailableMachineCount: status?.unavailableMachineCount ?? 0,
        degraded: findCondition(pool, 'Degraded')?.status === 'True',
        paused: spec.paused === true,
        halted: haltOf(pool) !== undefined,
        osImageOverridden: target?.metadata.annotations?.[ConfigAnnotation.osImageOverridden] === 'true',
      };
    }),
    nodes: nodes.all().map(({ name, state, drainBlock, pool = '', conflict, overruled }) => ({
      name,
      pool,
      state,
      drainFailed: hasDrainFailed(drainBlock, now),
      poolAlert: conflict !== undefined || overruled !== undefined,
    })),
  };
}
