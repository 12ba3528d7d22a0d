/** Finds what an owner reference will never collect, because the owner lives on. It deletes nothing. */
import type { KubeObject, Node } from '../api/kubernetes.js';
import type { MachineConfig } from '../api/machine-config.js';
import type { MachineConfigNode } from '../api/machine-config-node.js';
import { UPDATE_TAINT } from '../api/names.js';
import { annotationOf, hasTaint } from '../api/node-state.js';
import type { MachineConfigPool } from '../api/pool.js';
import { poolOfNode, poolOfRenderedName } from '../pool/membership.js';
import { protocolOf } from '../pool/node.js';
import { pinOf } from '../pool/state.js';

const DEFAULT_HISTORY_LIMIT = 10;

export interface ClusterObjects {
  pools: MachineConfigPool[];
  configs: MachineConfig[];
  nodes: Node[];
  machineConfigNodes: MachineConfigNode[];
}

export interface Prunable {
  /** Rendered configs past their pool's history limit that no node or pool names. */
  configs: MachineConfig[];
  /** Those that upstream made for nodes that have left every pool. mcfg's own are in use, in a pool or not. */
  machineConfigNodes: MachineConfigNode[];
  /** Nodes that have left every pool and still carry the update taint. */
  taintedNodes: Node[];
}

export function isOwnedBy({ metadata }: KubeObject, kind: string, owner: KubeObject): boolean {
  return (metadata.ownerReferences ?? []).some(
    (reference) =>
      reference.kind === kind && reference.name === owner.metadata.name && reference.uid === owner.metadata.uid,
  );
}

export function hasUpdateTaint(node: Node): boolean {
  return hasTaint(node, UPDATE_TAINT);
}

function historyLimit(pool: MachineConfigPool): number {
  return pool.spec.rollout?.revisionHistoryLimit ?? DEFAULT_HISTORY_LIMIT;
}

/** Every rendered config that a pool or a node is on, is going to, or may yet be sent back to. */
function configsInUse({ pools, nodes, machineConfigNodes }: ClusterObjects): Set<string | undefined> {
  const completed = new Set(pools.map((pool) => pool.status?.configuration?.name));
  const names = new Set(completed);
  for (const pool of pools) {
    const { spec, status } = pool;
    names.add(spec.configuration?.name).add(pinOf(pool)).add(status?.proven).add(status?.newNodeConfig);
    names.add(status?.revisions?.at(-1)?.name).add(status?.halt?.config).add(status?.halt?.revertedTo);
  }
  const machines = new Map(machineConfigNodes.map((machine) => [machine.metadata.name, machine]));
  for (const node of nodes) {
    const { orders, report } = protocolOf({ node, machine: machines.get(node.metadata.name) });
    names.add(report?.current).add(orders.desired).add(annotationOf(node, 'desiredConfig'));
    if (!completed.has(orders.desired)) names.add(orders.operation?.check?.previous).add(orders.baseline?.config);
  }
  return names;
}

/** The pool's own rendered configs, apart from its target, that are older than the ones it keeps. */
function pastHistoryLimit(pool: MachineConfigPool, configs: MachineConfig[]): MachineConfig[] {
  const revisions = new Map(pool.status?.revisions?.map(({ name, revision }) => [name, revision]));
  const revisionOf = ({ metadata }: MachineConfig): number => revisions.get(metadata.name) ?? 0;
  const ageOf = ({ metadata }: MachineConfig): string => `${metadata.creationTimestamp ?? ''} ${metadata.name}`;
  return configs
    .filter((config) => poolOfRenderedName(config.metadata.name) === pool.metadata.name)
    .filter((config) => isOwnedBy(config, 'MachineConfigPool', pool))
    .filter((config) => config.metadata.name !== pool.spec.configuration?.name)
    .sort((a, b) => revisionOf(b) - revisionOf(a) || (ageOf(a) < ageOf(b) ? 1 : -1))
    .slice(historyLimit(pool));
}

/** The nodes are read only if some config is past its limit. */
export function prunableConfigs(objects: ClusterObjects): MachineConfig[] {
  const { pools, configs } = objects;
  const old = pools.flatMap((pool) => pastHistoryLimit(pool, configs));
  const inUse = old.length > 0 ? configsInUse(objects) : undefined;
  return old.filter(({ metadata }) => !inUse?.has(metadata.name));
}

function leftByNodes({ pools, nodes, machineConfigNodes }: Omit<ClusterObjects, 'configs'>): Omit<Prunable, 'configs'> {
  const leavers = new Map<string, Node>();
  for (const node of nodes) {
    const { pool, conflict } = poolOfNode(node, pools);
    if (!pool && !conflict) leavers.set(node.metadata.name, node);
  }
  return {
    machineConfigNodes: machineConfigNodes.filter((machine) => {
      const node = leavers.get(machine.metadata.name);
      return node && isOwnedBy(machine, 'Node', node);
    }),
    taintedNodes: [...leavers.values()].filter(hasUpdateTaint),
  };
}

export function findPrunable(objects: ClusterObjects): Prunable {
  return { configs: prunableConfigs(objects), ...leftByNodes(objects) };
}
