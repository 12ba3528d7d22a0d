/** What the reports on nodes, pools and configs share. */
import type { Severity } from '../../shared/api/kubernetes.js';
import { NAMESPACE } from '../../shared/api/names.js';
import { type Snapshot, snapshotOf } from '../../shared/pool/snapshot.js';
import type { ClusterState, SourceOptions } from '../cluster/state.js';
import { type Suggest, suggestFor } from '../cluster/suggest.js';

/** Something wrong, or something being waited for. */
export interface Problem {
  reason: string;
  severity: Severity;
  message: string;
  /** The command to run next. Only a wait that ends by itself has none. */
  next?: string;
}

export interface ReportContext {
  state: ClusterState;
  snapshot: Snapshot;
  suggest: Suggest;
}

export function contextOf(state: ClusterState, options: SourceOptions): ReportContext {
  const snapshot = snapshotOf(state);
  const stored = new Set(state.configs);
  // A generated config that the controller has yet to write is no version that any pool has on record.
  snapshot.configs = snapshot.configs.map((config) =>
    stored.has(config) ? config : { ...config, metadata: { ...config.metadata, uid: undefined } },
  );
  return { state: { ...state, pools: snapshot.pools }, snapshot, suggest: suggestFor(options) };
}

export const controllerPodsCommand = (suggest: Suggest): string => suggest.kubectl('get', 'pods', '-n', NAMESPACE);

export function controllerProblem({ state: { noController }, suggest }: ReportContext): Problem | undefined {
  if (!noController) return undefined;
  const message = `no controller is running, so nothing renders or rolls out: ${noController}`;
  return { reason: 'NoController', severity: 'Warning', message, next: controllerPodsCommand(suggest) };
}
