import type { KubeClient } from '../../shared/runtime/client.js';
import type { Logger } from '../../shared/runtime/log.js';
import type { ManagedNode } from '../contract.js';
import type { OwnNode } from './own-node.js';
import type { Reporter } from './reporter.js';

/** What every step of the reconciler works with. */
export interface Context {
  client: KubeClient;
  /** The Node object in the cluster. */
  node: OwnNode;
  /** The machine itself. */
  machine: ManagedNode;
  reporter: Reporter;
  log: Logger;
}
