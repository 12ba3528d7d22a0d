import type { HistoryEvent, RecordedNode, RecordedPool } from '../../history.js';

const IDLE: RecordedNode = {
  labels: { worker: '' },
  current: 'a',
  desired: 'a',
  state: 'Done',
  reason: '',
  ready: true,
  cordoned: false,
  desiredDrain: '',
  lastAppliedDrain: '',
  drainBlocked: false,
  repairGranted: false,
  awaitingHealth: false,
  singleReplica: false,
};

/** Writes a history by hand: one pool, with nodes n0, n1, ... that start Done on config `a`. */
export class Story {
  readonly events: HistoryEvent[] = [];
  version = 0;
  private at = 0;
  private readonly nodes = new Map<string, RecordedNode>();
  private poolFacts: RecordedPool;
  private readonly poolName: string;

  constructor({ size = 4, pool = 'worker', maxUnavailable = 1 as number | string } = {}) {
    this.poolName = pool;
    this.poolFacts = {
      nodeSelector: { matchLabels: { [pool]: '' } },
      maxUnavailable,
      paused: false,
      generation: 1,
      target: 'b',
      status: { observedGeneration: 1 },
    };
    this.pool({});
    for (let index = 0; index < size; index++) this.node(`n${index}`, { labels: { [pool]: '' } });
  }

  pool(change: Partial<RecordedPool>) {
    this.poolFacts = { ...this.poolFacts, ...change };
    return this.add({ type: 'pool', pool: this.poolName, version: ++this.version, facts: this.poolFacts });
  }

  node(node: string, change: Partial<RecordedNode>) {
    const facts = { ...(this.nodes.get(node) ?? IDLE), ...change };
    this.nodes.set(node, facts);
    return this.add({ type: 'node', node, version: ++this.version, facts });
  }

  target(...nodes: string[]) {
    for (const node of nodes) this.node(node, { desired: 'b' });
    return this;
  }

  drain(node: string) {
    return this.node(node, { state: 'Working', desiredDrain: 'drain-b' })
      .node(node, { cordoned: true })
      .node(node, { lastAppliedDrain: 'drain-b' });
  }

  finish(node: string, { cordoned = false } = {}) {
    return this.node(node, { desiredDrain: 'uncordon-b' })
      .node(node, { lastAppliedDrain: 'uncordon-b', cordoned })
      .node(node, { state: 'Done', current: 'b' });
  }

  reboot(node: string, { by = 'daemon', pods = [] } = {}) {
    return this.add({ type: 'reboot', node, by, pods, cordoned: this.nodes.get(node).cordoned });
  }

  wait(milliseconds: number) {
    this.at += milliseconds;
    return this;
  }

  private add(happening) {
    this.events.push({ at: ++this.at, ...happening });
    return this;
  }
}

export const messages = (violations) => violations.map(({ message }) => message);
