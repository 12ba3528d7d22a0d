import type { Node } from '../api/kubernetes.js';
import { annotationOf } from '../api/node-state.js';
import type { MachineConfigPool } from '../api/pool.js';
import { poolSelects } from '../api/selector.js';

export interface Membership {
  pool?: MachineConfigPool;
  /** The custom pools that all claim the node. It then belongs to none, and is left alone. */
  conflict?: string[];
  /** A custom pool that selects a master, and so does not get it. */
  overruled?: string;
}

const isCustom = ({ metadata }: MachineConfigPool): boolean => metadata.name !== 'master' && metadata.name !== 'worker';

const roleLabel = (role: string): string => `node-role.kubernetes.io/${role}`;
const [MASTER, CONTROL_PLANE, ETCD] = [roleLabel('master'), roleLabel('control-plane'), roleLabel('etcd')];

/**
 * kubeadm, k3s and RKE2 have other names for the master role, and a selector cannot say "or". The value is one that
 * only `Exists` matches, so a pool that asks for `master: ""` gains no node.
 */
function withMasterRole(labels: Record<string, string> = {}): Record<string, string> {
  return CONTROL_PLANE in labels || ETCD in labels ? { [MASTER]: '(implied)', ...labels } : labels;
}

/** The pool `master` comes before a custom pool, and that before `worker`. */
export function poolOfNode(node: Node, pools: MachineConfigPool[]): Membership {
  const { labels } = node.metadata;
  if (labels?.['kubernetes.io/os'] === 'windows') return {};
  const matching = pools.filter((pool) =>
    poolSelects(pool.spec.nodeSelector, pool.metadata.name === 'master' ? withMasterRole(labels) : labels),
  );
  const custom = matching.filter(isCustom);
  if (custom.length > 1) return { conflict: custom.map((pool) => pool.metadata.name).sort() };
  const master = matching.find((pool) => pool.metadata.name === 'master');
  if (master && custom[0]) return { pool: master, overruled: custom[0].metadata.name };
  const pool = master ?? custom[0] ?? matching[0];
  return pool ? { pool } : {};
}

/** The pool in a name of the form `rendered-<pool>-<hash>`. */
export function poolOfRenderedName(name: string): string | undefined {
  return /^rendered-(.+)-[0-9a-f]{32}$/.exec(name)?.[1];
}

/**
 * The labels owed to a new node that was provisioned from a custom pool's config. Its kubelet may not set role labels,
 * and without them the node would be rebooted into worker's config.
 */
export function owedPoolLabels(node: Node, pools: MachineConfigPool[]): Record<string, string> | undefined {
  const first = annotationOf(node, 'firstPivotConfig');
  if (!first || first !== annotationOf(node, 'desiredConfig') || annotationOf(node, 'customPoolLabelsApplied')) {
    return undefined;
  }
  const origin = pools.find((pool) => isCustom(pool) && pool.metadata.name === poolOfRenderedName(first));
  const { pool, conflict } = poolOfNode(node, pools);
  const placedElsewhere = conflict || (pool && pool !== origin && pool.metadata.name !== 'worker');
  return placedElsewhere ? undefined : origin?.spec.nodeSelector?.matchLabels;
}
