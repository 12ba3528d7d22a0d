/** When a pool halts, which change it blames, how long it remembers that, and where its nodes go back to. */
import { PoolAnnotation } from '../api/names.js';
import type { Failure, Halt, MachineConfigPool, Revision } from '../api/pool.js';
import type { Members } from '../pool/members.js';
import { type NodeView, originOf } from '../pool/node.js';
import {
  completedConfig,
  haltOf,
  isProven,
  isResumed,
  provenConfigs,
  revisionOf,
  rolloutOf,
  stops,
} from '../pool/state.js';
import type { CanaryInput } from './canary.js';
import { changeBetween, holdsChange, isAmong, namesIn } from './source-change.js';

/** Its pool has the revision of the target. */
export interface HaltInput extends CanaryInput {
  /** Where the config of a node that has just joined is on record. */
  otherPools?: readonly MachineConfigPool[];
  /** What the sources render to, which is not the target while the pool is pinned. */
  latest: string;
  /** The pool's nodes that were deleted, and the nodes outside it that may be canaries which have left. */
  departed?: NodeView[];
}

const blamesChange = (halt: Halt | undefined): halt is Failure => namesIn(halt ?? {}).length > 0;

export const isOfRound = (halt: Halt | undefined): boolean => halt?.cause === 'Reboot' || halt?.cause === 'Inputs';

export function failedHealthCheck(nodes: Members, target: string): NodeView[] {
  return nodes.filter(({ desired, haltCause }) => desired === target && haltCause !== undefined);
}

/** A status from before failures were recorded has the same facts in its suspects and revisions. */
export function failuresOf(pool: MachineConfigPool): Failure[] {
  const { failures, suspects = [], halt, observedSources = [] } = pool.status ?? {};
  return (
    failures ??
    suspects.map((suspect) => {
      const { since = '', failed = { node: '', check: '' } } = revisionOf(pool, suspect.config) ?? {};
      const sources = suspect.sources.map((source) => observedSources.find(isAmong([source])) ?? source);
      return { since, ...failed, ...(halt?.config === suspect.config && halt), ...suspect, sources };
    })
  );
}

/** Whether the failure is of this config, or of a change that it holds. A config that is proven here is not doubted. */
function appliesTo(pool: MachineConfigPool, failure: Halt, config: string): boolean {
  if (failure.config === config) return true;
  return blamesChange(failure) && !isProven(pool, config) && holdsChange(revisionOf(pool, config), failure);
}

/** The change is counted from a proven config, so that a second change cannot hide the first. */
function withBlame(halt: Halt, { pool, otherPools = [], nodes }: HaltInput): Halt {
  if (halt.cause || halt.sources) return halt;
  const { config, node } = halt;
  const previous = nodes.get(node)?.check?.previous;
  const hasJoined = config === completedConfig(pool) || (previous !== undefined && !revisionOf(pool, previous));
  if (revisionOf(pool, config)?.excused?.includes(node) || (hasJoined && isProven(pool, config)))
    return { ...halt, cause: 'Node' };
  const origins = [isProven(pool, previous) ? previous : undefined, ...provenConfigs(pool), previous];
  const from = origins.find((origin) => origin && origin !== config);
  const blamed = { ...halt, ...changeBetween([pool, ...otherPools], from, config) };
  return blamesChange(blamed) ? blamed : halt;
}

/** What the node ran well: never another node's word, and never a config that was only on trial. */
function revertTarget(node: NodeView | undefined, halt: Halt, pool: MachineConfigPool): string | undefined {
  const previous = node && (node.check?.previous || originOf(node, completedConfig(pool)));
  const isStillJoining = node?.inFlight && !revisionOf(pool, previous);
  const own = halt.cause || isStillJoining || isProven(pool, previous) ? previous : undefined;
  const choices = halt.cause ? [own] : [own, ...provenConfigs(pool), previous];
  return choices.find((config) => config && !stops(halt, config));
}

function completed(bare: Halt, input: HaltInput): Halt {
  const { pool, nodes } = input;
  const { alsoStops: _, ...halt }: Halt = withBlame(bare, input);
  const isStopped = ({ name }: Revision): boolean => name !== halt.config && appliesTo(pool, halt, name);
  const others = pool.status?.revisions?.filter(isStopped).map(({ name }) => name) ?? [];
  const full = others.length > 0 ? { ...halt, alsoStops: others } : halt;
  const reverts = !halt.revertedTo && rolloutOf(pool).onFailure === 'Revert';
  const revertedTo = reverts && revertTarget(nodes.get(halt.node), full, pool);
  return revertedTo ? { ...full, revertedTo } : full;
}

export function haltAt(node: NodeView, check: string, input: HaltInput): Halt {
  const cause = node.round ? ({ cause: node.reboot ? 'Reboot' : 'Inputs' } as const) : {};
  return completed({ config: input.target, node: node.name, check, since: input.now.toISOString(), ...cause }, input);
}

/**
 * A canary may be deleted before its verdict, as by an autoscaler, or lose its label. It has not passed, and without a
 * halt the next node would be broken in its place. A resume forgives those that were started before the halt that it lifts.
 */
function hasLeftTooSoon(node: NodeView, pool: MachineConfigPool): boolean {
  const { desired, check, haltCause, down, stage, done, deleted } = node;
  const { canary, round, requests } = pool.status ?? {};
  const resumes = [requests?.resume, pool.metadata.annotations?.[PoolAnnotation.resumeHalt]];
  if (desired !== pool.spec.configuration?.name || !check || isResumed(pool)) return false;
  if (resumes.some((since = '') => since >= check.attempt)) return false;
  const isTrying = !isProven(pool, desired) && !revisionOf(pool, desired)?.excused?.includes(node.name);
  const isCanary = node.round ? deleted !== undefined && node.round === round?.since : isTrying;
  const { healthySince, unhealthySince } = (node.round ? round : canary) ?? {};
  const wasUnhealthy = unhealthySince !== undefined && !healthySince && (!deleted || deleted >= unhealthySince);
  return isCanary && Boolean(haltCause || stage || (done && (down || wasUnhealthy)));
}

function haltForDeparted(node: NodeView, input: HaltInput): Halt {
  const left = node.deleted === undefined ? 'it left the pool' : 'its Node was deleted';
  return haltAt(node, node.haltCause ?? `${left} while it was not healthy`, input);
}

/** Such a node keeps its orders until its old pool has stored the halt, since new ones would erase the cause. */
export function awaitsHaltOfOldPool(node: NodeView, pools: readonly MachineConfigPool[] = []): boolean {
  return pools.some((pool) => pool.metadata.name !== node.pool && hasLeftTooSoon(node, pool) && !haltOf(pool));
}

/** A halt that blames no change ends when its node is well after all. One that blames the node also ends if that leaves. */
function isOver({ cause, node, config }: Halt, { nodes, problemOf }: HaltInput): boolean {
  const view = nodes.get(node);
  if (!cause || !view) return cause === 'Node';
  const hasOldLabels = cause === 'Inputs' && view.untriedInputs && !view.staleInputs;
  const hasPassed = cause === 'Node' ? view.desired === config : view.check?.verdict === 'Healthy' || hasOldLabels;
  return hasPassed === true && view.done && !problemOf(view);
}

/** The halt to store. A resumed one stays until each failed node has a new attempt, or those would halt it again. */
export function currentHalt(input: HaltInput): Halt | undefined {
  const { pool, target, latest, nodes, departed = [] } = input;
  const last = pool.status?.halt;
  // A new config may be the cure for a failed round, so it rolls out. If it was not, the halt applies again afterwards.
  const stored = last && isOfRound(last) && completedConfig(pool) === target ? { ...last, config: target } : last;
  const failed = failedHealthCheck(nodes, target);
  if (stored && isResumed(pool) && appliesTo(pool, stored, target)) return failed.length > 0 ? stored : undefined;
  const remembered = isResumed(pool)
    ? []
    : [...(stored && !isOver(stored, input) ? [stored] : []), ...failuresOf(pool)];
  const standing = remembered.find((halt) => appliesTo(pool, halt, target));
  if (standing && !standing.cause) return completed(standing, input);
  const fresh = [
    ...failed.map((node) => haltAt(node, node.haltCause ?? '', input)),
    ...departed.filter((node) => hasLeftTooSoon(node, pool)).map((node) => haltForDeparted(node, input)),
  ];
  const halt =
    fresh.find(({ cause }) => !cause) ??
    standing ??
    fresh[0] ??
    remembered.find((each) => appliesTo(pool, each, latest) || isOfRound(each));
  return halt && completed(halt, input);
}

/** The failures to store. A resume forgives those of the target. Others go once the config that failed is pruned. */
export function rememberedFailures(pool: MachineConfigPool, target: string, halt: Halt | undefined): Failure[] {
  const { revisions, requests } = pool.status ?? {};
  const isResumedNow = isResumed(pool);
  const kept = failuresOf(pool).filter((failure) => {
    if (failure.since === requests?.resume || (isResumedNow && appliesTo(pool, failure, target))) return false;
    return revisionOf(pool, failure.config) || holdsChange(revisions?.at(-1), failure);
  });
  if (!blamesChange(halt) || isResumed({ ...pool, status: { ...pool.status, halt } })) return kept;
  const { alsoStops, revertedTo, ...failure } = halt;
  return [...kept.filter(({ config }) => config !== halt.config), failure];
}

/** Where a halt sends a node, if anywhere. Without Revert, only an update that leaves no trace on the disk is called off. */
export function wayBack(node: NodeView, halt: Halt, pool: MachineConfigPool): string | undefined {
  if (!stops(halt, node.desired)) return undefined;
  if (halt.revertedTo && (!halt.cause || node.haltCause !== undefined)) return revertTarget(node, halt, pool);
  const untouched = (node.drain === 'requested' || node.asks) && !node.stage && !node.check?.verdict;
  const origin = originOf(node, completedConfig(pool));
  return (untouched || node.stage === 'Reverted') && origin !== node.desired ? origin : undefined;
}
