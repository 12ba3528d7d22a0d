import type { Node, Pod } from '../../shared/api/kubernetes.js';
import { GRANT_TAINT } from '../../shared/api/names.js';
import { type DrainBlock, drainBlockOf } from '../../shared/api/node-protocol.js';
import { annotationOf } from '../../shared/api/node-state.js';
import { earliest } from '../../shared/rollout/decide.js';
import {
  blockAnnotation,
  DRAIN_FAILED_MS,
  DRAIN_SLOW_MS,
  drainedChange,
  graceEnds,
  outsideDrain,
  podsToEvict,
} from '../../shared/rollout/drain.js';
import { mayDrain } from '../../shared/rollout/gate.js';
import { confirmedPods, PodWatches, podKey } from '../cache/node-pods.js';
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
  return message ? { version: 1, pod: podKey(pod), message } : undefined;
}

/** Empties the nodes that the gate has cordoned, and returns them to service when their daemons ask. */
export class Drainer {
  private readonly context: Context;
  private readonly evictor: Evictor;
  private readonly pods: PodWatches;
  private readonly rounds = new Map<string, Round>();
  /** Nodes that upstream's controller had cordoned for a drain when this one took over. */
  private readonly inherited: Set<string>;

  constructor(context: Context, evictor: Evictor, requeue: (node: string) => void) {
    this.context = context;
    this.evictor = evictor;
    this.pods = new PodWatches(context, requeue);
    const takingOver = context.caches.pools.list().every((pool) => !pool.status?.observedSources);
    const midDrain = context.nodes.all().filter((node) => node.cordoned && node.drain && node.current !== node.desired);
    this.inherited = new Set(takingOver ? midDrain.map(({ name }) => name) : []);
  }

  /** Upstream leaves no mark on its cordons. They get ours before the gate runs, which would take them for an admin's. */
  async adoptCordons(names = [...this.inherited]): Promise<void> {
    for (const name of names.filter((each) => this.inherited.has(each))) {
      await this.context.writer.update(name, (node) => ({
        annotations: { cordonedBy: annotationOf(node, 'cordonedBy') || 'controller' },
        taints: { [GRANT_TAINT]: true },
      }));
      this.inherited.delete(name);
    }
  }

  async sync(name: string): Promise<WakeAt> {
    const { nodes, writer } = this.context;
    await this.adoptCordons([name]);
    const node = nodes.object(name);
    if (node && nodes.get(name)?.asks === 'drain' && this.mayDrain(name)) return this.drain(node);
    this.rounds.delete(name);
    this.evictor.forget(name);
    this.pods.forget(name);
    await writer.update(name, outsideDrain);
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
    if (left.length > 0) this.pods.watch(name, confirmed);
    return left;
  }

  private async drain(node: Node): Promise<WakeAt> {
    const { writer } = this.context;
    const { name } = node.metadata;
    const request = annotationOf(node, 'desiredDrain');
    const stillOn = (latest: Node): boolean => annotationOf(latest, 'desiredDrain') === request && this.mayDrain(name);

    const left = await this.podsLeft(node);
    if (left.length === 0) {
      await writer.update(name, (latest) => (stillOn(latest) ? drainedChange(latest) : undefined));
      this.rounds.delete(name);
      return undefined;
    }
    if (!this.mayDrain(name)) return undefined;

    const answers = await allEnded(left.map((pod) => this.evictor.evict(name, pod)));
    const refusals = answers.filter((answer) => answer !== undefined);
    const now = Date.now();
    const block = refusals[0]?.block ?? overdueBlock(left, now);
    await writer.update(name, (latest) => {
      const drainBlockedBy = blockAnnotation(block, drainBlockOf(latest), new Date());
      return stillOn(latest) ? { annotations: { drainBlockedBy } } : undefined;
    });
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
    const block = node && drainBlockOf(node);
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
