/** What is known of a cluster: from the controller's caches, a live read, a dump or files. */
import { isDeepStrictEqual } from 'node:util';
import type { ControllerConfig, Release } from '../api/controller-config.js';
import type { KubeObject, Node, Pod } from '../api/kubernetes.js';
import type { MachineConfig } from '../api/machine-config.js';
import type { MachineConfigNode } from '../api/machine-config-node.js';
import type { MachineConfiguration } from '../api/machine-configuration.js';
import type { MachineConfigPool, PoolRollout } from '../api/pool.js';
import type { Generation } from '../generators/generate.js';
import { compareText } from '../order.js';
import { releaseToRender } from '../rollout/upgrade-gate.js';
import { Members } from './members.js';
import { Memo } from './memo.js';
import { type NodeView, viewOf } from './node.js';
import { withRecord } from './record.js';
import { generateSources } from './sources.js';

export const APP_LABEL = 'k8s-app';
export const CONTROLLER_APPS = ['machine-config-controller', 'machine-config-operator'];

const isController = ({ metadata }: Pod): boolean => CONTROLLER_APPS.includes(metadata.labels?.[APP_LABEL] ?? '');

function groupsOf({ pool = '', conflict = [], master }: NodeView): string[] {
  return [`in ${pool}`, ...conflict.map((each) => `contested ${each}`), ...(master ? ['masters'] : [])];
}

/** Each node's view, worked out when that node changes rather than in every pass over its pool. */
export class NodeIndex {
  private readonly entries = new Map<string, { object: Node; view: NodeView }>();
  private readonly groups = new Map<string, Members>();

  constructor(nodes: readonly Node[], pools: MachineConfigPool[]) {
    for (const node of nodes) this.set(node.metadata.name, node, pools);
  }

  get(name: string): NodeView | undefined {
    return this.entries.get(name)?.view;
  }

  object(name: string): Node | undefined {
    return this.entries.get(name)?.object;
  }

  /** In order of name. */
  all(): NodeView[] {
    return [...this.entries.values()].map(({ view }) => view).sort((a, b) => compareText(a.name, b.name));
  }

  /** With no name, the nodes that are in no pool. */
  members(pool: string | undefined): Members {
    return this.group(`in ${pool ?? ''}`);
  }

  /** The nodes that this pool and another custom pool both select. */
  contested(pool: string): NodeView[] {
    return this.group(`contested ${pool}`).list();
  }

  masters(): NodeView[] {
    return this.group('masters').list();
  }

  /** Adds, replaces or removes a node. Its view stays the same object unless something in it has changed. */
  set(name: string, object: Node | undefined, pools: MachineConfigPool[]): void {
    const [before, fresh] = [this.get(name), object && viewOf(object, pools)];
    const view = isDeepStrictEqual(before, fresh) ? before : fresh;
    if (object && view) this.entries.set(name, { object, view });
    else this.entries.delete(name);
    if (view === before) return;
    if (before) for (const key of groupsOf(before)) this.group(key).delete(before);
    if (view) for (const key of groupsOf(view)) this.group(key).add(view);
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
  /** The nodes that run a controller's pod. */
  controllerNodes: Set<string | undefined>;
  /** `key` is `namespace/name`. */
  daemonSetExists(key: string): boolean;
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
    nodes: new NodeIndex(nodes, pools),
    machineOf: (node) => machines.get(node),
    podsOn: (node) => podsByNode.get(node) ?? [],
    controllerNodes: new Set(pods.filter(isController).map(({ spec }) => spec?.nodeName)),
    daemonSetExists: (key) =>
      daemonSets?.some(({ metadata }) => `${metadata.namespace}/${metadata.name}` === key) ?? true,
    memo: memo ?? new Memo(),
  };
}

export function findNamed<T extends KubeObject>(objects: readonly T[], name: string | undefined): T | undefined {
  return name ? objects.find(({ metadata }) => metadata.name === name) : undefined;
}
