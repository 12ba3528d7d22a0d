/** Turns a description of a cluster into the objects and machines that it starts with. */

import type { MachineOptions } from '../../../daemon/model/contract.js';
import { groupByKind, isA, kindOf } from '../../../shared/api/kinds.js';
import type { KubeObject, Node } from '../../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../../shared/api/machine-config.js';
import { API_VERSION, ConfigAnnotation, NodeAnnotation, STARTUP_TAINTS } from '../../../shared/api/names.js';
import { annotationOf, type DaemonState, isDegraded } from '../../../shared/api/node-state.js';
import type { MachineConfigPool } from '../../../shared/api/pool.js';
import { Pools } from '../../../shared/api/resources.js';
import { UserError } from '../../../shared/errors.js';
import { renderOf } from '../../../shared/pipeline/target.js';
import { viewOf } from '../../../shared/pool/node.js';
import { findNamed, snapshotOf } from '../../../shared/pool/snapshot.js';
import { inferPools } from '../../../shared/render/sources.js';
import { packageVersion } from '../../../shared/runtime/package.js';
import { baseObjects } from '../base-objects.js';
import type { Workload } from '../cluster/workloads.js';
import { declaredObjects } from '../harness/store.js';
import type { SavedFailure } from '../node.js';

export const MODELLED_SYSTEMS = ['coreos', 'debian'];
/** The last two are images for virtual machines. */
export const SYSTEMS = [...MODELLED_SYSTEMS, 'ostree', 'selinux'];

const DEFAULT_WORKERS = 3;
const NODE_NAME = /^(?=.{1,253}$)[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/;

/** How one node differs from a healthy member of its pool. */
export interface MachineSetup extends Pick<MachineOptions, 'osTool'> {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** False: it has no annotations, and no config on its disk. */
  managed?: boolean;
  currentConfig?: string;
  desiredConfig?: string;
  state?: DaemonState;
  /** The config that its disk holds, if that is not its current one. */
  disk?: string;
  cordoned?: boolean;
}

export interface ClusterSpec {
  /** A saved cluster's objects, in place of the default pools, ControllerConfig and base configs. */
  from?: KubeObject[];
  /** More objects that are there from the start. Each replaces any of the same kind and name. */
  objects?: KubeObject[];
  /** The size of the `worker` pool. Without it, a dump keeps its own nodes, and any other cluster has three. */
  nodes?: number;
  masters?: number;
  /** One of SYSTEMS. Without it, a dump's nodes run what their Nodes say, and any other runs CoreOS. */
  os?: string;
  /** By name. A name that is not in the cluster yet adds a worker. */
  machines?: Record<string, MachineSetup>;
  /** Fields for each pool's spec, by its name. */
  pools?: Record<string, Partial<MachineConfigPool['spec']>>;
  /** For every pool but `master`, whatever else says. */
  maxUnavailable?: number | string;
  workloads?: Workload[];
  /** Names of DaemonSets in the `default` namespace. */
  daemonSets?: string[];
}

export interface PlannedMachine extends Pick<MachineOptions, 'config' | 'osTool'> {
  node: Node;
  os?: string;
  failure?: SavedFailure;
}

export interface Blueprint {
  /** All but Nodes and their MachineConfigNodes. */
  objects: KubeObject[];
  machines: PlannedMachine[];
  warnings: string[];
}

export const roleLabel = (role: string): string => `node-role.kubernetes.io/${role}`;

/** Of the two models, the one that is nearer to what a saved Node runs. */
function systemOf({ status }: Node): string | undefined {
  const { osImage }: { bootID?: string; osImage?: string } = status?.nodeInfo ?? {};
  return osImage && (/coreos/i.test(osImage) ? 'coreos' : 'debian');
}

function checkNodeName(name: string): void {
  if (!NODE_NAME.test(name)) throw new UserError(`${JSON.stringify(name)} cannot be the name of a node`);
}

function newNode(name: string, ...roles: string[]): Node {
  checkNodeName(name);
  const labels = {
    'kubernetes.io/hostname': name,
    'kubernetes.io/os': 'linux',
    ...Object.fromEntries(roles.map((role) => [roleLabel(role), ''])),
  };
  return { apiVersion: 'v1', kind: 'Node', metadata: { name, labels } };
}

/** A node that joins a running cluster, on the config that its pool last completed, as the config server would give it. */
export function joiningMachine(
  name: string,
  roles: string[],
  pools: MachineConfigPool[],
  configs: ReadonlyMap<string, MachineConfig>,
): PlannedMachine {
  const node = newNode(name, ...roles);
  const pool = findNamed(pools, viewOf(node, pools).pool);
  const config = configs.get(pool?.status?.configuration?.name ?? pool?.spec.configuration?.name ?? '');
  const { currentConfig, desiredConfig, state } = NodeAnnotation;
  if (config)
    node.metadata.annotations = {
      [currentConfig]: config.metadata.name,
      [desiredConfig]: config.metadata.name,
      [state]: 'Done',
    };
  return { node, config };
}

/** A node that joins with no config, as an autoscaler starts one. */
export function taintedMachine(name: string, roles: string[]): PlannedMachine {
  return { node: { ...newNode(name, ...roles), spec: { taints: [{ key: STARTUP_TAINTS[0], effect: 'NoSchedule' }] } } };
}

export function withBudget(object: KubeObject, maxUnavailable: ClusterSpec['maxUnavailable']): KubeObject {
  if (!isA(Pools, object) || maxUnavailable === undefined || object.metadata.name === 'master') return object;
  const limited: MachineConfigPool = { ...object, spec: { ...object.spec, maxUnavailable } };
  return limited;
}

const keyOf = ({ apiVersion, kind, metadata }: KubeObject): string =>
  [apiVersion, kind, metadata.namespace, metadata.name].join();

function startingObjects(spec: ClusterSpec): KubeObject[] {
  const given = [...(spec.from ?? baseObjects(spec.os, spec.objects)), ...(spec.objects ?? [])];
  const objects = structuredClone([...new Map(given.map((object) => [keyOf(object), object])).values()]);
  const { pools, configs } = groupByKind(objects);
  if (pools.length === 0) objects.push(...inferPools(configs));
  for (const [name, fields] of Object.entries(spec.pools ?? {})) {
    const pool = groupByKind(objects).pools.find(({ metadata }) => metadata.name === name);
    if (!pool) throw new UserError(`the cluster has no pool named ${name}`);
    Object.assign(pool.spec, fields);
  }
  return objects.map((object) => withBudget(object, spec.maxUnavailable));
}

class Planner {
  readonly objects: KubeObject[];
  readonly warnings: string[] = [];
  private readonly spec: ClusterSpec;
  private readonly pools: MachineConfigPool[];
  private readonly configs: Map<string, MachineConfig>;
  private readonly saved: Set<Node>;
  /** For nodes that are added to a dump's. */
  private readonly usualSystem: string | undefined;
  private readonly poolConfigs = new Map<MachineConfigPool, string | undefined>();

  constructor(spec: ClusterSpec) {
    this.spec = spec;
    this.objects = startingObjects(spec);
    const { pools, configs, nodes } = groupByKind(this.objects);
    this.pools = pools;
    this.configs = new Map(configs.map((config) => [config.metadata.name, config]));
    this.saved = new Set(nodes);
    this.usualSystem = nodes.map(systemOf).findLast(Boolean);
  }

  nodes(): Node[] {
    const { nodes: workers = this.saved.size > 0 ? undefined : DEFAULT_WORKERS, masters, machines = {} } = this.spec;
    const nodes = this.resized(this.resized([...this.saved], 'master', masters), 'worker', workers);
    const names = new Set(nodes.map(({ metadata }) => metadata.name));
    return [...nodes, ...Object.keys(machines).flatMap((name) => (names.has(name) ? [] : newNode(name, 'worker')))];
  }

  machine(node: Node): PlannedMachine {
    const { metadata } = node;
    checkNodeName(metadata.name);
    const setup = this.spec.machines?.[metadata.name] ?? {};
    metadata.labels = { ...metadata.labels, ...setup.labels };
    metadata.annotations = { ...this.annotations(node, setup), ...setup.annotations };
    if (setup.cordoned) node.spec = { ...node.spec, unschedulable: true };
    const disk = setup.disk ?? annotationOf(node, 'currentConfig');
    const config = this.configs.get(disk);
    if (disk && !config)
      this.warnings.push(
        `${metadata.name} is on ${disk}, which is not in the input, so its disk starts with no config`,
      );
    const planned = { node, config, osTool: setup.osTool, os: this.spec.os ?? systemOf(node) ?? this.usualSystem };
    if (!this.saved.has(node) || setup.state || !isDegraded(node)) return planned;
    const { current, desired, state } = viewOf(node, this.pools);
    const remedy = current === desired ? 'it is repaired' : 'it is repaired or its update is called off';
    this.warnings.push(`${metadata.name} is ${state} in the dump, and stays so until ${remedy}`);
    return { ...planned, failure: current === desired ? 'drift' : 'update' };
  }

  private annotations(
    node: Node,
    { managed = true, currentConfig, desiredConfig, state }: MachineSetup,
  ): Record<string, string> {
    if (!managed) return {};
    const kept = this.saved.has(node);
    const current =
      currentConfig ?? (kept ? undefined : this.configOf(findNamed(this.pools, viewOf(node, this.pools).pool)));
    const wanted = {
      [NodeAnnotation.currentConfig]: current,
      [NodeAnnotation.desiredConfig]: desiredConfig ?? current,
      [NodeAnnotation.state]: state ?? (current && 'Done'),
    };
    const given = Object.entries(wanted).filter((entry): entry is [string, string] => entry[1] !== undefined);
    return { ...node.metadata.annotations, ...Object.fromEntries(given) };
  }

  private resized(nodes: Node[], pool: string, size: number | undefined): Node[] {
    if (size === undefined) return nodes;
    const labels = this.pools.find(({ metadata }) => metadata.name === pool)?.spec.nodeSelector?.matchLabels;
    const fresh = Array.from({ length: size }, (_, index) => newNode(`${pool}-${index}`, pool));
    for (const { metadata } of fresh) metadata.labels = { ...metadata.labels, ...labels };
    const names = new Set(fresh.map(({ metadata }) => metadata.name));
    const others = nodes.filter((node) => viewOf(node, this.pools).pool !== pool && !names.has(node.metadata.name));
    return [...others, ...fresh];
  }

  /** The config that a pool's new nodes are on: the one that the pool says, or else what its sources render to. */
  private configOf(pool: MachineConfigPool | undefined): string | undefined {
    if (!pool) return undefined;
    if (!this.poolConfigs.has(pool)) {
      const stated = [pool.status?.configuration?.name, pool.spec.configuration?.name].find((name) =>
        this.configs.has(name ?? ''),
      );
      this.poolConfigs.set(pool, stated ?? this.render(pool));
    }
    return this.poolConfigs.get(pool);
  }

  private render(pool: MachineConfigPool): string | undefined {
    const { configs, controllerConfigs } = groupByKind(this.objects);
    const { rendered } = renderOf(
      snapshotOf({ pools: this.pools, configs, controllerConfig: controllerConfigs[0] }),
      pool,
    );
    if (!rendered || this.configs.has(rendered.metadata.name)) return rendered?.metadata.name;
    rendered.metadata.annotations = {
      ...rendered.metadata.annotations,
      [ConfigAnnotation.generatedBy]: `mcfg-${packageVersion()}`,
    };
    rendered.metadata.ownerReferences = [
      { apiVersion: API_VERSION, kind: Pools.kind, name: pool.metadata.name, uid: '', controller: true },
    ];
    this.objects.push(rendered);
    this.configs.set(rendered.metadata.name, rendered);
    return rendered.metadata.name;
  }
}

export function drawBlueprint(spec: ClusterSpec): Blueprint {
  const planner = new Planner(spec);
  const machines = planner.nodes().map((node) => planner.machine(node));
  const others = planner.objects.filter((object) => (kindOf(object)?.role ?? 'workload') === 'workload');
  return { objects: [...declaredObjects(planner.objects), ...others], machines, warnings: planner.warnings };
}
