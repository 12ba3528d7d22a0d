import { CONTROLLER_CONFIG_NAME, type ControllerConfig } from '../shared/api/controller-config.js';
import type { MachineConfig } from '../shared/api/machine-config.js';
import { MACHINE_CONFIGURATION_NAME, type MachineConfiguration } from '../shared/api/machine-configuration.js';
import type { MachineConfigPool, RolloutDefaults } from '../shared/api/pool.js';
import type { Memo } from '../shared/pool/memo.js';
import { withRecord } from '../shared/pool/record.js';
import type { NodeIndex, Snapshot } from '../shared/pool/snapshot.js';
import { requestedRelease } from '../shared/pool/upgrade-gate.js';
import type { KubeClient } from '../shared/runtime/client.js';
import type { Clock } from '../shared/runtime/clock.js';
import type { Logger } from '../shared/runtime/log.js';
import type { Caches } from './cache/caches.js';
import type { PodWatches } from './cache/node-pods.js';
import type { SecretWatches } from './cache/secrets.js';
import type { EventLog } from './events.js';
import type { GeneratedConfigs } from './generators/generated-configs.js';
import type { NodeWriter } from './node/writer.js';

/** What every part of the controller works with. */
export interface Context {
  client: KubeClient;
  log: Logger;
  signal: AbortSignal;
  clock: Clock;
  defaults: RolloutDefaults;
  caches: Caches;
  nodes: NodeIndex;
  /** Followed for as long as they are masters, since quorum counts their etcd and API server. */
  masterPods: PodWatches;
  generated: GeneratedConfigs;
  secrets: SecretWatches;
  memo: Memo;
  writer: NodeWriter;
  events: EventLog;
}

/** What a sync returns: when, by the context's clock, it must run again even if nothing has changed. */
export type WakeAt = number | undefined;

export const timeOf = ({ clock }: Context): Date => new Date(clock.now());

export function controllerConfigOf({ caches }: Context): ControllerConfig | undefined {
  return caches.controllerConfigs.get(CONTROLLER_CONFIG_NAME);
}

export function configurationOf({ caches }: Context): MachineConfiguration | undefined {
  return caches.configurations.get(MACHINE_CONFIGURATION_NAME);
}

export function poolOf({ caches, nodes }: Context, node: string): MachineConfigPool | undefined {
  return caches.pools.get(nodes.get(node)?.pool ?? '');
}

function unreadPods(node: string): never {
  throw new Error(`the pods of ${node} were asked for, and have not been read`);
}

/** It copies no node, so it is cheap to take, and is good only until the next `await`. */
export function takeSnapshot(context: Context, podsOn: Snapshot['podsOn'] = unreadPods): Snapshot {
  const { caches, nodes, generated, memo } = context;
  const controllerConfig = controllerConfigOf(context);
  const rollouts = caches.rollouts.list();
  return {
    pools: caches.pools.list().map((pool) => withRecord(pool, rollouts)),
    rollouts,
    // On demand, since drains and health checks take a snapshot for each node, and read no config.
    get configs() {
      return generated.current().configs as MachineConfig[];
    },
    controllerConfig,
    configuration: configurationOf(context),
    get generation() {
      return generated.current();
    },
    // Only a release that is stored as accepted, so that a restart cannot render with another.
    release: controllerConfig?.status?.acceptedRelease ?? requestedRelease(controllerConfig),
    nodes,
    machineOf: (node) => caches.machineConfigNodes.get(node),
    podsOn,
    podsOnMaster: (node) => context.masterPods.on(node),
    controllerNodes: new Set(caches.controllerPods.list().map(({ spec }) => spec?.nodeName)),
    daemonSetExists: (key) => {
      const [namespace, name = ''] = key.split('/');
      return caches.daemonSets.get(name, namespace) !== undefined;
    },
    secrets: context.secrets,
    memo,
  };
}
