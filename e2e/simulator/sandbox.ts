import { setMaxListeners } from 'node:events';
import { runController } from '../../controller/controller.js';
import { controllerMetrics } from '../../controller/metrics.js';
import { isLoopback } from '../../controller/release/http.js';
import type { ControllerReport } from '../../controller/report.js';
import { LEASE_NAME } from '../../shared/api/installation.js';
import type { KubeObject, Node } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { NAMESPACE, PoolAnnotation } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { Leases, MachineConfigNodes, Nodes, Pools } from '../../shared/api/resources.js';
import { UserError } from '../../shared/errors.js';
import { isGeneratorObject, labelOf } from '../../shared/generators/objects.js';
import { listSome } from '../../shared/generators/report.js';
import { summaryOf } from '../../shared/generators/status.js';
import { isRenderedConfig } from '../../shared/render/sources.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { registryOf } from '../../shared/runtime/metrics.js';
import { inParallel } from '../../shared/runtime/parallel.js';
import { check } from './checker/check.js';
import type { Violation } from './checker/violation.js';
import { desiredHealthy, podsUnder } from './cluster/budgets.js';
import { createDaemonSet } from './cluster/daemon-sets.js';
import { isEvictable, keyOf } from './cluster/pod.js';
import { Workloads } from './cluster/workloads.js';
import type { ControlPlane } from './control-plane/control-plane.js';
import type { Cluster, ClusterNode, Installation, NodeDriver, Site } from './driver.js';
import { SimulatedClock, Timers } from './harness/clock.js';
import { Component } from './harness/component.js';
import { Observer, versionOf } from './harness/observer.js';
import { Store } from './harness/store.js';
import { claimWorkdir, type Logs, openLogs, type Workdir } from './harness/workdir.js';
import { listIfServed, persist, type World } from './harness/world.js';
import { History } from './history.js';
import { Network, type RequestCounts } from './network.js';
import type { SimulatedNode } from './node.js';
import { generationOf, type Outcome, type SettleOptions, settle } from './settle.js';
import {
  type Blueprint,
  type ClusterSpec,
  drawBlueprint,
  joiningMachine,
  type PlannedMachine,
  taintedMachine,
} from './setup/blueprint.js';
import { type ModelledOptions, modelledDriver } from './setup/modelled-driver.js';

const SHORT_SOAK = { soakMs: 100 };
const PARALLEL_STARTS = 16;
const LEASE_SECONDS = 365 * 24 * 3600;

export interface SandboxOptions extends ClusterSpec, ModelledOptions, Installation {
  /** Kept afterwards. Without it, a temporary directory is used and removed. */
  workdir?: string;
  /** False runs no controller, for one that you start yourself. A function runs in place of the real one. */
  controller?: false | typeof runController;
  /** What the clock says at the start, in epoch milliseconds. Now, unless given. */
  start?: number;
  /** True waits out soaks, boots and timeouts. Otherwise `settle` skips the time in which nothing can happen. */
  realTime?: boolean;
  /** False returns as soon as everything runs. */
  settle?: boolean;
  /** Interrupts the start, and any wait later on. `stop` must still be called. */
  signal?: AbortSignal;
  /** Told of slow steps, and of anything in the input that cannot be simulated. */
  onProgress?: (message: string) => void;
}

/** A cluster under observation: a real control plane, the real controller, and a real daemon on each of a driver's nodes. */
export class Sandbox<Member extends ClusterNode = SimulatedNode, Plane extends Cluster = ControlPlane> {
  readonly driver: NodeDriver<Member, Plane>;
  /** The controller's, the daemons' and the machines' clock. */
  readonly clock: SimulatedClock;
  readonly history: History;
  readonly controlPlane: Plane;
  readonly admin: KubeClient;
  /** Paths. */
  readonly workdir: string;
  readonly kubeconfig: string;
  readonly kubectl: string;
  /** Aborts when the sandbox stops, is interrupted, or loses its control plane. */
  readonly signal: AbortSignal;
  private readonly stopping = new AbortController();
  private readonly directory: Workdir;
  private readonly logs: Logs;
  private readonly network: Network;
  private readonly world: World;
  private readonly store: Store;
  private readonly workloads: Workloads;
  private readonly machines = new Map<string, Member>();
  private readonly faults = new Set<Promise<void>>();
  private readonly site: Site<Plane>;
  private readonly timers: Timers;
  private readonly skips: boolean;
  private readonly os: ClusterSpec['os'];
  private controller: Component | undefined;
  private report: ControllerReport | undefined;
  private stopped: Promise<void> | undefined;

  private constructor(
    driver: NodeDriver<Member, Plane>,
    directory: Workdir,
    plane: Plane,
    { signal: interrupt, os, start, realTime, controller }: SandboxOptions,
  ) {
    this.driver = driver;
    this.os = os;
    this.clock = new SimulatedClock(start);
    this.timers = new Timers(this.clock);
    this.history = new History(this.clock);
    // Real nodes, and a controller in another process, have the real clock.
    this.skips = !realTime && controller !== false && driver.patienceMs === undefined;
    this.directory = directory;
    this.controlPlane = plane;
    this.workdir = directory.path;
    this.admin = plane.admin;
    this.kubeconfig = plane.kubeconfig;
    this.kubectl = plane.kubectl;
    this.signal = this.stopping.signal;
    setMaxListeners(0, this.signal);
    for (const cause of [plane.lost, interrupt])
      cause?.addEventListener('abort', () => this.stopping.abort(cause.reason));
    if (interrupt?.aborted) this.stopping.abort(interrupt.reason);
    this.logs = openLogs(this.workdir);
    this.network = new Network(plane.server, plane.ca);
    const context = { signal: this.signal, log: this.logs.simulator };
    this.world = {
      ...context,
      admin: this.admin,
      history: this.history,
      clock: this.clock,
      observer: new Observer(this.admin, this.history, context),
    };
    this.store = new Store(this.world);
    this.workloads = new Workloads(this.world, driver.containers);
    this.site = { world: this.world, plane, network: this.network, workdir: this.workdir, logs: this.logs };
  }

  static async start<Member extends ClusterNode, Plane extends Cluster>(
    driver: NodeDriver<Member, Plane>,
    options: SandboxOptions,
  ): Promise<Sandbox<Member, Plane>> {
    const { signal, onProgress } = options;
    const blueprint = drawBlueprint(options);
    for (const warning of blueprint.warnings) onProgress?.(`warning: ${warning}`);
    const directory = claimWorkdir(options.workdir);
    let plane: Plane | undefined;
    let sandbox: Sandbox<Member, Plane> | undefined;
    try {
      plane = await driver.startCluster({ workdir: directory.path, blueprint, signal, onProgress });
      sandbox = new Sandbox(driver, directory, plane, options);
      await sandbox.populate(blueprint, options);
      if (options.settle ?? options.controller !== false) await sandbox.settle();
      return sandbox;
    } catch (error) {
      await (sandbox ?? plane)?.stop();
      if (!sandbox) await directory.release();
      throw error;
    }
  }

  get nodes(): Member[] {
    return [...this.machines.values()];
  }

  /** As last seen, and up to date after `settle`. */
  get pools(): MachineConfigPool[] {
    return this.world.observer.pools.list();
  }

  node(name: string): Member {
    const node = this.machines.get(name);
    if (!node) throw new UserError(`the cluster has no node named ${name}`);
    return node;
  }

  pool(name: string): MachineConfigPool {
    const pool = this.world.observer.pools.get(name);
    if (!pool) throw new UserError(`the cluster has no pool named ${name}`);
    return pool;
  }

  /** A source or a rendered config, as last seen, even if it has been deleted since. */
  config(name: string): MachineConfig | undefined {
    return this.world.observer.archive.get(name);
  }

  onNodeChange(listener: (now: Node | undefined, before: Node | undefined) => void): void {
    this.world.observer.nodes.onChange(listener);
  }

  /** Creates or updates objects. Several arrive together, so that no rollout starts from only some of them. */
  async apply(...objects: KubeObject[]): Promise<void> {
    await this.store.prepareFor(objects);
    const held = objects.length > 1 && this.controller?.running;
    if (held) await this.controller?.kill();
    try {
      for (const object of objects) await this.store.apply(object);
      this.changed(`apply ${objects.map(({ metadata }) => metadata.name).join(', ')}`);
    } finally {
      if (held) await this.reviveController();
    }
  }

  /** Deletes a MachineConfig, or with `Kind/name` or `Kind/namespace/name` an object of any kind. */
  async delete(name: string): Promise<void> {
    await this.store.delete(name);
    this.changed(`delete ${name}`);
  }

  /** Writes an object again as it was applied, as `kubectl replace` does. `recreate` deletes it first. */
  async replace(name: string, options?: { recreate?: boolean }): Promise<void> {
    await this.store.replace(name, options);
    this.changed(`${options?.recreate ? 'recreate' : 'replace'} ${name}`);
  }

  /** A merge patch of the pool's spec: null removes a field. */
  async patchPool(name: string, spec: object): Promise<void> {
    await this.store.patch(Pools, name, { spec });
    this.changed(`set ${JSON.stringify(spec)} on pool ${name}`);
  }

  /** A merge patch, for a node's labels, annotations or `spec.unschedulable`. */
  async patchNode(name: string, patch: object): Promise<void> {
    const written = await this.store.patch(Nodes, name, patch);
    this.history.record({ type: 'edit', node: name, version: versionOf(written) });
  }

  /** Adds a machine with these role labels, on the config that its pool last completed or else with the start-up taint. */
  async addNode(name: string, roles = ['worker'], { tainted }: { tainted?: boolean } = {}): Promise<Member> {
    if (this.machines.has(name)) throw new UserError(`the cluster has a node named ${name} already`);
    const { archive } = this.world.observer;
    const machine = tainted ? taintedMachine(name, roles) : joiningMachine(name, roles, this.pools, archive);
    await this.join([{ ...machine, os: this.os }]);
    const node = this.node(name);
    this.history.record({ type: 'fault', node: name, description: 'node added' });
    await node.start();
    return node;
  }

  /** Switches the machine off for good, and deletes its Node. */
  async removeNode(name: string): Promise<void> {
    const { nodes } = this.world.observer;
    await this.node(name).stop();
    this.machines.delete(name);
    this.history.record({ type: 'fault', node: name, description: 'node removed' });
    await persist(this.world, () => this.admin.delete(Nodes, name));
    await nodes.until(() => !nodes.get(name));
  }

  /** Lifts the pool's pause and its halt, as `mcfg rollout resume` does. */
  async resumePool(name: string): Promise<void> {
    if (this.pool(name).spec.paused) await this.patchPool(name, { paused: false });
    const since = this.pool(name).status?.halt?.since;
    if (since)
      await this.store.patch(Pools, name, { metadata: { annotations: { [PoolAnnotation.resumeHalt]: since } } });
  }

  /** Resolves once nothing more will happen without a person. A cluster that is stuck is an outcome, not an error. */
  settle(options?: SettleOptions): Promise<Outcome> {
    const { world, machines, network, skips, timers } = this;
    return settle({ world, machines, network, skips, timers, isBusy: () => this.faults.size > 0 }, options);
  }

  /** Resolves once the clock has moved on by this much. Until then `settle` does not return. */
  sleep(milliseconds: number, signal = this.signal): Promise<void> {
    return this.timers.sleep(milliseconds, signal);
  }

  /** Lets this much time pass, skipping what is idle of it. */
  async pass(milliseconds: number): Promise<void> {
    const over = new AbortController();
    const slept = this.sleep(milliseconds).then(() => over.abort());
    if (this.skips) this.settle({ signal: over.signal }).catch(() => undefined);
    await slept;
  }

  /** Why nothing was generated from some of these objects, such as a KubeletConfig that the controller refuses. */
  async refusalsOf(objects: KubeObject[]): Promise<string[]> {
    const labels = new Set(objects.filter(isGeneratorObject).map(labelOf));
    const { results = [] } = labels.size > 0 ? await generationOf(this.world) : {};
    return results
      .filter(({ object, state }) => labels.has(labelOf(object)) && state !== 'Generated' && state !== 'Deleted')
      .map((result) => `${labelOf(result.object)} is not in force (${result.state}): ${summaryOf(result)}`);
  }

  /** The budgets that allow no eviction from a node that is still to be updated, even one of a paused pool. */
  risks(): string[] {
    const { observer } = this.world;
    const waiting = (name = ''): string | undefined => {
      const node = this.machines.get(name);
      return node?.pool && node.currentConfig !== this.pool(node.pool).spec.configuration?.name ? node.pool : undefined;
    };
    return observer.budgets.list().flatMap((budget) => {
      const pods = podsUnder(budget, observer.podsIn(budget.metadata.namespace)).filter(isEvictable);
      const nodes = [...new Set(pods.map((pod) => pod.spec?.nodeName ?? ''))].filter(waiting).sort();
      if (nodes.length === 0 || desiredHealthy(budget, pods.length) < pods.length) return [];
      const pools = [...new Set(nodes.map(waiting))].join(' and ');
      return `the budget ${keyOf(budget)} allows no eviction, so it will block a drain of ${listSome(nodes)} in pool ${pools}`;
    });
  }

  /** The promises that were broken so far. Call it on a settled cluster. */
  async judge(): Promise<Violation[]> {
    const { archive } = this.world.observer;
    // An uninstall removes the kind.
    const items = (await listIfServed(this.world, MachineConfigNodes)) ?? [];
    const rendered = [...archive.values()].filter(isRenderedConfig);
    const online = this.nodes.filter((node) => node.online);
    const disks = await Promise.all(online.map(async (node) => [node.name, await node.disk(rendered)] as const));
    return check({
      stored: await this.store.stored(),
      events: this.history.events,
      startedAt: this.history.startedAt,
      configs: archive,
      disks: new Map(disks),
      machines: items.filter(({ metadata }) => this.machines.get(metadata.name)?.online),
    });
  }

  /** What the controller and the daemons have asked of the API server, in all or since an earlier answer. */
  requests(since?: RequestCounts): RequestCounts {
    return this.network.requests(since);
  }

  /** The controller's metrics, or those of a node's daemon, as Prometheus would scrape them. */
  metrics(node?: string): Promise<string> {
    const metrics = node === undefined ? controllerMetrics(() => this.report) : this.node(node).metrics?.list();
    return registryOf(metrics ?? []).metrics();
  }

  /** Puts a pod on the node under a budget that allows no eviction, until the returned function is called. */
  async blockDrain(node: string): Promise<() => Promise<void>> {
    const name = `singleton-${this.history.events.length}`;
    this.history.record({ type: 'fault', node: this.node(node).name, description: 'drain blocked' });
    await this.workloads.add({ name, replicas: 1, minAvailable: 1, nodes: [node] });
    const { budgets } = this.world.observer;
    // A real pod takes a while to start, and until then its budget does not protect it.
    if (this.driver.containers) await budgets.until(() => budgets.get(name, 'default')?.status?.currentHealthy);
    return () => this.workloads.release(name);
  }

  /** Makes `settle` wait for something that the cluster cannot show, such as the end of a fault. */
  during(fault: Promise<void>): Promise<void> {
    const forget = (): boolean => this.faults.delete(fault);
    this.faults.add(fault);
    fault.then(forget, forget);
    return fault;
  }

  async stopController(): Promise<void> {
    await this.controller?.kill();
    if (this.controller)
      await persist(this.world, () => this.admin.delete(Leases, LEASE_NAME, { namespace: NAMESPACE }));
  }

  /** It holds no election, so its Lease, by which `mcfg status` knows that it runs, is written for it. */
  async startController(): Promise<void> {
    if (!this.controller || this.signal.aborted) return;
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    const spec = { holderIdentity: 'sandbox', leaseDurationSeconds: LEASE_SECONDS, renewTime };
    const lease = { apiVersion: Leases.apiVersion, kind: Leases.kind, metadata: { name: LEASE_NAME }, spec };
    await persist(this.world, () =>
      this.admin.patch(Leases, LEASE_NAME, lease, { namespace: NAMESPACE, type: 'apply' }),
    );
    await this.reviveController();
  }

  killController({ downMs = 0 }: { downMs?: number } = {}): Promise<void> {
    this.history.record({ type: 'fault', description: 'controller killed' });
    return this.during(Promise.resolve(this.controller?.kill()))
      .then(() => this.sleep(downMs))
      .then(() => this.during(this.reviveController()));
  }

  restartApiServer({ downMs = 0 }: { downMs?: number } = {}): Promise<void> {
    this.history.record({ type: 'fault', description: 'API server restarted' });
    return this.during(this.controlPlane.restart({ downMs, signal: this.signal }));
  }

  /** Ends every process. It may be called more than once. */
  stop(): Promise<void> {
    this.stopped ??= this.tearDown();
    return this.stopped;
  }

  private async populate({ objects, machines }: Blueprint, options: SandboxOptions): Promise<void> {
    const { world, driver, site } = this;
    const { controller = !driver.deploysController && runController } = options;
    await driver.prepare?.(site);
    await world.observer.synced;
    await this.store.prepareFor(objects);
    for (const object of objects) await this.store.restore(object);
    await this.join(machines);
    await driver.deploy?.(site, options);
    for (const name of options.daemonSets ?? []) await createDaemonSet(world, name, driver.containers);
    for (const workload of options.workloads ?? []) await this.workloads.add(workload);
    if (controller) await this.launchController(controller, options.defaults);
    await inParallel(this.nodes, PARALLEL_STARTS, (node) => node.start());
  }

  private async join(machines: PlannedMachine[]): Promise<void> {
    const { nodes } = this.world.observer;
    const joined = await this.driver.join(this.site, machines);
    try {
      for (const { name } of joined) await nodes.until(() => nodes.get(name));
    } finally {
      for (const node of joined) this.machines.set(node.name, node);
    }
  }

  private async launchController(
    run: typeof runController,
    defaults: SandboxOptions['defaults'] = SHORT_SOAK,
  ): Promise<void> {
    const token = await this.controlPlane.tokenFor('machine-config-controller');
    this.controller = new Component({
      name: 'the controller',
      history: this.history,
      link: () => this.network.link('controller', token),
      launch: (launch) => {
        const onSynced = (report: ControllerReport): void => {
          this.report = report;
          launch.onSynced();
        };
        return {
          ended: run({
            ...launch,
            ...{ defaults },
            onSynced,
            clock: this.clock,
            log: this.logs.controller,
            mayReach: isLoopback,
          }),
        };
      },
    });
    this.changed('start the controller');
    await this.startController();
  }

  private async reviveController(): Promise<void> {
    if (!this.signal.aborted) await this.controller?.start();
  }

  private changed(description: string): void {
    this.history.record({ type: 'change', description });
  }

  private async tearDown(): Promise<void> {
    this.stopping.abort(new UserError('the sandbox was stopped'));
    await Promise.allSettled([
      this.controller?.kill(),
      this.controlPlane.stop(),
      ...this.nodes.map((node) => node.stop()),
    ]);
    this.network.close();
    this.logs.close();
    await this.directory.release();
  }
}

export type AnySandbox = Sandbox<ClusterNode, Cluster>;

/** Starts a simulated cluster, and waits for it to settle. Throws NoControlPlaneError where none can be had. */
export function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  return Sandbox.start(modelledDriver(options), options);
}
