import { someOf, timestamp } from '../../shared/api/conditions.js';
import type { Node, Pod } from '../../shared/api/kubernetes.js';
import type { MachineConfigNodeSpec } from '../../shared/api/machine-config-node.js';
import type { DrainBlock, HookRound, Wait } from '../../shared/api/node-protocol.js';
import type { NodeObjects, NodeView } from '../../shared/pool/node.js';
import { waitForDeletedPool } from '../../shared/rollout/cross-pool.js';
import { earliest } from '../../shared/rollout/decide.js';
import { blockSince, DRAIN_FAILED_MS, DRAIN_SLOW_MS, graceEnds, podsToEvict } from '../../shared/rollout/drain.js';
import { answer, mayDrain } from '../../shared/rollout/gate.js';
import { podKey } from '../../shared/rollout/health.js';
import { confirmedPods, PodWatches } from '../cache/node-pods.js';
import { type Context, poolOf, takeSnapshot, timeOf, type WakeAt } from '../context.js';
import { allEnded } from '../requests.js';
import type { Evictor } from './evictor.js';
import { Hooks } from './hooks.js';
import { DETACH_TIMEOUT_MS, volumesToDetach } from './volumes.js';

const OVERDUE_AFTER_MS = 30_000;
const DELETED_POOL_POLL_MS = 1000;
const BLOCK_EVENTS = { DrainBlocked: 0, DrainThresholdExceeded: DRAIN_SLOW_MS, DrainFailed: DRAIN_FAILED_MS };

/** The pods that a drain is waiting for. A restart forgets them, and so is like running `kubectl drain` again. */
interface Round {
  number: number;
  uids: Set<string | undefined>;
}

function overdueBlock(pods: Pod[], now: number): DrainBlock | undefined {
  const pod = pods.find((each) => (graceEnds(each) ?? now) + OVERDUE_AFTER_MS <= now);
  const message = pod && `pod ${podKey(pod)} was evicted but has not ended; check its finalizers and the kubelet`;
  return message ? { pod: podKey(pod), message } : undefined;
}

function waitSince(wait: Omit<Wait, 'since'>, earlier: Wait | undefined): Wait {
  return { ...wait, since: earlier?.reason === wait.reason ? earlier.since : timestamp(new Date()) };
}

/**
 * Takes each node that the gate has cordoned through its hooks, its evictions and the wait for its volumes, and then
 * tells its daemon to go ahead. When the node has returned, it runs the other hooks.
 */
export class Drainer {
  private readonly context: Context;
  private readonly evictor: Evictor;
  private readonly pods: PodWatches;
  private readonly hooks: Hooks;
  private readonly rounds = new Map<string, Round>();

  constructor(context: Context, evictor: Evictor, requeue: (node: string) => void) {
    this.context = context;
    this.evictor = evictor;
    this.pods = new PodWatches(context, requeue);
    this.hooks = new Hooks(context, requeue);
  }

  async sync(name: string): Promise<WakeAt> {
    const node = this.context.nodes.object(name);
    if (node && this.mayDrain(name)) return this.drain(node);
    this.rounds.delete(name);
    this.evictor.forget(name);
    this.pods.forget(name);
    const { foreign, desired = '' } = this.context.nodes.get(name) ?? {};
    // The hooks that the node is owed may come back with its pool.
    if (this.specOf(name)?.hooks && waitForDeletedPool(takeSnapshot(this.context), desired, timeOf(this.context)))
      return Date.now() + DELETED_POOL_POLL_MS;
    if (node && !foreign) await this.afterReturn(name);
    return this.announceBlock(name, Date.now());
  }

  private specOf(name: string): MachineConfigNodeSpec | undefined {
    return this.context.caches.machineConfigNodes.get(name)?.spec;
  }

  /** Runs the hooks that are due, and stores what the node waits for. True once they have all succeeded. */
  private async passHooks(name: string, round: HookRound): Promise<boolean> {
    const { writer, nodes, events } = this.context;
    const hooks = poolOf(this.context, name)?.spec.rollout?.hooks?.[round.stage];
    const hold = await this.hooks.run(hooks, { ...round, node: name });
    if (!hold) return true;
    await writer.update(name, ({ wait }) => ({ spec: { wait: waitSince(hold, wait) } }));
    const [node, since] = [nodes.object(name), nodes.get(name)?.wait?.since ?? ''];
    if (node && hold.reason === 'HookFailed') events.once(node, 'Warning', hold.reason, hold.message, since);
    return false;
  }

  /** The round is stored before its first Job is made, so that another leader runs none twice and forgets none. */
  private async beforeDrain(name: string): Promise<boolean> {
    const { beforeDrain = [], afterReturn = [] } = poolOf(this.context, name)?.spec.rollout?.hooks ?? {};
    // No workload has run on a new node, and in a new cluster a Job would have nowhere to run.
    if (beforeDrain.length + afterReturn.length === 0 || this.context.nodes.get(name)?.unconfigured) return true;
    const fresh: HookRound = { id: new Date().toISOString(), stage: 'beforeDrain' };
    await this.context.writer.update(name, () =>
      this.mayDrain(name) && this.specOf(name)?.hooks?.stage !== 'beforeDrain' ? { spec: { hooks: fresh } } : undefined,
    );
    const round = this.specOf(name)?.hooks;
    return round?.stage === 'beforeDrain' && this.passHooks(name, round);
  }

  /** These also follow a drain that was called off, since they may undo what the first hooks did. */
  private async afterReturn(name: string): Promise<void> {
    const { hooks: round, wait } = this.specOf(name) ?? {};
    const isDue = round?.stage === 'afterReturn';
    if (isDue ? await this.passHooks(name, round) : wait)
      await this.context.writer.update(name, () => ({ spec: { wait: null, hooks: isDue ? null : undefined } }));
  }

  /** What a reboot still waits for. A kubelet that is down unmounts nothing, so its node does not wait. */
  private async volumeWait(node: Node, staying: Pod[]): Promise<Wait | undefined> {
    const { client, nodes, events } = this.context;
    const view = nodes.get(node.metadata.name);
    const volumes = view?.asks === 'Reboot' && !view.down ? await volumesToDetach(client, node, staying) : [];
    if (volumes.length === 0) return undefined;
    const message = `waiting for volumes to detach: ${someOf(volumes)}`;
    const wait = waitSince({ reason: 'WaitingForVolumes', message }, view?.wait);
    if (Date.now() < Date.parse(wait.since) + DETACH_TIMEOUT_MS) return wait;
    const given = `The node reboots with volumes that have not detached since ${wait.since}: ${someOf(volumes)}`;
    events.once(node, 'Warning', 'VolumesStillAttached', given, wait.since);
    return undefined;
  }

  private mayDrain(name: string): boolean {
    return mayDrain(takeSnapshot(this.context), name, timeOf(this.context));
  }

  /** A round ends only on the server's word, since the watch on pods may lag behind the one on nodes. */
  private async podsLeft(node: Node): Promise<{ left: Pod[]; all?: Pod[] }> {
    const { name } = node.metadata;
    const inTheWay = (all: Pod[]): Pod[] => this.evictor.inTheWay(node, all);
    const { number = 0, uids } = this.rounds.get(name) ?? {};
    const ofRound = (all: Pod[]): Pod[] => all.filter(({ metadata }) => uids?.has(metadata.uid));
    const watched = inTheWay(ofRound(this.pods.on(name) ?? []));
    if (watched.length > 0) return { left: watched };

    const confirmed = await confirmedPods(this.context.client, name);
    const present = inTheWay(confirmed.items);
    let left = ofRound(present);
    if (left.length === 0) {
      left = podsToEvict(present, number + 1);
      const uids = new Set(left.map(({ metadata }) => metadata.uid));
      if (left.length > 0 || number === 0) this.rounds.set(name, { number: number + 1, uids });
    }
    if (left.length > 0) void this.pods.watch(name, confirmed);
    return { left, all: confirmed.items };
  }

  private async drain(node: Node): Promise<WakeAt> {
    const { nodes, writer } = this.context;
    const { name } = node.metadata;
    const asked = nodes.get(name);
    const stillOn = (latest: NodeView): boolean => latest.desired === asked?.desired && this.mayDrain(name);

    if (!(await this.beforeDrain(name))) return undefined;
    const { left, all = [] } = await this.podsLeft(node);
    if (left.length === 0) {
      const wait = await this.volumeWait(node, all);
      await writer.update(name, (latest) => {
        if (!stillOn(latest)) return undefined;
        return {
          spec: wait ? { wait, drainBlock: null } : { ...answer(nodes.objects(name) as NodeObjects), wait: null },
        };
      });
      if (wait) return Date.parse(wait.since) + DETACH_TIMEOUT_MS;
      this.rounds.delete(name);
      return undefined;
    }
    if (!this.mayDrain(name)) return undefined;

    const answers = await allEnded(left.map((pod) => this.evictor.evict(name, pod)));
    const refusals = answers.filter((answer) => answer !== undefined);
    const now = Date.now();
    const block = refusals[0]?.block ?? overdueBlock(left, now);
    await writer.update(name, (latest) =>
      stillOn(latest)
        ? { spec: { wait: null, drainBlock: blockSince(block, latest.drainBlock, new Date()) } }
        : undefined,
    );
    const graceTimes = left.flatMap((pod) => graceEnds(pod) ?? []).flatMap((ends) => [ends, ends + OVERDUE_AFTER_MS]);
    return earliest(
      ...refusals.map(({ retryAt }) => retryAt),
      ...graceTimes.filter((time) => time > now),
      this.announceBlock(name, now),
    );
  }

  /** Returns when the next Event about this block is due. */
  private announceBlock(name: string, now: number): WakeAt {
    const node = this.context.caches.nodes.get(name);
    const block = this.context.nodes.get(name)?.drainBlock;
    if (!node || !block?.since) return undefined;
    for (const [reason, after] of Object.entries(BLOCK_EVENTS)) {
      const due = Date.parse(block.since) + after;
      if (due > now) return due;
      const message = `The drain has been blocked since ${block.since}: ${block.message}`;
      this.context.events.once(node, 'Warning', reason, message, block.since);
    }
    return undefined;
  }
}
