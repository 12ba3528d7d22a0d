/** One pool's part of a plan: what its nodes would do, how many get that far, and what holds the others. */
import type { MachineConfigPool } from '../../shared/api/pool.js';
import type { Forecast, PoolForecast, Update } from '../../shared/pool/forecast.js';
import type { NodeView } from '../../shared/pool/node.js';
import type { Snapshot } from '../../shared/pool/snapshot.js';
import { haltOf, pinOf } from '../../shared/pool/state.js';
import { unavailableLimit } from '../../shared/rollout/budget.js';
import { type CompareOptions, type Comparison, compareConfigs, type Side } from '../../shared/update/compare.js';
import { findBlockedDrains } from '../cluster/blocked-drains.js';
import type { Suggest } from '../cluster/suggest.js';
import type { Input } from '../input/input.js';
import { count, someOf } from '../output/text.js';
import type { PoolTarget } from './after.js';
import type { Before } from './before.js';
import { disruptionOf, type Move, type PoolPlan } from './model.js';

export interface Situation {
  before: Before;
  after: Snapshot;
  /** The objects of `after`, with where each was written. */
  applied: Input;
  rollout: Forecast;
  comparing: CompareOptions;
  suggest: Suggest;
}

const STAYS = { actions: [], steps: [], drain: false, causes: ['see the errors; it stays on its config'], changes: [] };

function conditionOf({ drifted, degraded, check, cordoned, kubeletProblem }: NodeView): string {
  if (drifted) return 'drifted';
  if (degraded || check?.verdict === 'Failed') return 'Degraded';
  if (kubeletProblem) return 'not Ready';
  return cordoned ? 'cordoned' : 'not Done';
}

export class PoolPlanner {
  private readonly pool: MachineConfigPool;
  private readonly name: string;
  private readonly to: Side | undefined;
  private readonly situation: Situation;
  private readonly comparisons = new Map<string, Comparison>();

  constructor(pool: MachineConfigPool, { side }: PoolTarget, situation: Situation) {
    this.pool = pool;
    this.name = pool.metadata.name;
    this.to = side;
    this.situation = situation;
  }

  /** What a node does between two configs. One that is finishing an earlier update has another `to` than the target. */
  compare(from: string | undefined, to = this.to?.config.metadata.name): Comparison {
    const { before, after, comparing } = this.situation;
    const known = this.comparisons.get(`${from} ${to}`);
    if (known || !to) return known ?? STAYS;
    const target = this.to?.config.metadata.name === to ? this.to : before.side(to, this.name);
    const comparison = compareConfigs(before.side(from, this.name), target, comparing);
    const neverDrains = after.controllerConfig?.spec?.infra?.status?.controlPlaneTopology === 'SingleReplica';
    if (neverDrains) comparison.drain = false;
    this.comparisons.set(`${from} ${to}`, comparison);
    return comparison;
  }

  reboots({ pool, from, to }: Update): boolean {
    return pool === this.name && this.compare(from, to).actions.includes('Reboot');
  }

  plan(): PoolPlan {
    const { pool, name, to } = this;
    const { after, applied, rollout } = this.situation;
    const members = after.nodes.members(name);
    const moves = this.moves(members);
    const { rebootIsAvoidable, from, nodes: _, ...worst } = moves[0] as Move;
    const { left = [], heldBy = [], progress } = rollout.pools.get(name) ?? {};
    const changes = (node: NodeView): boolean => this.compare(node.current).changes.length > 0;
    const isChanged = (update: Update): boolean =>
      update.pool === name && this.compare(update.from, update.to).changes.length > 0;
    const [pinned, waiting] = [pinOf(pool), left.filter(changes).length];
    const drained = members.filter((node) => this.compare(node.current).drain);
    const plan: PoolPlan = {
      name,
      from,
      to: to && (pinned || !to.doubt) ? to.config.metadata.name : null,
      nodes: members.length,
      ...worst,
      held: this.hold(waiting),
      pinned,
      reboots: rollout.waves.flat().filter((update) => this.reboots(update)).length,
      maxUnavailable: unavailableLimit(pool, members.length),
      waves: rollout.waves.filter((wave) => wave.some(isChanged)).length,
      waiting,
      heldBy: members.some(changes) ? heldBy.map((node) => ({ node: node.name, state: conditionOf(node) })) : [],
      moves: moves.map(({ changes, ...move }) => move),
      blockedDrains: findBlockedDrains(
        applied,
        drained.flatMap((node) => after.nodes.object(node.name) ?? []),
      ),
      notes: [],
    };
    return { ...plan, notes: [...this.holdNotes(plan, progress), ...this.otherNotes(plan)] };
  }

  /** One for each config that its nodes are on, most disruptive first. An empty pool shows what a node would do. */
  private moves(members: NodeView[]): Move[] {
    const sizes = new Map<string | undefined, number>();
    for (const { current } of members) sizes.set(current || undefined, (sizes.get(current || undefined) ?? 0) + 1);
    if (members.length === 0) sizes.set(this.situation.before.configOf(this.name), 0);
    return [...sizes]
      .map(([from, nodes]) => ({ from: from ?? null, nodes, ...this.compare(from) }))
      .sort((a, b) => disruptionOf(b) - disruptionOf(a) || b.changes.length - a.changes.length || b.nodes - a.nodes);
  }

  private hold(waiting: number): PoolPlan['held'] {
    if (!this.to) return 'invalid';
    if (haltOf(this.pool, this.to.config.metadata.name)) return 'halted';
    if (this.pool.spec.paused) return 'paused';
    return waiting > 0 ? 'blocked' : undefined;
  }

  private holdNotes(plan: PoolPlan, progress: PoolForecast['progress']): string[] {
    const { held, pinned, waiting, heldBy, maxUnavailable, waves } = plan;
    const { suggest } = this.situation;
    const until = (verb: string): string => `until: ${suggest.mcfg('rollout', verb, `mcp/${this.name}`, '--confirm')}`;
    const waits = `the update of ${count(waiting, 'node')} waits`;
    const notes = [];
    if (waiting > 0 && held !== 'blocked') notes.push(`it is ${held}, so ${waits} ${until('resume')}`);
    if (pinned)
      notes.push(`it is pinned to ${pinned}, so no change to its sources reaches its nodes ${until('resume')}`);
    if (heldBy[0]) {
      const who = someOf(heldBy.map(({ node, state }) => `${node} is ${state}`));
      const effect = heldBy.length >= maxUnavailable ? 'no other node starts' : 'fewer nodes go at once';
      const next = suggest.reading('status', `node/${heldBy[0].node}`);
      const outcome = held === 'blocked' ? `${effect}, and ${waits}` : effect;
      notes.push(`${who}, so with maxUnavailable ${maxUnavailable} ${outcome}. See why with: ${next}`);
    } else if (held === 'blocked') {
      notes.push(`${waits}: ${progress?.message}`);
    }
    if (waves > 0 && this.pool.spec.rollout?.maintenanceWindows?.length) {
      notes.push('drains and reboots start only in its maintenance windows');
    }
    return notes;
  }

  private otherNotes({ from, moves, held, pinned, waves }: PoolPlan): string[] {
    const { before } = this.situation;
    const origin = before.side(from ?? undefined, this.name);
    const doubt = this.to && (origin.doubt ?? this.to.doubt);
    const pending = waves > 0 && !pinned ? before.pendingChanges(origin, this.name) : 0;
    return [
      ...(doubt ? [`${doubt}, so whether anything else changes is unknown`] : []),
      ...(moves.length > 1 && held !== 'invalid'
        ? moves.map(({ from, nodes, steps }) => `${count(nodes, 'node')} on ${from}: ${steps.join(', ')}`)
        : []),
      ...(pending > 0 ? [`its nodes are already ${count(pending, 'change')} behind its sources in the cluster`] : []),
    ];
  }
}
