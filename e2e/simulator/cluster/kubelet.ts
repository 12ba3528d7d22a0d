import { timestamp } from '../../../shared/api/conditions.js';
import type { ConditionStatus, Node } from '../../../shared/api/kubernetes.js';
import { Nodes } from '../../../shared/api/resources.js';
import { unlessStatus } from '../../../shared/runtime/client.js';
import type { Clock } from '../../../shared/runtime/clock.js';
import { persist, type World } from '../harness/world.js';
import type { PodRunner } from './pod-runner.js';

export interface KubeletState {
  /** Unknown is what the node lifecycle controller writes for a kubelet that it no longer hears from. */
  ready: ConditionStatus;
  bootId: string;
  daemonSetPodsCrash: boolean;
  diskPressure?: boolean;
  /** For the Node's `nodeInfo`. */
  system: { osImage: string; kubeletVersion: string; machineID: string };
}

const READY_REASONS = { True: 'KubeletReady', False: 'KubeletNotReady', Unknown: 'NodeStatusUnknown' } as const;

export function nodeStatus(
  { ready, bootId, diskPressure, system }: KubeletState,
  clock: Clock,
): NonNullable<Node['status']> {
  const condition = {
    type: 'Ready',
    status: ready,
    reason: READY_REASONS[ready],
    lastTransitionTime: timestamp(new Date(clock.now())),
  };
  const nodeInfo = { bootID: bootId, operatingSystem: 'linux', ...system };
  const pressure = { ...condition, type: 'DiskPressure', status: 'True', reason: 'KubeletHasDiskPressure' } as const;
  return { conditions: diskPressure ? [condition, pressure] : [condition], nodeInfo };
}

/** Reports one node's state when it changes. It sends no heartbeats, since nothing here counts them. */
export class Kubelet {
  private readonly world: World;
  private readonly pods: PodRunner;
  private readonly name: string;
  posted: KubeletState;

  /** `registered` is the state that the Node was created with. */
  constructor(world: World, pods: PodRunner, name: string, registered: KubeletState) {
    this.world = world;
    this.pods = pods;
    this.name = name;
    this.posted = registered;
  }

  async report(state: KubeletState): Promise<void> {
    // A kubelet that nobody hears from cannot tell of its new boot.
    const { bootId, system } = state.ready === 'Unknown' ? this.posted : state;
    const summary = (of: KubeletState): string => `${of.ready} ${of.bootId} ${Boolean(of.diskPressure)}`;
    if (summary({ ...state, bootId }) !== summary(this.posted)) await this.post({ ...state, bootId, system });
    const podsReady = state.ready === 'True';
    const daemonSetPodsReady = podsReady && !state.daemonSetPodsCrash;
    await this.pods.setHosting(this.name, { reachable: state.ready !== 'Unknown', podsReady, daemonSetPodsReady });
  }

  stopPods(): Promise<void> {
    return this.pods.setHosting(this.name, { reachable: false, podsReady: false, daemonSetPodsReady: false });
  }

  private async post(state: KubeletState): Promise<void> {
    const { admin, clock } = this.world;
    const post = (): Promise<Node> =>
      admin.patch(Nodes, this.name, { status: nodeStatus(state, clock) }, { subresource: 'status' });
    await unlessStatus(persist(this.world, post), 404);
    this.posted = state;
  }
}
