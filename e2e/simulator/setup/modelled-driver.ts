/** The driver of modelled nodes, on a real control plane on loopback. */

import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { Nodes } from '../../../shared/api/resources.js';
import { UserError } from '../../../shared/errors.js';
import { keepBudgetStatus } from '../cluster/budgets.js';
import { keepDaemonSetPods } from '../cluster/daemon-sets.js';
import { nodeStatus } from '../cluster/kubelet.js';
import { PodRunner } from '../cluster/pod-runner.js';
import { type ControlPlane, type ControlPlaneOptions, startControlPlane } from '../control-plane/control-plane.js';
import type { NodeDriver, Site } from '../driver.js';
import { Timers } from '../harness/clock.js';
import { portableMetadata } from '../harness/store.js';
import { persist } from '../harness/world.js';
import { createMachine } from '../machine/machine.js';
import { kubeletState, SimulatedNode } from '../node.js';
import { MODELLED_SYSTEMS, type PlannedMachine } from './blueprint.js';

const LARGE_CLUSTER = 50;
/** Each real node has a processor for its check of the disk, once a minute. Here one thread makes them all. */
const DISK_CHECKS_A_MINUTE = 100;

export interface ModelledOptions extends Pick<ControlPlaneOptions, 'requestsInFlight'> {
  /** How long a boot takes. */
  bootMs?: number;
  driftIntervalMs?: number;
  /** False leaves kube-controller-manager out, and with it garbage collection, Deployments and ReplicaSets. */
  controllerManager?: boolean;
}

/** Builds a machine and registers its Node. Its daemon gets a token that is bound to that Node, as its pod's would be. */
async function provision(
  site: Site,
  pods: PodRunner,
  { bootMs = 0, driftIntervalMs }: ModelledOptions,
  planned: PlannedMachine,
): Promise<SimulatedNode> {
  const { world, plane, network } = site;
  const { node, config, os, osTool, failure } = planned;
  const { name } = node.metadata;
  const root = join(site.workdir, 'nodes', name);
  // A node of this name may have been removed earlier in the run.
  rmSync(root, { recursive: true, force: true });
  mkdirSync(root, { recursive: true });
  let simulated: SimulatedNode | undefined;
  const timers = new Timers(world.clock);
  const machine = await createMachine({
    root,
    clock: timers,
    config,
    os: os === 'debian' ? os : 'coreos',
    osTool,
    onPanic: () => simulated?.panicked(),
    onReboot: (by) => simulated?.reboot(by),
    onServiceAction: (action, unit) => world.history.record({ type: 'service', node: name, action, unit }),
  });
  const notReady = (findCondition(node, 'Ready')?.status ?? 'True') !== 'True';
  const registered = await persist(world, () =>
    world.admin.create(Nodes, {
      metadata: portableMetadata(node.metadata),
      // Nothing here would take off the taints that mirror a saved node's conditions.
      spec: {
        unschedulable: node.spec?.unschedulable,
        taints: node.spec?.taints?.filter(({ key }) => !key.startsWith('node.kubernetes.io/')),
      },
      status: nodeStatus(kubeletState(machine, notReady), world.clock),
    }),
  );
  const token = await persist(world, () => plane.tokenFor('machine-config-daemon', registered));
  const daemonLog = site.logs.daemons.child({ node: name });
  simulated = new SimulatedNode(world, {
    name,
    machine,
    timers,
    pods,
    link: () => network.link('daemons', token),
    daemonLog,
    bootMs,
    driftIntervalMs,
    notReady,
    failure,
  });
  return simulated;
}

export function modelledDriver(options: ModelledOptions): NodeDriver<SimulatedNode, ControlPlane> {
  let pods: PodRunner;
  let { driftIntervalMs } = options;
  return {
    startCluster({ blueprint: { machines }, ...request }) {
      const unmodelled = machines.find(({ os }) => os && !MODELLED_SYSTEMS.includes(os))?.os;
      if (unmodelled) throw new UserError(`there is no model of a node that runs ${unmodelled}`, 'Run it with --vm.');
      driftIntervalMs ??= 60_000 * Math.max(1, machines.length / DISK_CHECKS_A_MINUTE);
      const { controllerManager, requestsInFlight } = options;
      return startControlPlane({
        ...request,
        controllerManager,
        requestsInFlight,
        large: machines.length >= LARGE_CLUSTER,
      });
    },
    prepare({ world, plane }) {
      pods = new PodRunner(world);
      keepDaemonSetPods(world);
      if (!plane.hasControllerManager) keepBudgetStatus(world);
    },
    async join(site, machines) {
      const nodes: SimulatedNode[] = [];
      // One by one: a rollout takes the oldest node first, and that must be the same one in every run.
      for (const planned of machines) nodes.push(await provision(site, pods, { ...options, driftIntervalMs }, planned));
      return nodes;
    },
  };
}
