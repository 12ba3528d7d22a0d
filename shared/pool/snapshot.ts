/** What is known of a cluster: from the controller's caches, a live read, a dump or files. */
import { isDeepStrictEqual } from 'node:util';
import type { ControllerConfig, Release } from '../api/controller-config.js';
import type { KubeObject, Node, Pod } from '../api/kubernetes.js';
import type { MachineConfig } from '../api/machine-config.js';
import type { MachineConfigNode } from '../api/machine-config-node.js';
import type { MachineConfiguration } from '../api/machine-configuration.js';
import type { MachineConfigPool, PoolRollout } from '../api/pool.js';
import type { Generation } from '../generators/generate.js';
import type { SecretStore } from '../node/secrets.js';
import { compareText } from '../order.js';
import { Members } from './members.js';
import { Memo } from './memo.js';
import { type NodeObjects, type NodeView, viewOf, viewOfDeleted } from './node.js';
import { withRecord } from './record.js';
import { generateSources } from './sources.js';
import { releaseToRender } from './upgrade-gate.js';

export const APP_LABEL = 'k8s-app';
export const CONTROLLER_APPS = ['machine-config-controller', 'machine-config-operator'];

const isController = ({ metadata }: Pod): boolean => CONTROLLER_APPS.includes(metadata.labels?.[APP_LABEL] ?? '');

function groupsOf({ pool = '', conflict = [], master, deleted }: NodeView): string[] {
  if (deleted !== undefined) return ['deleted'];
  return [`in ${pool}`, ...conflict.map((each) => `contested ${each}`), ...(master ? ['masters'] : [])];
}

/** Each node's view, worked out when that node changes rather than in every pass over its pool. */
export class NodeIndex {
  private readonly entries = new Map<string, Partial<NodeObjects> & { view: NodeView }>();
  private readonly groups = new Map<string, Members>();

  constructor(nodes: readonly Node[], pools: MachineConfigPool[], machines: readonly MachineConfigNode[] = []) {
    const left = new Map(machines.map((machine) => [machine.metadata.name, machine]));
    for (const node of nodes) {
      this.set(node.metadata.name, { node, machine: left.get(node.metadata.name) }, pools);
      left.delete(node.metadata.name);
    }
    for (const [name, machine] of left) this.set(name, { machine }, pools);
  }

  /** Unset if its Node does not exist. */
  get(name: string): NodeView | undefined {
    const entry = this.entries.get(name);
    return entry?.node && entry.view;
  }

  object(name: string): Node | undefined {
    return this.entries.get(name)?.node;
  }

  objects(name: string): NodeObjects | undefined {
    const { node, machine } = this.entries.get(name) ?? {};
    return node && { node, machine };
  }

  /** A copy that can be changed by itself. */
  clone(pools: MachineConfigPool[]): NodeIndex {
    const copy = new NodeIndex([], pools);
    for (const [name, entry] of this.entries) copy.set(name, entry, pools);
    return copy;
  }

  /** In order of name. */
  all(): NodeView[] {
    return [...this.entries.keys()].flatMap((name) => this.get(name) ?? []).sort((a, b) => compareText(a.name, b.name));
  }

  /** With no name, the nodes that are in no pool. */
  members(pool: string | undefined): Members {
    return this.group(`in ${pool ?? ''}`);
  }

  /** The nodes of other pools, and of none, that are not at rest. */
  activeOutside(pool: string): NodeView[] {
    return [...this.groups].flatMap(([key, { active }]) =>
      key.startsWith('in ') && key !== `in ${pool}` ? active : [],
    );
  }

  /** The nodes that this pool and another custom pool both select. */
  contested(pool: string): NodeView[] {
    return this.group(`contested ${pool}`).list();
  }

  /** Nodes that were deleted, as their MachineConfigNodes remember them. They are among no pool's members. */
  departed(): NodeView[] {
    return this.group('deleted').list();
  }

  /** etcd still counts a master that was deleted while it was down, so it stays among these until another has joined. */
  masters(): NodeView[] {
    const living = this.group('masters').list();
    const lost = this.departed().filter(({ master, down }) => master && down);
    lost.sort((a, b) => compareText(a.deleted ?? '', b.deleted ?? ''));
    for (const created of living.map((node) => node.created).sort()) {
      if (lost[0]?.deleted && Date.parse(created) > Date.parse(lost[0].deleted)) lost.shift();
    }
    return [...living, ...lost];
  }

  /** Adds, replaces or removes a node. Its view stays the same object unless something in it has changed. Returns the views before and after, if it has. */
  set(name: string, { node, machine }: Partial<NodeObjects>, pools: MachineConfigPool[]): NodeView[] {
    const before = this.entries.get(name)?.view;
    const fresh = node ? viewOf(node, pools, machine) : machine && viewOfDeleted(machine, before);
    const view = isDeepStrictEqual(before, fresh) ? before : fresh;
    if (view) this.entries.set(name, { node, machine, view });
    else this.entries.delete(name);
    if (view === before) return [];
    if (before) for (const key of groupsOf(before)) this.group(key).delete(before);
    if (view) for (const key of groupsOf(view)) this.group(key).add(view);
    return [before, view].filter((each) => each !== undefined);
  }

  private group(key: string): Members {
    const group = this.groups.get(key) ?? new Members();
    this.groups.set(key, group);
    return group;
  }
}

export interface Snapshot {
  /** Each joined with its record. */
  pools: MachineConfigPool[];
  rollouts: PoolRollout[];
  /** Sources, with the generated ones as they should be, and rendered configs. */
  configs: MachineConfig[];
  controllerConfig?: ControllerConfig;
  configuration?: MachineConfiguration;
  /** What became of each object that configs are generated from. */
  generation: Generation;
  /** What pools render with. */
  release: Release;
  nodes: NodeIndex;
  machineOf(node: string): MachineConfigNode | undefined;
  /** Asked only of nodes that a health check or a canary step judges, or is about to. */
  podsOn(node: string): Pod[];
  /** A master's pods, which are always followed. Unset until they have been read. */
  podsOnMaster(node: string): Pod[] | undefined;
  /** The nodes that run a controller's pod. */
  controllerNodes: Set<string | undefined>;
  /** `key` is `namespace/name`. */
  daemonSetExists(key: string): boolean;
  /** Only the controller has them. */
  secrets?: SecretStore;
  /** Snapshots that share one do not render the same sources twice. */
  memo: Pick<Memo, 'get'>;
}

export interface SnapshotObjects extends Pick<Snapshot, 'pools' | 'configs' | 'controllerConfig' | 'configuration'> {
  /** Objects of other kinds, which generators read. */
  others?: KubeObject[];
  /** Those kinds of which a cluster listed every object. In files and dumps, one that is missing need not be deleted. */
  listed?: string[];
  rollouts?: PoolRollout[];
  nodes?: Node[];
  machineConfigNodes?: MachineConfigNode[];
  pods?: Pod[];
  /** Unset when they were not read. Each one that a pod names is then taken to exist. */
  daemonSets?: KubeObject[];
}

export interface SnapshotOptions {
  /** The OS image to render with where the release names none. */
  osImage?: string;
  memo?: Snapshot['memo'];
}

export function snapshotOf(objects: SnapshotObjects, { osImage = '', memo }: SnapshotOptions = {}): Snapshot {
  const { rollouts = [], controllerConfig, configuration, nodes = [], pods = [], daemonSets } = objects;
  const pools = objects.pools.map((pool) => withRecord(pool, rollouts));
  const generation = generateSources(objects);
  const { release } = releaseToRender(controllerConfig, pools);
  const machines = new Map(objects.machineConfigNodes?.map((machine) => [machine.metadata.name, machine]));
  const podsByNode = new Map<string | undefined, Pod[]>(nodes.map(({ metadata }) => [metadata.name, []]));
  for (const pod of pods) podsByNode.get(pod.spec?.nodeName)?.push(pod);
  return {
    pools,
    rollouts,
    configs: [...generation.configs],
    controllerConfig,
    configuration,
    generation,
    release: { ...release, baseOSContainerImage: release.baseOSContainerImage || osImage },
    // Another release's controller, or upstream's, keeps the nodes' state in their annotations.
    nodes: new NodeIndex(
      nodes,
      pools,
      [...machines.values()].filter(({ spec }) => spec?.registration),
    ),
    machineOf: (node) => machines.get(node),
    podsOn: (node) => podsByNode.get(node) ?? [],
    podsOnMaster: (node) => podsByNode.get(node) ?? [],
    controllerNodes: new Set(pods.filter(isController).map(({ spec }) => spec?.nodeName)),
    daemonSetExists: (key) =>
      daemonSets?.some(({ metadata }) => `${metadata.namespace}/${metadata.name}` === key) ?? true,
    memo: memo ?? new Memo(),
  };
}

export function findNamed<T extends KubeObject>(objects: readonly T[], name: string | undefined): T | undefined {
  return name ? objects.find(({ metadata }) => metadata.name === name) : undefined;
}
