import type { Node, Pod } from '../../shared/api/kubernetes.js';
import type { DrainBlock } from '../../shared/api/node-protocol.js';
import type { NodeObjects, NodeView } from '../../shared/pool/node.js';
import { earliest } from '../../shared/rollout/decide.js';
import { blockSince, DRAIN_FAILED_MS, DRAIN_SLOW_MS, graceEnds, podsToEvict } from '../../shared/rollout/drain.js';
import { answer, mayDrain } from '../../shared/rollout/gate.js';
import { podKey } from '../../shared/rollout/health.js';
import { confirmedPods, PodWatches } from '../cache/node-pods.js';
import { type Context, takeSnapshot, type WakeAt } from '../context.js';
import { allEnded } from '../requests.js';
import type { Evictor } from './evictor.js';

const OVERDUE_AFTER_MS = 30_000;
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

/** Empties the nodes that the gate has cordoned, and then tells their daemons to go ahead. */
export class Drainer {
  private readonly context: Context;
  private readonly evictor: Evictor;
  private readonly pods: PodWatches;
  private readonly rounds = new Map<string, Round>();

  constructor(context: Context, evictor: Evictor, requeue: (node: string) => void) {
    this.context = context;
    this.evictor = evictor;
    this.pods = new PodWatches(context, requeue);
  }

  async sync(name: string): Promise<WakeAt> {
    const node = this.context.nodes.object(name);
    if (node && this.mayDrain(name)) return this.drain(node);
    this.rounds.delete(name);
    this.evictor.forget(name);
    this.pods.forget(name);
    return this.announceBlock(name, Date.now());
  }

  private mayDrain(name: string): boolean {
    return mayDrain(takeSnapshot(this.context), name);
  }

  /** A round ends only on the server's word, since the watch on pods may lag behind the one on nodes. */
  private async podsLeft(node: Node): Promise<Pod[]> {
    const { name } = node.metadata;
    const inTheWay = (all: Pod[]): Pod[] => this.evictor.inTheWay(node, all);
    const { number = 0, uids } = this.rounds.get(name) ?? {};
    const ofRound = (all: Pod[]): Pod[] => all.filter(({ metadata }) => uids?.has(metadata.uid));
    const watched = inTheWay(ofRound(this.pods.on(name) ?? []));
    if (watched.length > 0) return watched;

    const confirmed = await confirmedPods(this.context.client, name);
    const present = inTheWay(confirmed.items);
    let left = ofRound(present);
    if (left.length === 0) {
      left = podsToEvict(present, number + 1);
      this.rounds.set(name, { number: number + 1, uids: new Set(left.map(({ metadata }) => metadata.uid)) });
    }
    if (left.length > 0) void this.pods.watch(name, confirmed);
    return left;
  }

  private async drain(node: Node): Promise<WakeAt> {
    const { nodes, writer } = this.context;
    const { name } = node.metadata;
    const asked = nodes.get(name);
    const stillOn = (latest: NodeView): boolean => latest.desired === asked?.desired && this.mayDrain(name);

    const left = await this.podsLeft(node);
    if (left.length === 0) {
      await writer.update(name, (latest) =>
        stillOn(latest) ? { spec: answer(nodes.objects(name) as NodeObjects) } : undefined,
      );
      this.rounds.delete(name);
      return undefined;
    }
    if (!this.mayDrain(name)) return undefined;

    const answers = await allEnded(left.map((pod) => this.evictor.evict(name, pod)));
    const refusals = answers.filter((answer) => answer !== undefined);
    const now = Date.now();
    const block = refusals[0]?.block ?? overdueBlock(left, now);
    await writer.update(name, (latest) =>
      stillOn(latest) ? { spec: { drainBlock: blockSince(block, latest.drainBlock, new Date()) } } : undefined,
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
