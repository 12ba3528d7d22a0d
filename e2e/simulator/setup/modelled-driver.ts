/** The driver of modelled nodes, on a real control plane on loopback. */

import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createMachine } from '../../../daemon/model/machine.js';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { ControllerConfigAnnotation } from '../../../shared/api/names.js';
import { Nodes } from '../../../shared/api/resources.js';
import { UserError } from '../../../shared/errors.js';
import { keepBudgetStatus } from '../cluster/budgets.js';
import { keepDaemonSetPods } from '../cluster/daemon-sets.js';
import { finishJobs } from '../cluster/jobs.js';
import { nodeStatus } from '../cluster/kubelet.js';
import { PodRunner } from '../cluster/pod-runner.js';
import { type ControlPlane, type ControlPlaneOptions, startControlPlane } from '../control-plane/control-plane.js';
import type { NodeDriver, Site } from '../driver.js';
import { Timers } from '../harness/clock.js';
import { portableMetadata } from '../harness/store.js';
import { persist, type World } from '../harness/world.js';
import { kubeletState, type NodeParts, SimulatedNode } from '../node.js';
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

/** A saved Node keeps its own words until it boots another image. OpenShift 4.Y has Kubernetes 1.(Y+13). */
function systemOf({ observer }: World, { node, config, os = 'coreos' }: PlannedMachine): NodeParts['system'] {
  const saved: { bootID?: string; osImage?: string; kubeletVersion?: string } = node.status?.nodeInfo ?? {};
  const machineID = randomUUID().replaceAll('-', '');
  let first: string | undefined;
  return (image) => {
    first ??= image;
    const source = [config, ...observer.archive.values()].find((each) => each?.spec?.osImageURL === image);
    const release = source?.metadata.annotations?.[ControllerConfigAnnotation.releaseVersion] ?? '';
    const minor = os === 'coreos' && /^4\.(\d+)\./.exec(release)?.[1];
    const { osImage, kubeletVersion } = image === first ? saved : {};
    return {
      machineID,
      osImage: osImage ?? (os === 'coreos' ? `Modelled CoreOS ${release}`.trim() : 'Modelled Debian GNU/Linux 12'),
      kubeletVersion: kubeletVersion ?? `v1.${minor ? Number(minor) + 13 : 34}.0`,
    };
  };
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
  const system = systemOf(world, planned);
  const notReady = (findCondition(node, 'Ready')?.status ?? 'True') !== 'True';
  // Nothing connects to it. It is there for `host.values`.
  const address = `10.${createHash('sha256').update(name).digest().subarray(0, 3).join('.')}`;
  const addresses = node.status?.addresses ?? [{ type: 'InternalIP', address }];
  let token = '';
  const register: NodeParts['register'] = async ({ metadata, spec }, state) => {
    const registered = await persist(world, () =>
      world.admin.create(Nodes, {
        metadata: portableMetadata(metadata),
        // Nothing here would take off the taints that mirror a saved node's conditions.
        spec: {
          unschedulable: spec?.unschedulable,
          taints: spec?.taints?.filter(({ key }) => !key.startsWith('node.kubernetes.io/')),
        },
        status: { ...nodeStatus(state, world.clock), addresses },
      }),
    );
    token = await persist(world, () => plane.tokenFor('machine-config-daemon', registered));
  };
  await register(node, kubeletState({ machine, system }, notReady));
  const daemonLog = site.logs.daemons.child({ node: name });
  simulated = new SimulatedNode(world, {
    name,
    machine,
    timers,
    system,
    pods,
    link: () => network.link('daemons', token),
    register,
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
      finishJobs(world);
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
