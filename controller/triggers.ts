/** Which change calls for which work. Nothing here does any. */
import { isDeepStrictEqual } from 'node:util';
import type { Node } from '../shared/api/kubernetes.js';
import { blankMachine, type MachineConfigNode } from '../shared/api/machine-config-node.js';
import { annotationOf } from '../shared/api/node-state.js';
import type { MachineConfigPool } from '../shared/api/pool.js';
import { poolOfRenderedName } from '../shared/pool/membership.js';
import type { NodeView } from '../shared/pool/node.js';
import { isResumed } from '../shared/pool/state.js';
import { isRenderedConfig } from '../shared/render/sources.js';
import { quorumPartner } from '../shared/rollout/budget.js';
import { type Context, poolOf } from './context.js';
import type { Evictor } from './drain/evictor.js';
import { type ClusterTask, GENERATE, NO_POOL, PRUNE, type Queues, UPGRADE_GATE } from './queues.js';

// A pass costs time in proportion to the nodes that are not at rest, so 500 of them gather their events for 100 ms.
const NODES_A_MILLISECOND = 5;
// Work over the whole cluster that nothing waits for.
const HOUSEKEEPING_BATCH_MS = 1000;
// The gate answers a new request well within this time, and its write brings the Node's annotations up to date too.
const GATE_ANSWERS_MS = 500;

function differs<T>(now: T | undefined, before: T | undefined, part: (object: T) => unknown): boolean {
  return !now || !before || !isDeepStrictEqual(part(now), part(before));
}

const exceptVersion = ({ metadata, spec, status }: Node): unknown => [
  { ...metadata, resourceVersion: '' },
  spec,
  status,
];

/** What a pool's nodes read of it. */
function orders(pool: MachineConfigPool): unknown {
  const { halt, proven, newNodeConfig, round } = pool.status ?? {};
  return [pool.metadata.generation, halt, isResumed(pool), proven, newNodeConfig, round?.since];
}

/** What other pools read of it. */
function evidence({ metadata, status = {} }: MachineConfigPool): unknown {
  const { configuration, canary, halt, failures, revisions, proven, requests, machineCount } = status;
  return [metadata.generation, configuration?.name, canary, halt, failures, revisions, proven, requests, machineCount];
}

export class Triggers {
  private readonly context: Context;
  private readonly queues: Queues;

  constructor(context: Context, queues: Queues) {
    this.context = context;
    this.queues = queues;
  }

  /** Queues all the work there is, and from then on what each change calls for. */
  start(evictor: Evictor): void {
    const { caches } = this.context;
    for (const { metadata } of [...caches.nodes.list(), ...caches.machineConfigNodes.list()])
      this.reindex(metadata.name);
    caches.nodes.onChange((now, before) => this.nodeChanged(now, before));
    caches.pools.onChange((now, before) => this.poolChanged(now, before));
    caches.rollouts.onChange((now, before) => {
      if (!differs(now, before, ({ spec }) => spec)) return;
      this.queues.pools.add((now ?? before)?.metadata.name ?? '');
      if (!now) this.allPools();
    });
    caches.machineConfigNodes.onChange((now, before) => this.machineChanged(now, before));
    caches.configs.onChange((now, before) => {
      this.allPools();
      if ([now, before].some((config) => config && !isRenderedConfig(config))) this.task('diagnostics');
    });
    this.context.generated.onChange(() => {
      this.queues.pools.add(GENERATE);
      this.allPools();
    });
    caches.configurations.onChange(() => {
      this.task('policy');
      this.allPools();
    });
    caches.controllerConfigs.onChange((now, before) => {
      this.allPools();
      if (differs(now, before, ({ spec }) => spec?.infra)) this.allNodes();
    });
    caches.budgets.onChange((now, before) => {
      for (const node of evictor.noteBudgetChange((now ?? before)?.metadata.namespace)) this.queues.drains.add(node);
    });
    caches.daemonSets.onChange((now) => {
      if (now) return;
      this.allPools();
      this.allNodes();
    });

    this.queues.pools.add(GENERATE);
    this.allPools();
    this.allNodes();
    for (const { metadata } of caches.rollouts.list()) this.queues.pools.add(metadata.name);
    for (const { metadata } of caches.machineConfigNodes.list()) this.queues.upkeep.add(metadata.name);
    for (const task of ['policy', 'diagnostics'] as const) this.task(task);
  }

  secretChanged(): void {
    this.allPools();
  }

  /** One master's return may be what another waits for, in any pool. */
  masterChanged(): void {
    for (const master of this.context.nodes.masters().filter(({ asks }) => asks)) {
      this.queues.pools.add(master.pool ?? NO_POOL);
      this.queues.drains.add(master.name);
    }
  }

  /** Returns the node's views before and after, if they differ. A deleted node has one as long as it has a MachineConfigNode. */
  private reindex(name: string): NodeView[] {
    const { nodes, caches, masterPods, signal } = this.context;
    const [node, machine] = [caches.nodes.get(name), caches.machineConfigNodes.get(name)];
    const views = nodes.set(name, { node, machine: machine ?? (node && blankMachine(name)) }, caches.pools.list());
    if (!nodes.get(name)?.master) masterPods.forget(name);
    else if (!masterPods.has(name) && !signal.aborted) void masterPods.watch(name).then(() => this.masterChanged());
    return views;
  }

  private eitherChanged(name: string): void {
    const { drains, health, machines, pools } = this.queues;
    const views = this.reindex(name);
    for (const pool of views.flatMap(({ pool, conflict = [] }) => pool ?? conflict)) this.pool(pool);
    // A node that is on its way to another pool's config, or to a deleted one's, may be the canary that pools wait for.
    if (views.some(({ inFlight, desired, pool }) => inFlight && desired && poolOfRenderedName(desired) !== pool))
      this.allPools();
    for (const queue of [drains, health]) queue.add(name);
    const { asks, hold, granted } = this.context.nodes.get(name) ?? {};
    if (asks && !hold && !granted) machines.addAfter(name, GATE_ANSWERS_MS);
    else machines.add(name);
    if (views.some(({ pool, inFlight, asks }) => !pool && (inFlight || asks))) pools.add(NO_POOL);
    if (views.some(({ master }) => master)) this.masterChanged();
    this.housekeeping();
  }

  private nodeChanged(now: Node | undefined, before: Node | undefined): void {
    const name = (now ?? before)?.metadata.name;
    // A heartbeat changes only fields that the cache does not keep.
    if (!name || !differs(now, before, exceptVersion)) return;
    this.eitherChanged(name);
    if (now && before) this.announceMasterChange(now, before);
  }

  private poolChanged(now: MachineConfigPool | undefined, before: MachineConfigPool | undefined): void {
    const name = (now ?? before)?.metadata.name ?? '';
    const { caches, nodes } = this.context;
    this.queues.pools.add(name);
    this.housekeeping();
    if (differs(now, before, evidence)) this.allPools();
    if (differs(now, before, ({ spec }) => spec.machineConfigSelector)) this.task('diagnostics');
    if (differs(now, before, ({ spec }) => spec.nodeSelector)) {
      for (const { metadata } of caches.nodes.list()) this.reindex(metadata.name);
      this.allPools();
      this.allNodes();
    } else if (differs(now, before, orders)) {
      for (const node of nodes.members(name).list()) this.node(node.name);
    }
  }

  private machineChanged(now: MachineConfigNode | undefined, before: MachineConfigNode | undefined): void {
    const name = (now ?? before)?.metadata.name ?? '';
    const pool = this.context.nodes.get(name)?.pool;
    this.eitherChanged(name);
    // The pool's status quotes the node's Ready condition, which is no part of its view.
    if (pool && differs(now, before, ({ status }) => status?.conditions)) this.pool(pool);
  }

  private announceMasterChange(now: Node, before: Node): void {
    const pool = poolOf(this.context, now.metadata.name);
    if (pool?.metadata.name !== 'master') return;
    for (const annotation of ['currentConfig', 'desiredConfig', 'state'] as const) {
      const value = annotationOf(now, annotation);
      if (value === annotationOf(before, annotation)) continue;
      this.context.events.emit(
        pool,
        'Normal',
        'AnnotationChange',
        `Node ${now.metadata.name} now has ${annotation}=${value}`,
      );
    }
  }

  private pool(name: string): void {
    const { nodes } = this.context;
    const size = nodes.members(name).active.length;
    if (size < NODES_A_MILLISECOND) this.queues.pools.add(name);
    else this.queues.pools.addAfter(name, size / NODES_A_MILLISECOND);
    const partner = quorumPartner(name);
    if (partner && nodes.members(partner).size > 0) this.queues.pools.add(partner);
  }

  private allPools(): void {
    this.queues.pools.add(UPGRADE_GATE);
    this.queues.pools.add(NO_POOL);
    for (const { metadata } of this.context.caches.pools.list()) this.queues.pools.add(metadata.name);
    this.housekeeping();
  }

  private node(name: string): void {
    const { drains, health, upkeep } = this.queues;
    for (const queue of [drains, health, upkeep]) queue.add(name);
  }

  private allNodes(): void {
    for (const { metadata } of this.context.caches.nodes.list()) this.node(metadata.name);
  }

  private task(task: ClusterTask): void {
    this.queues.cluster.add(task);
  }

  private housekeeping(): void {
    this.queues.pools.addAfter(PRUNE, HOUSEKEEPING_BATCH_MS);
  }
}
