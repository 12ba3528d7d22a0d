import { isDeepStrictEqual } from 'node:util';
import type { Node } from '../../shared/api/kubernetes.js';
import { owedPoolLabels, poolOfNode } from '../../shared/rollout/membership.js';
import { factsOf, type NodeFacts } from '../../shared/rollout/node-facts.js';
import type { Caches } from './caches.js';

export interface NodeEntry {
  facts: NodeFacts;
  pool?: string;
  conflict?: string[];
  overruled?: string;
}

/** The pools whose status tells of this node. */
function poolsConcerned(entry: NodeEntry | undefined): string[] {
  return entry?.pool ? [entry.pool] : (entry?.conflict ?? []);
}

/** Each node's pool and facts, worked out when that node changes rather than in every pass over its pool. */
export class NodeIndex {
  private readonly caches: Pick<Caches, 'nodes' | 'pools'>;
  private readonly entries = new Map<string, NodeEntry>();
  /** By pool, in order of name. Dropped when a node joins or leaves a pool. */
  private readonly names = new Map<string, string[]>();

  constructor(caches: Pick<Caches, 'nodes' | 'pools'>) {
    this.caches = caches;
    this.refreshAll();
  }

  get(name: string): NodeEntry | undefined {
    return this.entries.get(name);
  }

  all(): NodeEntry[] {
    return [...this.entries.values()];
  }

  /** The pool's members, and the nodes that it contests with another pool. */
  concerning(pool: string): NodeEntry[] {
    return this.namesIn(pool).flatMap((name) => this.entries.get(name) ?? []);
  }

  members(pool: string): NodeFacts[] {
    return this.concerning(pool).flatMap((entry) => (entry.pool ? entry.facts : []));
  }

  namesIn(pool: string): string[] {
    const names =
      this.names.get(pool) ??
      this.all()
        .filter((entry) => poolsConcerned(entry).includes(pool))
        .map(({ facts }) => facts.name)
        .sort();
    this.names.set(pool, names);
    return names;
  }

  /** Reads the node again from the cache. Returns the pools for which that changed something. */
  refresh(name: string): string[] {
    const node = this.caches.nodes.get(name);
    const [before, now] = [this.entries.get(name), node && this.entryOf(node)];
    if (isDeepStrictEqual(before, now)) return [];
    if (now) this.entries.set(name, now);
    else this.entries.delete(name);
    const [left, joined] = [poolsConcerned(before), poolsConcerned(now)];
    if (isDeepStrictEqual(left, joined)) return joined;
    for (const pool of [...left, ...joined]) this.names.delete(pool);
    return [...left, ...joined];
  }

  refreshAll(): void {
    for (const { metadata } of this.caches.nodes.list()) this.refresh(metadata.name);
  }

  private entryOf(node: Node): NodeEntry {
    const pools = this.caches.pools.list();
    // Labels that are on their way count already, so that the node is never aimed at worker's config meanwhile.
    const labels = { ...node.metadata.labels, ...owedPoolLabels(node, pools) };
    const { pool, ...rest } = poolOfNode({ metadata: { name: node.metadata.name, labels } }, pools);
    return { facts: factsOf(node), pool: pool?.metadata.name, ...rest };
  }
}
