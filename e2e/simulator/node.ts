import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runDaemon } from '../../daemon/daemon.js';
import type { Host, Run } from '../../daemon/host/host.js';
import { DaemonMetrics } from '../../daemon/metrics.js';
import type { Machine } from '../../daemon/model/contract.js';
import type { ConditionStatus, Node } from '../../shared/api/kubernetes.js';
import { isDone } from '../../shared/api/node-state.js';
import { Nodes } from '../../shared/api/resources.js';
import { messageOf } from '../../shared/errors.js';
import type { Logger } from '../../shared/runtime/log.js';
import { diskDifferences, type NodeDisk } from './checker/disk.js';
import { Kubelet, type KubeletState } from './cluster/kubelet.js';
import { isEvictable, keyOf } from './cluster/pod.js';
import type { PodRunner } from './cluster/pod-runner.js';
import { type BootFault, ClusterNode, type Impairment } from './driver.js';
import { Timers } from './harness/clock.js';
import { Component } from './harness/component.js';
import { WholePods } from './harness/observer.js';
import { persist, type World } from './harness/world.js';
import type { RebootEvent } from './history.js';
import type { Link } from './network.js';
import { editByHand, type HandEdit, lookOnNode, readOnNode } from './node-files.js';

/** A saved node is Degraded in an update, or on the config that it has. */
export type SavedFailure = 'update' | 'drift';

export interface NodeParts {
  name: string;
  machine: Machine;
  /** The clock that the machine was given. */
  timers: Timers;
  /** What its Node reports when the machine has booted this image. */
  system: (image: string) => KubeletState['system'];
  pods: PodRunner;
  link: () => Link;
  /** Creates the Node, and gets its daemon a token. */
  register: (node: Node, state: KubeletState) => Promise<void>;
  daemonLog: Logger;
  bootMs: number;
  driftIntervalMs?: number;
  /** The kubelet is NotReady until the machine reboots. */
  notReady: boolean;
  /** No dump holds the disk that made a node Degraded, so its daemon is not started, or it would clear that. */
  failure?: SavedFailure;
}

const IMPAIRMENTS: Record<Impairment, string> = {
  partition: 'partitioned',
  notReady: 'kubelet NotReady',
  diskPressure: 'disk pressure',
  podsNotReady: 'DaemonSet pods not ready',
};

/** What the kubelet of a running machine reports, given the faults among its kernel arguments. */
export function kubeletState(
  { machine, system }: Pick<NodeParts, 'machine' | 'system'>,
  notReady: boolean,
): KubeletState {
  const has = (fault: string): boolean => machine.bootedKernelArguments().includes(`sim.fault=${fault}`);
  const heard: ConditionStatus = notReady || has('not-ready') ? 'False' : 'True';
  const bootId = readFileSync(join(machine.root, 'proc/sys/kernel/random/boot_id'), 'utf8').trim();
  return {
    ready: has('no-network') ? 'Unknown' : heard,
    bootId,
    daemonSetPodsCrash: has('crashing-pod'),
    system: system(machine.bootedImage()),
  };
}

/** A modelled machine and kubelet, with a real daemon. */
export class SimulatedNode extends ClusterNode {
  /** The directory that is the node's `/`. */
  readonly root: string;
  readonly machine: Machine;
  override readonly metrics = new DaemonMetrics();
  /** Set by `edit`, until `settle` has seen the daemon notice. */
  editedByHand = false;
  private readonly parts: NodeParts;
  private readonly kubelet: Kubelet;
  private readonly daemon: Component;
  private booted: KubeletState;
  private stopped = false;
  private readonly impairments: Record<Impairment, number> = {
    partition: 0,
    notReady: 0,
    diskPressure: 0,
    podsNotReady: 0,
  };
  private daemonHeld: boolean;
  private nextBoot: BootFault = {};
  /** For a boot or an outage, which holds up the transitions after it. */
  private readonly downtime: Timers;
  private transitions: Promise<void> = Promise.resolve();
  private unfinished = 0;

  constructor(world: World, parts: NodeParts) {
    super(world, parts.name);
    const { name, machine, link, daemonLog: log, driftIntervalMs } = parts;
    this.root = machine.root;
    this.machine = machine;
    this.parts = parts;
    this.downtime = new Timers(world.clock);
    this.daemonHeld = parts.failure !== undefined;
    if (parts.failure) this.releaseDaemonOnRemedy(parts.failure);
    this.booted = kubeletState(parts, parts.notReady);
    this.kubelet = new Kubelet(world, parts.pods, name, this.booted);
    this.daemon = new Component({
      name: `the daemon of ${name}`,
      history: world.history,
      link,
      launch: (launch) => {
        const { host, kill } = machine.connect();
        const options = {
          ...launch,
          host: this.counted(host),
          nodeName: name,
          log,
          driftIntervalMs,
          clock: world.clock,
        };
        return { ended: runDaemon({ ...options, onReport: (report) => this.metrics.record(report) }), kill };
      },
    });
  }

  get online(): boolean {
    return !this.poweredOff && !this.daemonHeld && this.impairments.partition === 0 && this.booted.ready !== 'Unknown';
  }

  get changing(): boolean {
    return (this.unfinished > 0 && !this.downtime.waiting) || this.machine.busy;
  }

  get waiting(): boolean {
    return this.downtime.waiting || this.parts.timers.waiting;
  }

  hasUnnoticedEdit(): boolean {
    const { nodes, archive } = this.world.observer;
    const node = nodes.get(this.name);
    if (!this.editedByHand || !this.online || !node) return false;
    const config = archive.get(this.currentConfig);
    this.editedByHand =
      isDone(node) &&
      config !== undefined &&
      diskDifferences(this.disk(), config, [], node?.metadata.labels).length > 0;
    return this.editedByHand;
  }

  disk(): NodeDisk {
    const { root, machine } = this;
    return {
      look: (path) => lookOnNode(root, path),
      bootedKernelArguments: machine.bootedKernelArguments(),
      bootedImage: machine.bootedImage(),
    };
  }

  read(path: string): string | undefined {
    return readOnNode(this.root, path)?.toString();
  }

  edit(path: string, edit: HandEdit): void {
    editByHand(this.root, path, edit);
    this.editedByHand = true;
    this.fault(`${path} edited by hand`);
  }

  cutPower({ downMs = 0 }: { downMs?: number } = {}): Promise<void> {
    return this.inTurn(() => {
      this.fault('power cut');
      return this.powerCycle('power-cut', { delayMs: downMs });
    });
  }

  override killDaemon({ downMs = 0 }: { downMs?: number } = {}): Promise<void> {
    return this.inTurn(async () => {
      this.fault('daemon killed');
      await this.daemon.kill();
      await this.downtime.sleep(downMs, this.world.signal);
      this.startDaemon();
    });
  }

  /** Deletes the Node while the machine runs. Its pods go with it, and its kubelet then registers with labels alone. */
  override deleteNode({ downMs = 0 }: { downMs?: number } = {}): Promise<void> {
    return this.inTurn(async () => {
      const { admin, observer, signal } = this.world;
      const { name, labels } = this.object.metadata;
      this.fault('Node deleted');
      await this.daemon.kill();
      await persist(this.world, () => admin.delete(Nodes, name));
      await observer.nodes.until(() => !observer.nodes.get(name));
      await this.downtime.sleep(downMs, signal);
      await this.parts.register({ metadata: { name, labels } }, this.kubelet.posted);
      await observer.nodes.until(() => observer.nodes.get(name));
      await this.resume();
    });
  }

  /** Cuts the node off from the API server until the returned function is called. */
  partition(): () => Promise<void> {
    return this.impair('partition');
  }

  /** Starts a trouble that lasts, through reboots too, until the returned function is called. */
  override impair(impairment: Impairment): () => Promise<void> {
    const shift = (by: number): Promise<void> => {
      this.impairments[impairment] += by;
      this.daemon.setConnected(this.impairments.partition === 0);
      return this.inTurn(() => this.resume());
    };
    this.fault(IMPAIRMENTS[impairment]);
    void shift(1);
    let healed: Promise<void> | undefined;
    return () => (healed ??= shift(-1));
  }

  /** Applies to the next reboot that the daemon or the guard asks for. */
  override spoilNextBoot(fault: BootFault): void {
    this.nextBoot = { ...this.nextBoot, ...fault };
  }

  /** The machine's own request. */
  reboot(by: 'daemon' | 'guard'): void {
    void this.inTurn(() => {
      const { delayMs, fails } = this.nextBoot;
      if (fails || delayMs) this.fault(fails ? 'failed boot' : 'slow boot');
      this.nextBoot = {};
      this.reboots++;
      return this.powerCycle(by, { delayMs: delayMs ?? this.parts.bootMs, fails });
    });
  }

  /** The machine's own way back from a kernel that panics. */
  panicked(): void {
    this.reboots++;
    this.fault('kernel panic');
    this.world.history.record({
      type: 'reboot',
      node: this.name,
      by: 'guard',
      cordoned: this.world.observer.nodes.get(this.name)?.spec?.unschedulable === true,
      pods: [],
    });
  }

  /** Resolves once the daemon has heard from the API server. */
  async start(): Promise<void> {
    await this.inTurn(() => this.resume());
    if (this.online) await this.daemon.start();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await this.daemon.kill();
    await this.transitions;
    await this.machine.cutPower();
  }

  private counted({ run, ...host }: Host): Host {
    if (!run) return host;
    const counting: Run = (...command) => {
      this.commands++;
      return run(...command);
    };
    return { ...host, run: counting };
  }

  /** A repair, or calling off the update that failed, ends the trouble whatever its cause was. */
  private releaseDaemonOnRemedy(failure: SavedFailure): void {
    const stop = this.world.history.onEvent((event) => {
      if (event.type !== 'node' || event.node !== this.name || !event.facts) return;
      const { current, desired, repairRequested } = event.facts;
      if (!repairRequested && !(failure === 'update' && current === desired)) return;
      stop();
      this.daemonHeld = false;
      void this.inTurn(() => this.resume());
    });
  }

  /** A machine does one thing at a time. */
  private inTurn(transition: () => Promise<void>): Promise<void> {
    const { history, signal } = this.world;
    this.unfinished++;
    this.transitions = this.transitions
      .then(() => (signal.aborted || this.stopped ? undefined : transition()))
      .catch((error) => {
        if (!signal.aborted)
          history.record({ type: 'crash', component: `the machine ${this.name}`, message: messageOf(error) });
      })
      .finally(() => this.unfinished--);
    return this.transitions;
  }

  private async powerCycle(by: RebootEvent['by'], { delayMs = 0, fails }: BootFault): Promise<void> {
    const { history, signal } = this.world;
    this.poweredOff = true;
    const killed = this.daemon.kill();
    await (by === 'power-cut' || fails ? this.machine.cutPower() : this.machine.shutDown());
    await killed;
    history.record({ type: 'reboot', node: this.name, by, ...(await this.drainState(by)) });
    // A boot that takes no time is over before anyone misses the kubelet.
    await (delayMs > 0 ? this.kubelet.report({ ...this.booted, ready: 'Unknown' }) : this.kubelet.stopPods());
    await this.downtime.sleep(delayMs, signal);
    signal.throwIfAborted();

    if ((await this.machine.boot()) === 'hung') {
      this.fault('the boot hangs');
      return this.kubelet.report({ ...this.booted, ready: 'Unknown' });
    }
    this.booted = kubeletState(this.parts, false);
    this.poweredOff = false;
    history.record({ type: 'boot', node: this.name });
    await this.resume();
  }

  /** The shared watch may be behind the daemon's own, so a node that looks undrained is read afresh. */
  private async drainState(by: RebootEvent['by']): Promise<Pick<RebootEvent, 'cordoned' | 'pods'>> {
    const { admin, observer } = this.world;
    const seen = {
      cordoned: observer.nodes.get(this.name)?.spec?.unschedulable === true,
      pods: this.parts.pods.evictableOn(this.name),
    };
    if (by !== 'daemon' || (seen.cordoned && seen.pods.length === 0)) return seen;
    const [node, { items }] = await persist(this.world, () =>
      Promise.all([
        admin.get(Nodes, this.name),
        admin.list(WholePods, { fieldSelector: `spec.nodeName=${this.name}` }),
      ]),
    );
    const remaining = new Set(items.filter(isEvictable).map(keyOf));
    return { cordoned: node?.spec?.unschedulable === true, pods: seen.pods.filter(({ name }) => remaining.has(name)) };
  }

  private async resume(): Promise<void> {
    if (this.poweredOff) return;
    const { partition, notReady, diskPressure, podsNotReady } = this.impairments;
    const heard = notReady > 0 && this.booted.ready === 'True' ? 'False' : this.booted.ready;
    await this.kubelet.report({
      ...this.booted,
      ready: partition > 0 ? 'Unknown' : heard,
      diskPressure: diskPressure > 0,
      daemonSetPodsCrash: this.booted.daemonSetPodsCrash || podsNotReady > 0,
    });
    this.startDaemon();
  }

  /** As on a real node, the daemon's pod starts only when the kubelet can reach the API server. */
  private startDaemon(): void {
    if (this.online && !this.stopped && !this.world.signal.aborted) void this.daemon.start();
  }
}
