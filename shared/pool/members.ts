import { compareText } from '../order.js';
import { cohortOf, compareNodes, isAtRest, type NodeView } from './node.js';

type Compare = (a: NodeView, b: NodeView) => number;

/** It must give one answer for all nodes of one cohort, since only the first of them is asked. */
type Test = (node: NodeView) => unknown;

const byName: Compare = (a, b) => compareText(a.name, b.name);

class SortedNodes {
  readonly nodes: NodeView[] = [];
  private readonly compare: Compare;

  constructor(compare: Compare) {
    this.compare = compare;
  }

  add(node: NodeView): void {
    this.nodes.splice(this.placeOf(node), 0, node);
  }

  delete(node: NodeView): void {
    this.nodes.splice(this.placeOf(node), 1);
  }

  private placeOf(node: NodeView): number {
    let [low, high] = [0, this.nodes.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.compare(this.nodes[middle] as NodeView, node) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** Nodes that are at rest, and alike by `cohortOf`. */
type Cohort = Record<'byName' | 'inTurn', SortedNodes>;

/**
 * A pool's nodes. Those of one cohort are alike to every decision, so a question costs time in proportion to the
 * nodes that are doing something and to the size of its answer, however large the pool is.
 */
export class Members {
  private readonly views = new Map<string, NodeView>();
  private readonly busy = new SortedNodes(byName);
  private readonly cohorts = new Map<string, Cohort>();

  /** `split` tells apart nodes that are otherwise alike. */
  constructor(
    nodes: NodeView[] = [],
    private readonly split: (node: NodeView) => unknown = () => '',
  ) {
    for (const node of nodes) this.add(node);
  }

  get size(): number {
    return this.views.size;
  }

  /** Those that are not at rest, in order of name. */
  get active(): readonly NodeView[] {
    return this.busy.nodes;
  }

  get(name: string): NodeView | undefined {
    return this.views.get(name);
  }

  add(node: NodeView): void {
    this.views.set(node.name, node);
    if (!isAtRest(node)) {
      this.busy.add(node);
      return;
    }
    const cohort = this.cohorts.get(this.cohortOf(node)) ?? {
      byName: new SortedNodes(byName),
      inTurn: new SortedNodes(compareNodes),
    };
    this.cohorts.set(this.cohortOf(node), cohort);
    for (const list of Object.values(cohort)) list.add(node);
  }

  /** `node` must be the very view that was added. */
  delete(node: NodeView): void {
    this.views.delete(node.name);
    const cohort = isAtRest(node) ? this.cohorts.get(this.cohortOf(node)) : undefined;
    for (const list of cohort ? Object.values(cohort) : [this.busy]) list.delete(node);
    if (cohort?.byName.nodes.length === 0) this.cohorts.delete(this.cohortOf(node));
  }

  /** Every node, in order of name. */
  list(): NodeView[] {
    return this.filter(() => true);
  }

  /** The first `limit` that pass, in order of name. */
  filter(test: Test, limit = Number.POSITIVE_INFINITY): NodeView[] {
    return this.select(test, limit, 'byName').sort(byName).slice(0, limit);
  }

  /** The same, in the order in which they get their turn. */
  firstInTurn(test: Test, limit: number): NodeView[] {
    return this.select(test, limit, 'inTurn').sort(compareNodes).slice(0, limit);
  }

  find(test: Test): NodeView | undefined {
    return this.filter(test, 1)[0];
  }

  some(test: Test): boolean {
    return this.passing(test).length > 0 || this.active.some(test);
  }

  every(test: Test): boolean {
    return !this.some((node) => !test(node));
  }

  count(test: Test): number {
    return this.passing(test).reduce((sum, { byName }) => sum + byName.nodes.length, this.active.filter(test).length);
  }

  private cohortOf(node: NodeView): string {
    return `${cohortOf(node)} ${this.split(node)}`;
  }

  private passing(test: Test): Cohort[] {
    return [...this.cohorts.values()].filter(({ byName }) => test(byName.nodes[0] as NodeView));
  }

  private select(test: Test, limit: number, order: keyof Cohort): NodeView[] {
    return this.active.filter(test).concat(...this.passing(test).map((cohort) => cohort[order].nodes.slice(0, limit)));
  }
}
