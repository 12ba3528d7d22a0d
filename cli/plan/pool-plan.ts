/** One pool's part of a plan: what its nodes would do, how many get that far, and what holds the others. */

import { isDeepStrictEqual } from 'node:util';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import { warnOfLosses } from '../../shared/disk/losses.js';
import { readDisk } from '../../shared/disk/read.js';
import { osFamilyOf } from '../../shared/known-files/lookup.js';
import type { OsFamily } from '../../shared/known-files/model.js';
import { evaluate } from '../../shared/pool/evaluate.js';
import type { Forecast, PoolForecast, Update } from '../../shared/pool/forecast.js';
import { hasFailed, type NodeView } from '../../shared/pool/node.js';
import { findNamed } from '../../shared/pool/snapshot.js';
import { haltOf, pinOf } from '../../shared/pool/state.js';
import { unavailableLimit } from '../../shared/rollout/budget.js';
import { type Comparison, compareConfigs, disruptionOf, type Side, underDoubt } from '../../shared/update/compare.js';
import type { DescribeOptions } from '../../shared/update/describe.js';
import { REGISTRIES_CONF } from '../../shared/update/registries.js';
import { findBlockedDrains } from '../cluster/blocked-drains.js';
import type { Suggest } from '../cluster/suggest.js';
import { fieldAt } from '../input/node-objects.js';
import { isPlaceholder } from '../input/redaction.js';
import { upstreamText } from '../output/changes.js';
import { count, someOf } from '../output/text.js';
import type { AvoidableReboot } from './advice.js';
import type { Evaluated, PoolTarget } from './after.js';
import type { Move, PoolPlan, UnknownInput } from './model.js';

export interface Situation extends Evaluated {
  rollout: Forecast;
  unknown: UnknownInput[];
  knowsNodes: boolean;
  describe: DescribeOptions;
  suggest: Suggest;
  os?: OsFamily;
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
  private readonly target: PoolTarget['target'];
  private readonly to: Side | undefined;
  private readonly situation: Situation;
  /** Why its target may not be what was rendered here. */
  private readonly doubts: string[];
  private readonly comparisons = new Map<string, Comparison>();

  constructor(pool: MachineConfigPool, { target, side }: PoolTarget, situation: Situation) {
    this.pool = pool;
    this.name = pool.metadata.name;
    this.target = target;
    this.to = side;
    this.situation = situation;
    this.doubts = situation.unknown.flatMap(({ what, pools }) =>
      pools.includes(this.name) ? `${what} is not evaluated` : [],
    );
  }

  /** What a node does between two configs. One that is finishing an earlier update has another `to` than the target. */
  compare(from: string | undefined, to = this.to?.config.metadata.name): Comparison {
    const { before, after, operator, describe, isBaseOnly } = this.situation;
    const known = this.comparisons.get(`${from} ${to}`);
    if (known || !to) return known ?? STAYS;
    const target = this.to?.config.metadata.name === to ? this.to : before.side(to, this.name);
    const policy = after.configuration?.spec?.nodeDisruptionPolicy;
    const options = { ...describe, policy, operator, isPlaceholder };
    const comparison = compareConfigs(before.side(from, this.name), target, options);
    const replacesRegistries = comparison.changes.some(
      ({ path, change }) => path === REGISTRIES_CONF && change !== 'modified',
    );
    if (isBaseOnly && replacesRegistries && comparison.actions.includes('Special') && !comparison.drain) {
      comparison.drain = true;
      comparison.causes.unshift(`${REGISTRIES_CONF} takes the place of the cluster's own, which may need a drain`);
    }
    const neverDrains = after.controllerConfig?.spec?.infra?.status?.controlPlaneTopology === 'SingleReplica';
    if (neverDrains) comparison.drain = false;
    this.comparisons.set(`${from} ${to}`, comparison);
    return comparison;
  }

  reboots({ pool, from, to }: Update): boolean {
    return pool === this.name && this.compare(from, to).actions.includes('Reboot');
  }

  plan(): PoolPlan {
    const { pool, name, target, to } = this;
    const { after, applied, rollout, isBaseOnly, operator, now } = this.situation;
    const members = after.nodes.members(name).list();
    const moves = this.moves().map((move) => this.withUnknown(move));
    const { rebootIsAvoidable, from, nodes: _, ...worst } = moves[0] as Move;
    const { left = [], heldBy = [], progress } = rollout.pools.get(name) ?? {};
    const changes = (node: NodeView): boolean => this.compare(node.current).changes.length > 0;
    const isChanged = (update: Update): boolean =>
      update.pool === name && this.compare(update.from, update.to).changes.length > 0;
    const [pinned, waiting] = [pinOf(pool), left.filter(changes).length];
    // The forecast takes a new config to clear a failure, which it may not.
    const holding = new Map([...members.filter(hasFailed), ...heldBy].map((node) => [node.name, node]));
    const drained = members.filter((node) => this.compare(node.current).drain);
    const plan: PoolPlan = {
      name,
      from: isBaseOnly ? null : from,
      to: to && !isBaseOnly && (pinned || (!to.doubt && this.doubts.length === 0)) ? to.config.metadata.name : null,
      nodes: members.length,
      ...worst,
      held: this.hold(waiting),
      pinned,
      reboots: rollout.waves.flat().filter((update) => this.reboots(update)).length,
      maxUnavailable: unavailableLimit(pool, members.length),
      waves: rollout.waves.filter((wave) => wave.some(isChanged)).length,
      waiting,
      waitsFor: members.some(changes) ? evaluate(after, pool, now, { target }).decision.holds.otherPool : undefined,
      heldBy: members.some(changes)
        ? [...holding.values()].map((node) => ({ node: node.name, state: conditionOf(node) }))
        : [],
      moves: moves.map(({ changes, ...move }) => ({ ...move, from: isBaseOnly ? null : move.from })),
      blockedDrains: findBlockedDrains(
        applied,
        drained.flatMap((node) => after.nodes.object(node.name) ?? []),
        // Upstream evicts a pod that nothing will make again.
        operator === 'mcfg' ? pool : undefined,
      ),
      notes: [],
    };
    return { ...plan, notes: [...this.holdNotes(plan, progress), ...this.otherNotes(plan, from)] };
  }

  /** Its moves that reboot, if a disruption policy could spare every one of them. */
  avoidableReboots(): AvoidableReboot[] {
    const { name: pool, to } = this;
    const { before, after, os } = this.situation;
    const rebooting = this.moves().filter(({ actions }) => actions.includes('Reboot'));
    if (!to || this.doubts.length > 0 || !rebooting.every(({ rebootIsAvoidable }) => rebootIsAvoidable)) return [];
    const nodes = rebooting.length > 0 ? after.nodes.members(pool).list() : [];
    const families = new Set(
      nodes.map(({ name }) => osFamilyOf(String(fieldAt(after.nodes.object(name), 'status', 'nodeInfo', 'osImage')))),
    );
    return rebooting.map(({ from, changes }) => ({
      pool,
      changes,
      from: readDisk(before.side(from ?? undefined, pool).config),
      to: readDisk(to.config),
      os: os ?? (families.size === 1 ? [...families][0] : undefined),
    }));
  }

  /** What its nodes would lose that nobody is likely to have meant. */
  losses(): Diagnostic[] {
    const { to, name } = this;
    const { before, isBaseOnly } = this.situation;
    const found = this.moves().flatMap(({ from, changes }) => {
      const { config, provenance, blind } = before.side(from ?? undefined, name);
      if (!to || to.blind || blind || changes.length === 0) return [];
      return warnOfLosses(name, readDisk(config), readDisk(to.config), (unit) => provenance?.ownerOf(unit));
    });
    const hint = 'this holds unless the cluster has it from a config that the base lacks';
    return isBaseOnly ? found.map((each) => ({ ...each, hint })) : found;
  }

  /** With no nodes to look at: the pools that may hand nodes to this one, since a pool or its node selector changes. */
  private formerPools(): string[] {
    const { before, applied } = this.situation;
    const isRedrawn = ({ metadata, spec }: MachineConfigPool): boolean =>
      !isDeepStrictEqual(spec.nodeSelector, findNamed(applied.pools, metadata.name)?.spec.nodeSelector);
    const redrawn = before.snapshot.pools.filter(isRedrawn).map(({ metadata }) => metadata.name);
    if (this.name === 'worker') return redrawn;
    return redrawn.includes(this.name) ? ['worker'] : [];
  }

  /** One for each config that its nodes are on, most disruptive first. An empty pool shows what a node would do. */
  private moves(): Move[] {
    const { before, after, knowsNodes } = this.situation;
    const members = after.nodes.members(this.name).list();
    const origins = [...(members.length > 0 ? [] : [this.name]), ...(knowsNodes ? [] : this.formerPools())];
    const sizes = new Map(origins.map((pool) => [before.configOf(pool) ?? '', 0]));
    for (const { current } of members) sizes.set(current, (sizes.get(current) ?? 0) + 1);
    return [...sizes]
      .map(([from, nodes]) => ({ from: from || null, nodes, ...this.compare(from) }))
      .sort((a, b) => disruptionOf(b) - disruptionOf(a) || b.changes.length - a.changes.length || b.nodes - a.nodes);
  }

  private withUnknown(move: Move): Move {
    if (!this.to || this.doubts.length === 0) return move;
    return { ...move, ...underDoubt(move, this.doubts), rebootIsAvoidable: undefined };
  }

  private hold(waiting: number): PoolPlan['held'] {
    if (!this.to) return 'invalid';
    if (haltOf(this.pool, this.to.config.metadata.name)) return 'halted';
    if (this.pool.spec.paused) return 'paused';
    return waiting > 0 ? 'blocked' : undefined;
  }

  private holdNotes(plan: PoolPlan, progress: PoolForecast['progress']): string[] {
    const { held, pinned, waiting, heldBy, waitsFor, maxUnavailable, waves } = plan;
    const { suggest } = this.situation;
    const until = (verb: string): string => `until: ${suggest.mcfg('rollout', verb, `mcp/${this.name}`, '--confirm')}`;
    const waits = `the update of ${count(waiting, 'node')} waits`;
    const notes = [];
    if (waiting > 0 && held === 'paused') notes.push(`it is paused, so ${waits} ${until('resume')}`);
    if (waiting > 0 && held === 'halted') {
      notes.push(
        `it halted on this config, so ${waits}. See why with: ${suggest.reading('status', `mcp/${this.name}`)}`,
      );
    }
    if (waitsFor) notes.push(waitsFor.message);
    if (pinned)
      notes.push(`it is pinned to ${pinned}, so no change to its sources reaches its nodes ${until('unpin')}`);
    if (heldBy[0]) {
      const who = someOf(heldBy.map(({ node, state }) => `${node} is ${state}`));
      const effect = heldBy.length >= maxUnavailable ? 'no other node starts' : 'fewer nodes go at once';
      const next = suggest.reading('status', `node/${heldBy[0].node}`);
      const outcome = held === 'blocked' ? `${effect}, and ${waits}` : `${effect} while that lasts`;
      notes.push(`${who}, so with maxUnavailable ${maxUnavailable} ${outcome}. See why with: ${next}`);
    } else if (held === 'blocked' && !waitsFor) {
      notes.push(`${waits}: ${progress?.message}`);
    }
    if (waves > 0 && this.pool.spec.rollout?.maintenanceWindows?.length) {
      notes.push('drains and reboots start only in its maintenance windows');
    }
    return notes;
  }

  private otherNotes({ moves, held, pinned, waves, upstream }: PoolPlan, from: string | null): string[] {
    const { before } = this.situation;
    const origin = before.side(from ?? undefined, this.name);
    const doubt = this.to && (origin.doubt ?? this.to.doubt);
    const pending = waves > 0 && !pinned ? before.pendingChanges(origin, this.name) : 0;
    return [
      ...(upstream ? [`the ${upstreamText(upstream)}`] : []),
      ...(doubt ? [`${doubt}, so whether anything else changes is unknown`] : []),
      ...(moves.length > 1 && held !== 'invalid'
        ? this.moves().map(
            ({ from, nodes, steps }) =>
              `${nodes > 0 ? count(nodes, 'node') : 'any node'} on ${from}: ${steps.join(', ')}`,
          )
        : []),
      ...(pending > 0 ? [`its nodes are already ${count(pending, 'change')} behind its sources in the cluster`] : []),
    ];
  }
}
