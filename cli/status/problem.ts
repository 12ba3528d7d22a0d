import type { Severity } from '../../shared/api/kubernetes.js';
import type { ClusterState } from '../cluster/state.js';
import type { Suggest } from '../cluster/suggest.js';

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
  suggest: Suggest;
}
