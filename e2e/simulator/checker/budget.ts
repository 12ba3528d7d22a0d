import type { EventOf, HistoryEvent, RecordedNode, RecordedPool } from '../history.js';
import { inStoredOrder, isDrainOpen, isFailed, Replay } from './replay.js';
import type { Violation } from './violation.js';

/** No controller can act on what it has not heard yet: a node that just failed, or a budget that was just lowered. */
export const HEARING_MS = 5000;

/** Down or cordoned, whoever's doing it is. */
export const isOutOfService = ({ ready, cordoned }: RecordedNode): boolean => !ready || cordoned;

/** The rollout has drained the node, or has given it leave to drain. */
export function isTaken(facts: RecordedNode): boolean {
  if (isDrainOpen(facts) || facts.repairGranted) return true;
  // A node that refused an update is still in service, and so is one that is only joining.
  return facts.current !== '' && facts.current !== facts.desired && !isFailed(facts);
}

class BudgetJudge {
  readonly violations: Violation[] = [];
  private readonly replay = new Replay();
  private readonly outSince = new Map<string, number>();
  /** For each node that is taken, how many could be taken at that time. */
  private readonly allowed = new Map<string, number>();
  private readonly recentBudgets = new Map<string, { budget: number; until: number }>();

  poolChanged(event: EventOf<'pool'>): void {
    const { pool, facts, at } = event;
    const before = this.replay.pools.get(pool);
    const isHeard = (of: RecordedPool | undefined): boolean => of?.status.observedGeneration === of?.generation;
    if (before?.maxUnavailable !== facts?.maxUnavailable) this.remember(pool, at);
    else if (isHeard(facts) && !isHeard(before)) this.recentBudgets.delete(pool);
    this.replay.advance(event);
  }

  nodeChanged(event: EventOf<'node'>): void {
    const { node, facts, at } = event;
    const before = this.replay.nodes.get(node);
    const pool = this.replay.poolOf(node);
    if (pool && JSON.stringify(before?.labels) !== JSON.stringify(facts?.labels)) this.remember(pool, at);
    this.replay.advance(event);
    if (!facts || !isOutOfService(facts)) this.outSince.delete(node);
    else if (!this.outSince.has(node)) this.outSince.set(node, before ? at : Number.NEGATIVE_INFINITY);
    if (facts && before && isTaken(facts) && !isTaken(before) && !isOutOfService(before)) this.judge(node, before, at);
  }

  private remember(pool: string, at: number): void {
    const budget = this.budgetAt(pool, this.replay.members(pool).length, at);
    this.recentBudgets.set(pool, { budget, until: at + HEARING_MS });
  }

  private budgetAt(pool: string, size: number, at: number): number {
    const recent = this.recentBudgets.get(pool);
    return Math.max(this.replay.budget(pool, size), recent && at < recent.until ? recent.budget : 0);
  }

  private judge(node: string, before: RecordedNode, at: number): void {
    const pool = this.replay.poolOf(node);
    if (!pool) return;
    const members = this.replay.members(pool);
    // A node that failed earlier kept its place in the budget, whatever has happened to other nodes since.
    const hadLeave = before.current !== before.desired;
    const budget = Math.max(this.budgetAt(pool, members.length, at), hadLeave ? (this.allowed.get(node) ?? 0) : 0);
    const knownDown = (name: string): boolean => at - (this.outSince.get(name) ?? at) > HEARING_MS;
    const counts = ([name, facts]: [string, RecordedNode]): boolean => isTaken(facts) || (!hadLeave && knownDown(name));
    const out = members.filter(counts).map(([name]) => name);
    this.allowed.set(node, budget);
    if (out.length <= budget) return;
    const names = `${out.slice(0, 10).join(', ')}${out.length > 10 ? ', ...' : ''}`;
    const message = `taking ${node} left pool ${pool} with ${out.length} nodes out of service, and its budget is ${budget}: ${names}`;
    this.violations.push({ rule: 'budget', at, message });
  }
}

/** Whenever the rollout takes a node that was in service, the pool must have had room for it. */
export function checkBudget(events: readonly HistoryEvent[]): Violation[] {
  const judge = new BudgetJudge();
  for (const event of inStoredOrder(events)) {
    if (event.type === 'pool') judge.poolChanged(event);
    else judge.nodeChanged(event);
  }
  return judge.violations;
}
