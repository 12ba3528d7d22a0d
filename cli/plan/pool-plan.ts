/** One pool's part of a plan: what its nodes would do, how many get that far, and what holds the others. */

import { isDeepStrictEqual } from 'node:util';
import type { HostValue } from '../../shared/api/host.js';
import type { Node } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import type { NodeDisruptionPolicy } from '../../shared/api/machine-configuration.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import { warnOfLosses } from '../../shared/disk/losses.js';
import { readDisk } from '../../shared/disk/read.js';
import { parseGeneratedName } from '../../shared/generators/record.js';
import { groupBy } from '../../shared/lists.js';
import { inputsFor } from '../../shared/node/inputs.js';
import { hostFor } from '../../shared/node/merge-host.js';
import { findGroup, waysBetween } from '../../shared/node/reach.js';
import { needsResolving, preview, previewFor } from '../../shared/node/resolve.js';
import { sourceOf, usedValues } from '../../shared/node/values.js';
import type { hostsOf } from '../../shared/pipeline/check.js';
import { evaluate } from '../../shared/pipeline/evaluate.js';
import { nodeTimeOf, type PoolForecast, type Turn, type Update } from '../../shared/pipeline/forecast.js';
import { hasFailed, type NodeView } from '../../shared/pool/node.js';
import { findNamed } from '../../shared/pool/snapshot.js';
import { haltOf, pinOf, rolloutOf, rolloutTime } from '../../shared/pool/state.js';
import { unavailableLimit } from '../../shared/rollout/budget.js';
import { releaseOf } from '../../shared/status/config-holding.js';
import { beyondGuard } from '../../shared/update/beyond-guard.js';
import {
  type Comparison,
  compareConfigs,
  disruptionOf,
  type Side,
  underDoubt,
  verdictOf,
} from '../../shared/update/compare.js';
import type { DescribeOptions } from '../../shared/update/describe.js';
import { type Change, DISRUPTION_LEVELS } from '../../shared/update/model.js';
import { planChanges } from '../../shared/update/plan.js';
import { REGISTRIES_CONF } from '../../shared/update/registries.js';
import { isTooFarBehind } from '../../shared/upstream/releases.js';
import { findBlockedDrains } from '../cluster/blocked-drains.js';
import type { Suggest } from '../cluster/suggest.js';
import { isPlaceholder } from '../input/redaction.js';
import { upstreamText } from '../output/changes.js';
import { count, someOf } from '../output/text.js';
import type { AvoidableReboot } from './advice.js';
import type { Evaluated, PoolTarget } from './after.js';
import { factsOfMove } from './digest.js';
import type { Move, PoolPlan } from './model.js';
import { paceChanges } from './pace.js';
import { BASE_CONFIG_NAME } from './stand-ins.js';
import type { Unseen } from './unknown.js';

export interface Situation extends Evaluated {
  unseen: Unseen[];
  knowsNodes: boolean;
  /** With `--node`, the only one whose changes are shown. */
  node?: Node;
  describe: DescribeOptions;
  suggest: Suggest;
  hostOf: ReturnType<typeof hostsOf>;
}

const STAYS = { actions: [], steps: [], drain: false, causes: ['see the errors; it stays on its config'], changes: [] };

export const isReboot = ({ action }: Turn): boolean => action === 'Reboot';
export const countWaves = (turns: Turn[]): number => new Set(turns.map(({ wave }) => wave)).size;

function conditionOf({ drifted, degraded, check, cordoned, kubeletProblem }: NodeView): string {
  if (drifted) return 'drifted';
  if (degraded || check?.verdict === 'Failed') return 'Degraded';
  if (kubeletProblem) return 'not Ready';
  return cordoned ? 'cordoned' : 'not Done';
}

/** Whether a config of the user's own gives the side its registries.conf. */
function overridesRegistries({ provenance }: Side): boolean {
  const owner = provenance?.ownerOf(REGISTRIES_CONF);
  return owner !== undefined && !BASE_CONFIG_NAME.test(owner) && !parseGeneratedName(owner);
}

/** Adds the change of an object whose effect is known. */
function withForeseen(
  comparison: Comparison,
  { what, change, why, effect }: Unseen,
  policy?: NodeDisruptionPolicy,
): Comparison {
  const files = typeof effect === 'object' ? [{ kind: 'file', change: 'modified', ...effect } as const] : [];
  const reboot =
    effect === 'Reboot' ? `${what} ${change === 'selects other pools' ? change : `is ${change}`}` : undefined;
  const own = verdictOf(planChanges(files, () => undefined, { policy, reboot }));
  const details = [files[0] ? `it becomes ${files[0].path}` : why];
  const direction = change === 'removed' ? change : change === 'applied' ? 'added' : 'modified';
  const isWorse = disruptionOf(own) > disruptionOf({ ...comparison, upstream: undefined });
  return {
    ...comparison,
    ...(isWorse && own),
    ...(own.drain && { rebootIsAvoidable: undefined }),
    causes: isWorse ? [...own.causes, ...comparison.causes] : [...comparison.causes, ...own.causes],
    changes: [...comparison.changes, { kind: 'object', path: what, change: direction, details, steps: own.steps }],
  };
}

function missingValue(config: MachineConfig, node: Node): string | undefined {
  const inputs = inputsFor(config, node);
  const lacks = (value: HostValue): boolean =>
    !value.secret && (inputs.values?.[sourceOf(value)] ?? value.default) === undefined;
  const value = usedValues(hostFor(config.spec ?? {}, inputs.groups)).find(lacks);
  return value && `no ${sourceOf(value)}, and no default`;
}

export class PoolPlanner {
  private readonly pool: MachineConfigPool;
  readonly name: string;
  private readonly target: PoolTarget['target'];
  private readonly to: Side | undefined;
  private readonly situation: Situation;
  /** Why its target may not be what was rendered here. */
  private readonly doubts: string[];
  /** The objects whose effect on it is known, although the bytes are not. */
  private readonly foreseen: Unseen[];
  private readonly comparisons = new Map<string, Comparison>();

  constructor(pool: MachineConfigPool, { target, side }: Omit<PoolTarget, 'diagnostics'>, situation: Situation) {
    this.pool = pool;
    this.name = pool.metadata.name;
    this.target = target;
    this.to = side;
    this.situation = situation;
    const unseen = situation.unseen.filter(({ pools }) => pools.includes(this.name));
    this.doubts = unseen.flatMap(({ what, effect }) => (effect ? [] : `${what} is not evaluated`));
    this.foreseen = pinOf(pool) ? [] : unseen.filter(({ effect }) => effect);
  }

  /** What a node does between two configs. One that is finishing an earlier update has another `to` than the target. */
  compare(from: string | undefined, name?: string, to = this.to && this.target.configuration.name): Comparison {
    const { before, after, operator, release, describe, isBaseOnly, node: shown } = this.situation;
    if (!to) return STAYS;
    const isTarget = this.to && to === this.target.configuration.name;
    const sides = [before.side(from, this.name), (isTarget && this.to) || before.side(to, this.name)];
    const node = name ? after.nodes.object(name) : shown;
    const inputs = sides.map(({ config }) => node && inputsFor(config, node));
    // Nodes of the same groups do the same, whatever their values are.
    const key = `${from} ${to} ${name ? JSON.stringify(inputs.map((each) => each?.groups)) : ''}`;
    const known = this.comparisons.get(key);
    if (known) return known;
    const [origin, target] = sides.map((side, index) => {
      const own = inputs[index];
      return own
        ? { ...side, config: name ? preview(side.config, own.groups ?? []) : previewFor(side.config, own) }
        : side;
    }) as [Side, Side];
    const policy = after.configuration?.spec?.nodeDisruptionPolicy;
    const comparison = (isTarget ? this.foreseen : []).reduce(
      (sofar, each) => withForeseen(sofar, each, policy),
      compareConfigs(origin, target, { ...describe, policy, operator, release, isPlaceholder }),
    );
    const replacesRegistries = isBaseOnly && overridesRegistries(origin) !== overridesRegistries(target);
    if (replacesRegistries && comparison.actions.includes('Special') && !comparison.drain) {
      comparison.drain = true;
      comparison.causes.unshift(`${REGISTRIES_CONF} takes the place of the cluster's own, which may need a drain`);
    }
    const neverDrains = after.controllerConfig?.spec?.infra?.status?.controlPlaneTopology === 'SingleReplica';
    if (neverDrains) comparison.drain = false;
    this.comparisons.set(key, comparison);
    return comparison;
  }

  actionOf({ node, from, to }: Update): string {
    const { upstream, ...own } = this.compare(from, node, to);
    return own.actions.includes('Unknown') ? 'Unknown' : (DISRUPTION_LEVELS[disruptionOf(own)] as string);
  }

  plan({ turns, left, heldBy, progress }: PoolForecast, options: { timeline?: boolean; nodeTime?: number }): PoolPlan {
    const { pool, name, target, to } = this;
    const { after, applied, isBaseOnly, operator, now } = this.situation;
    const members = after.nodes.members(name).list();
    const moves = this.moves().map((move) => this.withUnknown(move));
    const { rebootIsAvoidable, from, nodes: _, ...worst } = moves[0] as Move;
    const changes = (node: NodeView): boolean => this.compare(node.current, node.name).changes.length > 0;
    const isChanged = (turn: Turn): boolean =>
      turn.owesReboot || this.compare(turn.from, turn.node, turn.to).changes.length > 0;
    const asked = new Set(turns.flatMap(({ node, owesReboot }) => (owesReboot ? node : [])));
    const isGuarded = operator === 'mcfg' && rolloutOf(pool).onFailure === 'Revert';
    const [pinned, waiting] = [pinOf(pool), left.filter(changes).length];
    // The forecast assumes that a new config clears a failure. It may not, so failed nodes are named too.
    const holding = new Map([...members.filter(hasFailed), ...heldBy].map((node) => [node.name, node]));
    const drained = members.filter((node) => asked.has(node.name) || this.compare(node.current, node.name).drain);
    const plan: PoolPlan = {
      name,
      from: isBaseOnly ? null : from,
      to:
        to && !isBaseOnly && (pinned || (!to.doubt && this.doubts.length + this.foreseen.length === 0))
          ? to.config.metadata.name
          : null,
      nodes: members.length,
      ...worst,
      held: this.hold(waiting),
      pinned,
      release: this.releaseMove(moves),
      reboots: turns.filter(isReboot).length,
      maxUnavailable: unavailableLimit(pool, members.length),
      waves: countWaves(turns.filter(isChanged)),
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
      beyondGuard: isGuarded ? beyondGuard(moves.flatMap((move) => move.changes as Change[])) : [],
      nodeTime: options.timeline ? nodeTimeOf(pool, after.pools, options.nodeTime) : undefined,
      pace: paceChanges(findNamed(this.situation.before.snapshot.pools, name), findNamed(applied.pools, name)),
      notes: asked.size > 0 ? [`${count(asked.size, 'node')} will take a reboot that no config asks for`] : [],
    };
    return { ...plan, notes: [...plan.notes, ...this.holdNotes(plan, progress), ...this.otherNotes(plan, from)] };
  }

  /** Its moves that reboot, if a disruption policy could spare every one of them. */
  avoidableReboots(): AvoidableReboot[] {
    const { name: pool, to } = this;
    const { before, hostOf } = this.situation;
    const rebooting = this.moves().filter(({ actions }) => actions.includes('Reboot'));
    if (!to || this.doubts.length > 0 || !rebooting.every(({ rebootIsAvoidable }) => rebootIsAvoidable)) return [];
    return rebooting.map(({ from, changes }) => ({
      pool,
      changes,
      from: readDisk(before.side(from ?? undefined, pool).config),
      to: readDisk(to.config),
      os: hostOf(this.pool).os,
    }));
  }

  /** For the plan's digest. */
  facts(): unknown[] {
    const { to, name } = this;
    return this.moves().flatMap((move) => {
      const from = this.situation.before.side(move.from ?? undefined, name);
      if (!to) return [];
      const facts = waysBetween(from.config, to.config).flatMap((way) => {
        const own = factsOfMove(
          { ...move, changes: move.changes.filter(({ group }) => group === way.group) },
          readDisk(way.from),
          readDisk(way.to),
        );
        const selectors = [from, to].map(({ config }) => findGroup(config, way.group)?.nodeSelector);
        return way.group ? own.map((fact) => [selectors, fact]) : own;
      });
      // Where a dump hides what differs, only the rendered name covers it all.
      return [...facts, ...(from.doubt || to.doubt ? [to.config.metadata.name] : [])].map((fact) => [name, fact]);
    });
  }

  /** Warns when its nodes would lose their last SSH key, their kubelet or their container runtime. */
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

  /** Warns of the nodes that would refuse the target, since they lack one of its values. */
  lackingValues(): Diagnostic[] {
    const { config } = this.to ?? {};
    if (!config || !needsResolving(config)) return [];
    const { nodes } = this.situation.after;
    const lacking = groupBy(nodes.members(this.name).list(), ({ name }) =>
      missingValue(config, nodes.object(name) as Node),
    );
    return [...lacking].flatMap(([why, some]) => {
      const message = `${someOf(some.map(({ name }) => name))} will refuse the config: ${why}`;
      return why ? { severity: 'warning', code: 'missing-value', config: this.name, message } : [];
    });
  }

  /** Warns when a new release would leave nodes that stay behind too old for the control plane. */
  skew({ left }: PoolForecast): Diagnostic[] {
    const { before, after } = this.situation;
    const { version } = after.release;
    if (version === before.snapshot.release.version) return [];
    const staying = pinOf(this.pool) ? after.nodes.members(this.name).list() : left;
    const releases = [...new Set(staying.map(({ current }) => current))].flatMap((each) => this.releaseOf(each) ?? []);
    const old = releases.find((release) => isTooFarBehind(release, version));
    const message = `its nodes stay on ${old}, whose kubelet is too old for a control plane on ${version}`;
    const hint = 'let the pool take a release in between first';
    return old ? [{ severity: 'warning', code: 'version-skew', config: this.name, message, hint }] : [];
  }

  private releaseOf(config: string | null | undefined): string | undefined {
    const { before, after } = this.situation;
    const recorded = { ...this.pool, status: { ...this.pool.status, ...this.target.record } };
    const ofSources = config === before.configOf(this.name) ? before.snapshot.release.version : undefined;
    return (config && (releaseOf(recorded, config, after.configs) ?? ofSources)) || undefined;
  }

  private releaseMove(moves: Move[]): PoolPlan['release'] {
    const to = this.to && this.releaseOf(this.target.configuration.name);
    const from = [...new Set(moves.flatMap((move) => this.releaseOf(move.from) ?? []))].filter((each) => each !== to);
    return to && from.length > 0 ? { from, to } : undefined;
  }

  /** For a plan with no nodes: the pools that nodes may come from, because a pool or its node selector changes. */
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
    const { held, pinned, waiting, heldBy, waitsFor, maxUnavailable, waves, reboots, nodeTime } = plan;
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
    const timeout = rolloutTime(this.pool, 'healthTimeout');
    if (reboots > 0 && timeout > 0 && nodeTime && nodeTime.seconds * 1000 >= timeout)
      notes.push('a node takes longer than its healthTimeout, so the first one may halt the pool');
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
