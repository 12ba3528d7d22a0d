/** One pass over a pool: from a snapshot to its target, its status and what to write to its nodes. */

import { findCondition, type Node } from '../api/kubernetes.js';
import { NO_CONFIG } from '../api/machine-config.js';
import type { MachineConfigPool, PoolStatus } from '../api/pool.js';
import { readDisk } from '../disk/read.js';
import { UserError } from '../errors.js';
import { reachOf, waysBetween } from '../node/reach.js';
import { Members } from '../pool/members.js';
import type { NodeView } from '../pool/node.js';
import { findNamed, type Snapshot } from '../pool/snapshot.js';
import { isProven, provenConfigs, revisionOf } from '../pool/state.js';
import { quorumPartner } from '../rollout/budget.js';
import { newNodeConfig, standingFailures, waitForDeletedPool, waitsForOtherPools } from '../rollout/cross-pool.js';
import { type Decision, decideRollout, earliest, type RolloutInput } from '../rollout/decide.js';
import { drainFailsAt } from '../rollout/drain.js';
import { admit, type GateRules } from '../rollout/gate.js';
import { rememberedFailures } from '../rollout/halt.js';
import { healthProblem, judgesPods, lostAt } from '../rollout/health.js';
import type { ChangeToNode } from '../rollout/node-change.js';
import { moveChange } from '../rollout/operation.js';
import { withOutcomes } from '../rollout/revisions.js';
import type { SyncFailure } from '../status/pool-facts.js';
import { poolStatus } from '../status/pool-status.js';
import { planUpdate } from '../update/plan.js';
import { type Target, targetOf } from './target.js';

export interface EvaluateOptions {
  /** By default, `targetOf` the pool. */
  target?: Target;
  syncFailure?: SyncFailure;
  /** By default, all of the gate's. */
  rules?: GateRules;
}

export interface Evaluation {
  target: Target;
  decision: Decision;
  /** With its new target and status. It is stored first, since sending a node back erases the verdict behind a halt. */
  pool: MachineConfigPool;
  changes: ChangeToNode[];
  /** When time alone could change the result, in epoch milliseconds. */
  wakeAt?: number;
}

/** Foresees, with the daemon's own planner, whether the way from a config to the target drains a node. */
export function disruptsOnWayTo(snapshot: Snapshot, pool: string, { config }: Target): (from: string) => boolean {
  const policy = snapshot.configuration?.spec?.nodeDisruptionPolicy;
  const plan = (name: string): boolean => {
    const from = findNamed(snapshot.configs, name);
    // What cannot be read may do anything.
    if (!config || (name && !from)) return true;
    try {
      return waysBetween(from ?? NO_CONFIG, config).some(
        (way) => planUpdate(readDisk(way.from), readDisk(way.to), { policy }).drain,
      );
    } catch (error) {
      if (error instanceof UserError) return true;
      throw error;
    }
  };
  return (from) => {
    const known = snapshot.memo.get(pool, 'disrupts', [config, policy], () => new Map<string, boolean>());
    const disrupts = known.get(from) ?? plan(from);
    known.set(from, disrupts);
    return disrupts;
  };
}

/** While a change to groups is on trial, nodes are alike only if it reaches them alike. */
function byReach(snapshot: Snapshot, pool: MachineConfigPool, { config }: Target): Partial<RolloutInput> {
  if (!config || isProven(pool, config.metadata.name)) return {};
  const ofNode = reachOf(findNamed(snapshot.configs, provenConfigs(pool)[0]), config);
  if (!ofNode) return {};
  const nodes = snapshot.nodes.members(pool.metadata.name).list();
  const parts = new Map(nodes.map((node) => [node, ofNode(snapshot.nodes.object(node.name) as Node)]));
  const reach = (node: NodeView): string[] => parts.get(node) ?? [];
  return { reach, nodes: new Members(nodes, reach) };
}

/** What the pool remembers after this decision. `pool` has its new target and revisions. */
function remembered(snapshot: Snapshot, pool: MachineConfigPool, decision: Decision): PoolStatus {
  const [target = '', known] = [pool.spec.configuration?.name, pool.status?.revisions];
  const revisions = known && withOutcomes(known, pool, snapshot.nodes.members(pool.metadata.name), decision);
  const failures = rememberedFailures(pool, target, decision.halt);
  const next = { ...pool, status: { ...pool.status, revisions, failures, halt: decision.halt } };
  const proven = decision.proven && isProven(next, target) ? target : provenConfigs(next)[0];
  const suspects = standingFailures(snapshot, next).map(({ config, sources, removed }) => ({
    config,
    sources,
    removed,
  }));
  return {
    revisions,
    proven,
    failures: failures.length > 0 ? failures : undefined,
    suspects: suspects.length > 0 ? suspects : undefined,
    newNodeConfig: newNodeConfig(snapshot, { ...next, status: { ...next.status, proven } }),
  };
}

export function evaluate(
  snapshot: Snapshot,
  stored: MachineConfigPool,
  now: Date,
  { target = targetOf(snapshot, stored, now), syncFailure, rules }: EvaluateOptions = {},
): Evaluation {
  const { name } = stored.metadata;
  const { configuration, record, failure } = target;
  const pool = configuration.name ? { ...stored, spec: { ...stored.spec, configuration } } : stored;
  const nodes = snapshot.nodes.members(name);
  const known = { pool, nodes, targetExists: target.config !== undefined, now };
  const latest = record.revisions?.at(-1);
  const recorded = { ...pool, status: { ...pool.status, ...record } };
  const revision = revisionOf(recorded, configuration.name);
  const waits = waitsForOtherPools(snapshot, recorded, now);
  const partner = quorumPartner(name);
  const decision = decideRollout({
    ...known,
    ...byReach(snapshot, recorded, target),
    pool: recorded,
    otherPools: snapshot.pools,
    departed: [
      ...snapshot.nodes.departed().filter((node) => node.pool === name),
      ...snapshot.nodes.activeOutside(name),
    ],
    target: configuration.name ?? '',
    latest: latest?.name ?? configuration.name ?? '',
    rollback: latest?.rollback ?? false,
    ranWell: revision?.ran === true && !revision.failed,
    waitFor: (from) => {
      // A plan that deletes a pool shows what happens once the wait is over.
      const deleted = waitForDeletedPool(snapshot, from, now);
      return deleted?.until ? deleted : waits(from, configuration.name ?? '');
    },
    sourcesChangedAt: record.sourcesChangedAt,
    partners: partner ? snapshot.nodes.members(partner).active : [],
    disrupts: disruptsOnWayTo(snapshot, name, target),
    problemOf: (node) =>
      healthProblem(node, judgesPods(node) ? snapshot.podsOn(node.name) : [], snapshot.daemonSetExists),
    goLast: snapshot.controllerNodes,
  });
  const status = poolStatus({
    ...known,
    target: configuration,
    failure,
    syncFailure,
    record: { ...record, ...remembered(snapshot, recorded, decision) },
    decision,
    conflicts: snapshot.nodes.contested(name),
    readyOf: (node) => findCondition(snapshot.machineOf(node), 'Ready'),
  });
  const next = { ...pool, status };
  const deadlines = nodes.active.flatMap((node) => [drainFailsAt(node.drainBlock) ?? 0, lostAt(node, pool) ?? 0]);
  return {
    target,
    decision,
    pool: next,
    changes: [
      ...decision.moves.map((move) => ({ node: move.node, change: moveChange(snapshot, pool, move, now) })),
      // A node with a new desired config must plan again before it asks.
      ...admit(snapshot, next, now, { rules, except: new Set(decision.moves.map(({ node }) => node)) }),
    ],
    wakeAt: earliest(decision.wakeAt, ...deadlines.filter((time) => time > now.getTime())),
  };
}
