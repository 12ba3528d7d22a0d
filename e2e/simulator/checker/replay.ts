/** The cluster as the history shows it at one moment. The rules for pools are restated here on purpose. */
import { poolSelects } from '../../../shared/api/selector.js';
import type { EventOf, HistoryEvent, RecordedNode, RecordedPool } from '../history.js';

export type ObjectEvent = EventOf<'node' | 'pool'>;

/** Nodes and pools are watched apart, so only their versions give the order in which things happened. */
export function inStoredOrder(events: readonly HistoryEvent[]): ObjectEvent[] {
  return events
    .filter((event): event is ObjectEvent => event.type === 'node' || event.type === 'pool')
    .sort((a, b) => a.version - b.version);
}

export const isFailed = ({ state }: RecordedNode): boolean => state === 'Degraded' || state === 'Unreconcilable';
export const isDrainOpen = ({ desiredDrain, lastAppliedDrain }: RecordedNode): boolean =>
  desiredDrain.startsWith('drain-') || lastAppliedDrain.startsWith('drain-');
export const saysDone = ({ state, current, desired }: RecordedNode): boolean =>
  state === 'Done' && current !== '' && current === desired;

export class Replay {
  readonly nodes = new Map<string, RecordedNode>();
  readonly pools = new Map<string, RecordedPool>();
  private membership: Map<string, string | undefined> | undefined;

  static of(events: readonly HistoryEvent[]): Replay {
    const replay = new Replay();
    for (const event of inStoredOrder(events)) replay.advance(event);
    return replay;
  }

  advance(event: ObjectEvent): void {
    if (event.type === 'node') {
      if (event.facts) this.nodes.set(event.node, event.facts);
      else this.nodes.delete(event.node);
      this.membership?.set(event.node, event.facts && this.choosePool(event.facts));
      return;
    }
    const selectorOf = (facts: RecordedPool | undefined): string => JSON.stringify(facts?.nodeSelector);
    if (selectorOf(event.facts) !== selectorOf(this.pools.get(event.pool))) this.membership = undefined;
    if (event.facts) this.pools.set(event.pool, event.facts);
    else this.pools.delete(event.pool);
  }

  poolOf(node: string): string | undefined {
    this.membership ??= new Map([...this.nodes].map(([name, facts]) => [name, this.choosePool(facts)]));
    return this.membership.get(node);
  }

  members(pool: string): [string, RecordedNode][] {
    return [...this.nodes].filter(([name]) => this.poolOf(name) === pool);
  }

  /** How many of the pool's `size` nodes may be out of service at once. */
  budget(pool: string, size: number): number {
    const asked = String(this.pools.get(pool)?.maxUnavailable ?? 1);
    const amount = Number.parseInt(asked, 10) || 0;
    const nodes = Math.max(1, asked.endsWith('%') ? Math.floor((amount * size) / 100) : amount);
    const quorum = Math.floor(size / 2) + 1;
    return pool === 'master' && size >= 3 ? Math.min(nodes, size - quorum) : nodes;
  }

  private choosePool({ labels }: RecordedNode): string | undefined {
    if (labels['kubernetes.io/os'] === 'windows') return undefined;
    const selecting = [...this.pools]
      .filter(([, pool]) => poolSelects(pool.nodeSelector, labels))
      .map(([name]) => name);
    const custom = selecting.filter((name) => name !== 'master' && name !== 'worker');
    if (custom.length > 1) return undefined;
    return selecting.includes('master') ? 'master' : (custom[0] ?? selecting[0]);
  }
}
