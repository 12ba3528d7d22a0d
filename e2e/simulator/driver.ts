/** What a sandbox needs of its nodes and their cluster, whether they are modelled, kind's containers or virtual machines. */
import type { DaemonMetrics } from '../../daemon/metrics.js';
import type { Node } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { annotationOf } from '../../shared/api/node-state.js';
import { UserError } from '../../shared/errors.js';
import { viewOf } from '../../shared/pool/node.js';
import type { NodeDisk } from './checker/disk.js';
import type { PodSpec } from './cluster/pod.js';
import type { ControlPlane } from './control-plane/control-plane.js';
import type { Logs } from './harness/workdir.js';
import type { World } from './harness/world.js';
import { type Phase, phaseOf, recordNode } from './history.js';
import type { Network } from './network.js';
import type { HandEdit } from './node-files.js';
import type { Blueprint, PlannedMachine } from './setup/blueprint.js';

/** A control plane that has mcfg's namespace and CRDs. */
export type Cluster = Pick<
  ControlPlane,
  'admin' | 'kubeconfig' | 'kubectl' | 'server' | 'ca' | 'lost' | 'tokenFor' | 'restart' | 'stop'
>;

export interface ClusterRequest {
  workdir: string;
  blueprint: Blueprint;
  signal?: AbortSignal;
  onProgress?: (message: string) => void;
}

export interface Site<Plane extends Cluster = Cluster> {
  world: World;
  plane: Plane;
  network: Network;
  workdir: string;
  logs: Logs;
}

export interface Installation {
  /** For pools that set neither. Without this the soak is 100 ms, so that nobody has to wait for it or skip it. */
  defaults?: { soakMs?: number; healthTimeoutMs?: number };
  /** On kind: installs the Helm chart in this namespace, in place of the kustomization. */
  chartNamespace?: string;
}

/** One driver serves one sandbox. Its members are called in this order. */
export interface NodeDriver<Member extends ClusterNode = ClusterNode, Plane extends Cluster = Cluster> {
  startCluster(request: ClusterRequest): Promise<Plane>;
  /** Starts whatever the cluster needs beside its control plane. */
  prepare?(site: Site<Plane>): void | Promise<void>;
  /** Resolves once each machine has its Node and the disk of its config. No daemon runs on them yet. */
  join(site: Site<Plane>, machines: PlannedMachine[]): Promise<Member[]>;
  /** Installs the daemons, where they run as pods. */
  deploy?(site: Site<Plane>, installation: Installation): Promise<void>;
  /** Runs the CLI against the cluster, and throws if it fails. */
  mcfg?(args: string[]): Promise<unknown>;
  /** What a person would look at first after a failure. */
  describe?(): Promise<string>;
  /** `deploy` installs the controller too, so none runs in this process. */
  readonly deploysController?: boolean;
  /** For real nodes, whose waits the cluster does not show: how long an expectation may take to come true. */
  readonly patienceMs?: number;
  /** What a workload's pods run. */
  readonly containers?: PodSpec['containers'];
}

export type Impairment = 'partition' | 'notReady' | 'diskPressure' | 'podsNotReady';

export interface BootFault {
  /** How long the boot takes. */
  delayMs?: number;
  /** The new OS deployment does not come up, and the machine boots the one that it had. */
  fails?: boolean;
}

export interface CommandResult {
  stdout: string;
  stderr?: string;
  exitCode: number;
}

/** One node of a sandbox. Each fault resolves once the node is over it. */
export abstract class ClusterNode {
  readonly name: string;
  /** Reboots that the daemon or the guard asked for. Power cuts do not count. */
  reboots = 0;
  /** Commands that its daemon has run, where the simulator can count them. */
  commands = 0;
  protected readonly world: World;
  protected poweredOff = false;

  constructor(world: World, name: string) {
    this.world = world;
    this.name = name;
  }

  /** The Node, as last seen. */
  get object(): Node {
    const node = this.world.observer.nodes.get(this.name);
    if (!node) throw new UserError(`the Node ${this.name} was deleted`);
    return node;
  }

  /** The name of the pool that it is in. */
  get pool(): string | undefined {
    const node = this.world.observer.nodes.get(this.name);
    return node && viewOf(node, this.world.observer.pools.list()).pool;
  }

  get currentConfig(): string {
    return annotationOf(this.object, 'currentConfig');
  }

  get phase(): Phase {
    const node = this.world.observer.nodes.get(this.name);
    const machine = this.world.observer.machines.get(this.name);
    return node ? phaseOf(recordNode(node, machine), this.poweredOff) : 'not-ready';
  }

  /** Whether its daemon runs and can reach the API server. */
  abstract get online(): boolean;
  /** The machine is doing something that the cluster cannot see, such as the guard's undo. */
  abstract get changing(): boolean;
  /** The machine waits for the simulated clock, as in a boot or with its guard armed. */
  abstract get waiting(): boolean;
  /** Whether a file was edited by hand, and the daemon still says Done. */
  abstract hasUnnoticedEdit(): boolean;
  /** For the checker, which will compare it with these configs. */
  abstract disk(configs: MachineConfig[]): NodeDisk | Promise<NodeDisk>;
  /** The text of a file on the node, or undefined if there is none. */
  abstract read(path: string): string | undefined | Promise<string | undefined>;
  /** Changes a file behind the daemon's back. */
  abstract edit(path: string, edit: HandEdit): void | Promise<void>;
  abstract cutPower(options?: { downMs?: number }): Promise<void>;
  abstract start(): Promise<void>;
  abstract stop(): Promise<void>;

  // Only modelled nodes have these.
  declare readonly metrics?: DaemonMetrics;
  killDaemon?(options?: { downMs?: number }): Promise<void>;
  deleteNode?(options?: { downMs?: number }): Promise<void>;
  impair?(impairment: Impairment): () => Promise<void>;
  spoilNextBoot?(fault: BootFault): void;

  // Only real nodes have these.
  run?(script: string): Promise<CommandResult>;
  canLogIn?(user: string): Promise<boolean>;

  protected fault(description: string): void {
    this.world.history.record({ type: 'fault', node: this.name, description });
  }
}
