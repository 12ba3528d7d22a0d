import type { Node, Pod } from '../../shared/api/kubernetes.js';
import { type DrainBlock, drainBlockOf } from '../../shared/api/node-protocol.js';
import { annotationOf } from '../../shared/api/node-state.js';
import { quorumBlocker } from '../../shared/rollout/budget.js';
import { earliest } from '../../shared/rollout/decide.js';
import {
  DRAIN_FAILED_MS,
  DRAIN_SLOW_MS,
  graceEnds,
  isCordonedByDrain,
  openRequest,
  podsInTheWay,
} from '../../shared/rollout/drain.js';
import type { NodeChange } from '../../shared/rollout/node-change.js';
import { timestamp } from '../../shared/status/conditions.js';
import { DISAGREEMENT_RETRY_MS, podKey } from '../cache/pod-index.js';
import type { Context, WakeAt } from '../context.js';
import { allEnded } from '../requests.js';
import { Evictor } from './evictor.js';

const OVERDUE_AFTER_MS = 30_000;
const BLOCK_EVENTS = { DrainBlocked: 0, DrainThresholdExceeded: DRAIN_SLOW_MS, DrainFailed: DRAIN_FAILED_MS };

/** What a node needs when no drain is under way. */
function outsideDrain(node: Node): NodeChange | undefined {
  const request = openRequest(node);
  if (request === 'drain') return undefined;
  if (request === 'uncordon') {
    const annotations = {
      lastAppliedDrain: annotationOf(node, 'desiredDrain'),
      cordonedBy: null,
      drainBlockedBy: null,
    };
    return { annotations, unschedulable: isCordonedByDrain(node) ? false : undefined };
  }
  // Someone has lifted our cordon, so any later one is theirs.
  const lifted = annotationOf(node, 'cordonedBy') === 'controller' && !node.spec?.unschedulable;
  return { annotations: { cordonedBy: lifted ? 'admin' : undefined, drainBlockedBy: null } };
}

function blockedBy(block: DrainBlock | undefined, node: Node): NodeChange {
  const since = drainBlockOf(node)?.since ?? timestamp(new Date());
  return { annotations: { drainBlockedBy: block ? JSON.stringify({ ...block, since }) : null } };
}

function overdueBlock(pods: Pod[], now: number): DrainBlock | undefined {
  const pod = pods.find((each) => (graceEnds(each) ?? now) + OVERDUE_AFTER_MS <= now);
  const message = pod && `pod ${podKey(pod)} was evicted but has not ended; check its finalizers and the kubelet`;
  return message ? { version: 1, pod: podKey(pod), message } : undefined;
}

/** Carries out the daemons' requests to drain and uncordon. All that it must remember is on the Node. */
export class Drainer {
  readonly evictor: Evictor;
  private readonly context: Context;
  /** Nodes that upstream's controller had cordoned, but not finished draining, when this one took over. */
  private readonly inherited: Set<string>;

  constructor(context: Context) {
    this.context = context;
    this.evictor = new Evictor(context);
    const takingOver = context.caches.pools.list().every((pool) => !pool.status?.observedSources);
    const midDrain = context.nodes.all().filter((node) => node.cordoned && node.drain && node.current !== node.desired);
    this.inherited = new Set(takingOver ? midDrain.map(({ name }) => name) : []);
  }

  async sync(name: string): Promise<WakeAt> {
    const { caches, writer } = this.context;
    await writer.update(name, (node) => this.cordon(node));
    this.inherited.delete(name);
    const node = caches.nodes.get(name);
    if (node && openRequest(node) === 'drain') {
      return node.spec?.unschedulable ? this.drain(node) : this.announceBlock(name, Date.now());
    }
    this.evictor.forget(name);
    await writer.update(name, outsideDrain);
    return undefined;
  }

  private cordon(node: Node): NodeChange | undefined {
    const inherited = this.inherited.has(node.metadata.name) && !annotationOf(node, 'cordonedBy');
    if (openRequest(node) !== 'drain') return inherited ? { annotations: { cordonedBy: 'controller' } } : undefined;
    const master = quorumBlocker(node.metadata.name, this.context.nodes.members('master'));
    if (master) {
      const message = `quorum allows no other master out while ${master} is`;
      return blockedBy({ version: 1, master, message }, node);
    }
    const ours = inherited || !node.spec?.unschedulable || isCordonedByDrain(node);
    // If this drain is called off, the daemon asks for the very uncordon that was answered last, and must be heard.
    const lastAppliedDrain = annotationOf(node, 'lastAppliedDrain').startsWith('uncordon-') ? null : undefined;
    return { unschedulable: true, annotations: { cordonedBy: ours ? 'controller' : 'admin', lastAppliedDrain } };
  }

  private async drain(node: Node): Promise<WakeAt> {
    const { pods, writer } = this.context;
    const { name } = node.metadata;
    const request = annotationOf(node, 'desiredDrain');
    const stillAsked = (latest: Node): boolean =>
      openRequest(latest) === 'drain' && annotationOf(latest, 'desiredDrain') === request;

    const cached = podsInTheWay(node, pods.on(name), new Date());
    const left = cached.length > 0 ? cached : podsInTheWay(node, await pods.confirmedOn(name), new Date());
    if (left.length === 0) {
      const annotations = { lastAppliedDrain: request, drainBlockedBy: null };
      await writer.update(name, (latest) =>
        stillAsked(latest) && latest.spec?.unschedulable ? { annotations } : undefined,
      );
      return undefined;
    }

    const answers = await allEnded(left.map((pod) => this.evictor.evict(name, pod)));
    const refusals = answers.filter((answer) => answer !== undefined);
    const now = Date.now();
    const block = refusals[0]?.block ?? overdueBlock(left, now);
    await writer.update(name, (latest) => (stillAsked(latest) ? blockedBy(block, latest) : undefined));
    const graceTimes = left.flatMap((pod) => graceEnds(pod) ?? []).flatMap((ends) => [ends, ends + OVERDUE_AFTER_MS]);
    return earliest(
      ...refusals.map(({ retryAt }) => retryAt),
      ...graceTimes.filter((time) => time > now),
      cached.length === 0 ? now + DISAGREEMENT_RETRY_MS : undefined,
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
