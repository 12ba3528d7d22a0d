import { findCondition } from '../shared/api/kubernetes.js';
import { ConfigAnnotation } from '../shared/api/names.js';
import { haltOf } from '../shared/pool/state.js';
import { hasDrainFailed } from '../shared/rollout/drain.js';
import type { Context } from './context.js';
import type { Queues } from './queues.js';

export interface PoolReport {
  name: string;
  machineCount: number;
  updatedMachineCount: number;
  degradedMachineCount: number;
  unavailableMachineCount: number;
  degraded: boolean;
  paused: boolean;
  halted: boolean;
  osImageOverridden: boolean;
}

export interface NodeReport {
  name: string;
  /** Empty for a node in no pool. */
  pool: string;
  /** The daemon's: Done, Working, Degraded or Unreconcilable. Empty before it has reported. */
  state: string;
  /** Its drain has been held up for more than an hour. */
  drainFailed: boolean;
  /** More pools select it than can have it. */
  poolAlert: boolean;
}

/** The facts behind the controller's metrics. They are worked out when asked for, so a node's event costs none. */
export interface ControllerReport {
  pools(): PoolReport[];
  nodes(): NodeReport[];
  queues(): { name: string; depth: number; activeWorkers: number }[];
  /** Sent to the API server so far, by method. */
  requests(): Record<string, number>;
}

export function reportOn({ client, caches, nodes }: Context, queues: Queues): ControllerReport {
  return {
    pools: () =>
      caches.pools.list().map((pool) => {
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
    nodes: () =>
      nodes.all().map(({ name, state, drainBlock, pool = '', conflict, overruled }) => ({
        name,
        pool,
        state,
        drainFailed: hasDrainFailed(drainBlock, new Date()),
        poolAlert: conflict !== undefined || overruled !== undefined,
      })),
    queues: () => Object.entries(queues).map(([name, { depth, activeWorkers }]) => ({ name, depth, activeWorkers })),
    requests: () => client.requestCounts,
  };
}
