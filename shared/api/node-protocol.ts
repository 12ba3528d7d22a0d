/** The JSON annotations through which the controller and a daemon go beyond upstream's handshake. */
import type { Node } from './kubernetes.js';
import { NodeAnnotation } from './names.js';

/**
 * Written by the controller together with desiredConfig, when the pool has a `healthTimeout`. Until the verdict is
 * Healthy the daemon keeps the node out of service and does not say Done. It counts only while `config` is desired.
 */
export interface HealthCheck {
  version: 1;
  config: string;
  /** The config that the node was on when it was given this target. */
  previous: string;
  /** Differs each time a node is given a target, so that a retry of the same config can be told from the failed try. */
  attempt: string;
  timeoutSeconds: number;
  /** Whether the daemon arms the guard on the host (`onFailure: Revert`). */
  guard: boolean;
  /** `namespace/name` of the DaemonSets whose pods were ready on the node before. */
  daemonSets: string[];
  /** The boot that the kubelet reported when the node was given this target. */
  bootId?: string;
  /** When the controller first saw the daemon's progress, by the controller's clock. */
  startedAt?: string;
  verdict?: 'Healthy' | 'Failed';
  failedCheck?: string;
}

/** Written by the daemon, for an update that has a health check or that the host undid. It removes it when it says Done. */
export interface UpdateProgress {
  version: 1;
  config: string;
  attempt: string;
  /**
   * Activating: about to reboot or restart services, and may never be heard from again.
   * AwaitingHealth: the new config is in force and validates.
   * Reverted: the host undid the update, by its guard or by booting the old entry. The daemon does not try this attempt
   * again. With no health check, `attempt` is empty and the pool halts all the same.
   */
  stage: 'Activating' | 'AwaitingHealth' | 'Reverted';
  /** What is wrong that only the host shows, such as a failed unit. The node cannot pass meanwhile. */
  problem?: string;
}

/** Written by the daemon: how often it has repaired drift by itself on this config. */
export interface RepairCount {
  version: 1;
  config: string;
  count: number;
  lastAt: string;
  stopped?: boolean;
}

/**
 * Written by the controller while the gate refuses to let a node leave service.
 *
 * A daemon asks the gate in one of two ways. `desiredDrain: drain-<config>` is answered in `lastAppliedDrain`, once the
 * gate has passed the node and its pods are gone. A token in `disruptionRequested` is answered in `disruptionGranted`;
 * it stands in for the drain on a one-node cluster, and comes before the drain of a repair.
 */
export interface GateHold {
  version: 1;
  rule: 'halt' | 'pause' | 'window' | 'quorum' | 'budget';
  message: string;
}

/** Written by the controller while a drain is held up. */
export interface DrainBlock {
  version: 1;
  /** `namespace/name`. Unset when it is not a pod that holds the drain up, but `master`, which is out of service. */
  pod?: string;
  budget?: string;
  master?: string;
  message: string;
  /** When this drain was first held up. */
  since?: string;
}

function readVersioned<T extends { version: 1 }>(node: Node, annotation: string): T | undefined {
  const text = node.metadata.annotations?.[annotation];
  if (!text) return undefined;
  try {
    const value = JSON.parse(text) as T | null;
    return value?.version === 1 ? value : undefined;
  } catch {
    // Anyone may edit an annotation. One that is unreadable counts as absent, and its writer replaces it.
    return undefined;
  }
}

const isText = (value: unknown): boolean => typeof value === 'string';

/** One that lacks a field counts as absent too, since a node is reverted on its word. */
export function healthCheckOf(node: Node): HealthCheck | undefined {
  const check = readVersioned<HealthCheck>(node, NodeAnnotation.healthCheck);
  if (!check || !Array.isArray(check.daemonSets) || !Number.isInteger(check.timeoutSeconds)) return undefined;
  return [check.config, check.previous, check.attempt, ...check.daemonSets].every(isText) ? check : undefined;
}

export const updateProgressOf = (node: Node): UpdateProgress | undefined =>
  readVersioned(node, NodeAnnotation.updateProgress);
export const drainBlockOf = (node: Node): DrainBlock | undefined => readVersioned(node, NodeAnnotation.drainBlockedBy);
export const gateHoldOf = (node: Node): GateHold | undefined => readVersioned(node, NodeAnnotation.disruptionHeldBy);
export const repairCountOf = (node: Node): RepairCount | undefined =>
  readVersioned(node, NodeAnnotation.automaticRepairs);
