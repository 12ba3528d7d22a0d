import type { HistoryEvent, RecordedNode, RecordedPool } from '../../history.js';

export const role = (...names) => Object.fromEntries(names.map((name) => [`node-role.kubernetes.io/${name}`, '']));

const IDLE: RecordedNode = {
  labels: role('worker'),
  current: 'a',
  desired: 'a',
  state: 'Done',
  reason: '',
  ready: true,
  cordoned: false,
  cordonedBy: '',
  desiredDrain: '',
  lastAppliedDrain: '',
  drainBlocked: false,
  granted: false,
  restartOnly: false,
  repairRequested: false,
  awaitingHealth: false,
  singleReplica: false,
};

/** Writes a history by hand. Nodes n0, n1, ... start Done on config `a`, in a pool whose target is `b`. */
export class Story {
  readonly events: HistoryEvent[] = [];
  version = 0;
  private at = 0;
  private readonly nodes = new Map<string, RecordedNode>();
  private readonly pools = new Map<string, RecordedPool>();
  private readonly poolName: string;

  constructor({ size = 4, pool = 'worker', others = [], ...settings } = {}) {
    this.poolName = pool;
    this.pool({ target: 'a', sources: { '00': undefined } }).pool({
      target: 'b',
      sources: { '00': undefined, '50': 'worker' },
      ...settings,
    });
    for (const name of others) this.pool({ target: `${name}-b`, sources: { '00': undefined, '50': 'worker' } }, name);
    for (let index = 0; index < size; index++) this.node(`n${index}`, { labels: role(pool) });
  }

  pool(change: Partial<RecordedPool>, pool = this.poolName) {
    const fresh = { nodeSelector: { matchLabels: role(pool) }, generation: 1, status: { observedGeneration: 1 } };
    const facts = { ...(this.pools.get(pool) ?? fresh), ...change };
    this.pools.set(pool, facts);
    return this.add({ type: 'pool', pool, version: ++this.version, facts });
  }

  node(node: string, change: Partial<RecordedNode>) {
    const facts = { ...(this.nodes.get(node) ?? IDLE), ...change };
    this.nodes.set(node, facts);
    return this.add({ type: 'node', node, version: ++this.version, facts });
  }

  remove(node: string) {
    this.nodes.delete(node);
    return this.add({ type: 'node', node, version: ++this.version });
  }

  /** As an administrator. */
  edit(node: string, change: Partial<RecordedNode>) {
    return this.node(node, change).add({ type: 'edit', node, version: this.version });
  }

  target(...nodes: string[]) {
    for (const node of nodes) this.node(node, { desired: 'b' });
    return this;
  }

  ask(node: string) {
    return this.node(node, { state: 'Working', desiredDrain: 'drain-b' });
  }

  cordon(node: string) {
    return this.node(node, { cordoned: true, cordonedBy: this.nodes.get(node).cordoned ? 'admin' : 'controller' });
  }

  drain(...nodes: string[]) {
    for (const node of nodes) this.ask(node).cordon(node).node(node, { lastAppliedDrain: 'drain-b' });
    return this;
  }

  finish(node: string, { cordoned = false } = {}) {
    return this.node(node, { desiredDrain: 'uncordon-b' })
      .node(node, { lastAppliedDrain: 'uncordon-b', cordoned, cordonedBy: '' })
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
