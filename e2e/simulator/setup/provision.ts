import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { Nodes } from '../../../shared/api/resources.js';
import type { Logger } from '../../../shared/runtime/log.js';
import { nodeStatus } from '../cluster/kubelet.js';
import type { PodRunner } from '../cluster/pod-runner.js';
import type { ControlPlane } from '../control-plane/control-plane.js';
import { portableMetadata } from '../harness/store.js';
import { persist, type World } from '../harness/world.js';
import { createMachine } from '../machine/machine.js';
import type { Network } from '../network.js';
import { kubeletState, SimulatedNode } from '../node.js';
import type { PlannedMachine } from './blueprint.js';

export interface Site {
  world: World;
  plane: ControlPlane;
  network: Network;
  pods: PodRunner;
  workdir: string;
  daemonLog: Logger;
  bootMs: number;
  driftIntervalMs?: number;
}

/** Builds a machine and registers its Node. Its daemon gets a token that is bound to that Node, as its pod's would be. */
export async function provision(site: Site, { node, config, osTool, failure }: PlannedMachine): Promise<SimulatedNode> {
  const { world, plane, network, pods, bootMs, driftIntervalMs } = site;
  const { name } = node.metadata;
  const root = join(site.workdir, 'nodes', name);
  // A node of this name may have been removed earlier in the run.
  rmSync(root, { recursive: true, force: true });
  mkdirSync(root, { recursive: true });
  let simulated: SimulatedNode | undefined;
  const machine = await createMachine({
    root,
    config,
    osTool,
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
      status: nodeStatus(kubeletState(machine, notReady)),
    }),
  );
  const token = await persist(world, () => plane.tokenFor('machine-config-daemon', registered));
  const daemonLog = site.daemonLog.child({ node: name });
  simulated = new SimulatedNode(world, {
    name,
    machine,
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
