/** What is known of a cluster: from the controller's caches, a live read, a dump or files. */
import { isDeepStrictEqual } from 'node:util';
import type { ControllerConfig, Release } from '../api/controller-config.js';
import type { KubeObject, Node, Pod } from '../api/kubernetes.js';
import type { MachineConfig } from '../api/machine-config.js';
import type { MachineConfigNode } from '../api/machine-config-node.js';
import type { MachineConfiguration } from '../api/machine-configuration.js';
import type { MachineConfigPool } from '../api/pool.js';
import type { Generation } from '../generators/generate.js';
import { compareText } from '../order.js';
import { releaseToRender } from '../rollout/upgrade-gate.js';
import { Memo } from './memo.js';
import { type NodeView, viewOf } from './node.js';
import { generateSources } from './sources.js';

/** Each node's view, worked out when that node changes rather than in every pass over its pool. */
export class NodeIndex {
  private readonly entries = new Map<string, { object: Node; view: NodeView }>();
  /** Each group in order of name. They are dropped when a node changes groups. */
  private readonly groups = new Map<string, { view: NodeView }[]>();

  constructor(nodes: readonly Node[], pools: MachineConfigPool[]) {
    for (const node of nodes) this.set(node.metadata.name, node, pools);
  }

  get(name: string): NodeView | undefined {
    return this.entries.get(name)?.view;
  }

  object(name: string): Node | undefined {
    return this.entries.get(name)?.object;
  }

  all(): NodeView[] {
    return this.group('all', () => true);
  }

  /** With no name, the nodes that are in no pool. */
  members(pool: string | undefined): NodeView[] {
    return this.group(`in ${pool ?? ''}`, (node) => node.pool === pool);
  }

  /** The nodes that this pool and another custom pool both select. */
  contested(pool: string): NodeView[] {
    return this.group(`contested ${pool}`, ({ conflict }) => conflict?.includes(pool) ?? false);
  }

  masters(): NodeView[] {
    return this.group('masters', ({ master }) => master);
  }

  /** Adds, replaces or removes a node. Its view stays the same object unless something in it has changed. */
  set(name: string, object: Node | undefined, pools: MachineConfigPool[]): void {
    const [entry, view] = [this.entries.get(name), object && viewOf(object, pools)];
    const place = (node?: NodeView): string => `${node?.pool} ${node?.conflict} ${node?.master}`;
    if (place(entry?.view) !== place(view)) this.groups.clear();
    if (!object || !view) this.entries.delete(name);
    else if (!entry) this.entries.set(name, { object, view });
    else Object.assign(entry, isDeepStrictEqual(entry.view, view) ? { object } : { object, view });
  }

  private group(key: string, test: (node: NodeView) => boolean): NodeView[] {
    const group =
      this.groups.get(key) ??
      [...this.entries.values()].filter(({ view }) => test(view)).sort((a, b) => compareText(a.view.name, b.view.name));
    this.groups.set(key, group);
    return group.map(({ view }) => view);
  }
}

export interface Snapshot {
  pools: MachineConfigPool[];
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
  podsOn(node: string): Pod[];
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
  const { pools, controllerConfig, configuration, nodes = [], pods = [], daemonSets } = objects;
  const generation = generateSources(objects);
  const { release } = releaseToRender(controllerConfig, pools);
  const machines = new Map(objects.machineConfigNodes?.map((machine) => [machine.metadata.name, machine]));
  const podsByNode = new Map<string | undefined, Pod[]>(nodes.map(({ metadata }) => [metadata.name, []]));
  for (const pod of pods) podsByNode.get(pod.spec?.nodeName)?.push(pod);
  return {
    pools,
    configs: [...generation.configs],
    controllerConfig,
    configuration,
    generation,
    release: { ...release, baseOSContainerImage: release.baseOSContainerImage || osImage },
    nodes: new NodeIndex(nodes, pools),
    machineOf: (node) => machines.get(node),
    podsOn: (node) => podsByNode.get(node) ?? [],
    daemonSetExists: (key) =>
      daemonSets?.some(({ metadata }) => `${metadata.namespace}/${metadata.name}` === key) ?? true,
    memo: memo ?? new Memo(),
  };
}

export function findNamed<T extends KubeObject>(objects: readonly T[], name: string | undefined): T | undefined {
  return name ? objects.find(({ metadata }) => metadata.name === name) : undefined;
}
