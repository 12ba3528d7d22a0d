import { setMaxListeners } from 'node:events';
import { LEASE_NAME } from '../../shared/api/installation.js';
import { isA, KINDS, type Kind } from '../../shared/api/kinds.js';
import type { KubeObject, Lease, Node, PodDisruptionBudget } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import type { MachineConfigNode } from '../../shared/api/machine-config-node.js';
import { MachineConfigs, Nodes } from '../../shared/api/resources.js';
import { UserError } from '../../shared/errors.js';
import type { SnapshotObjects } from '../../shared/pool/snapshot.js';
import { isRenderedConfig } from '../../shared/render/sources.js';
import { sleep } from '../../shared/runtime/backoff.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { Informer } from '../../shared/runtime/informer.js';
import { createLogger, type Logger } from '../../shared/runtime/log.js';
import { findLease } from '../../shared/runtime/namespace.js';
import { collectInput } from '../input/input.js';
import { printMessages } from '../output/print.js';
import { printable } from '../output/text.js';
import { canList } from './access.js';

// Changes that arrive together are looked at together.
const GATHER_MS = 100;
const FIRST_READ_MS = 120_000;
const WARNING_INTERVAL_MS = 30_000;
const LEASE_POLL_MS = 5000;
// A cluster need not serve the other kinds, and a reader of pools need not be allowed them.
const OPTIONAL = [403, 404];

export interface ClusterState extends SnapshotObjects {
  nodes: Node[];
  machineConfigNodes: MachineConfigNode[];
  budgets?: PodDisruptionBudget[];
  redacted?: Set<MachineConfig>;
  /** Why no controller can be running, going by its Lease. A dump never says. */
  noController?: string;
}

export interface ReadOptions {
  /** Rendered configs are large and many, so a live read keeps only their metadata unless this is set. */
  renderedSpecs?: boolean;
}

function trim(object: KubeObject, { renderedSpecs }: ReadOptions): KubeObject {
  delete object.metadata.managedFields;
  if (isA(Nodes, object)) object.status = { conditions: object.status?.conditions };
  else if (isA(MachineConfigs, object) && isRenderedConfig(object) && !renderedSpecs) delete object.spec;
  return object;
}

/** Upstream's controller holds the same Lease. A second lease period allows for a change of leader, and for our clock. */
async function whyNoController(client: KubeClient): Promise<string | undefined> {
  let lease: Lease | undefined;
  try {
    lease = await findLease(client);
  } catch {
    // Whoever may not read the Lease learns nothing from it, and the watches report an outage.
    return undefined;
  }
  const { holderIdentity, renewTime = '', leaseDurationSeconds = 0 } = lease?.spec ?? {};
  if (!holderIdentity) return `none holds the Lease ${LEASE_NAME}`;
  const hasLapsed = Date.parse(renewTime) + 2 * leaseDurationSeconds * 1000 < Date.now();
  return hasLapsed ? `the Lease ${LEASE_NAME} was last renewed at ${renewTime.replace(/\.\d+/, '')}` : undefined;
}

/** An informer's warnings as plain lines, and not one for each retry. */
function connectionWarnings(): Logger {
  let warnedAt = Number.NEGATIVE_INFINITY;
  const write = (line: string): void => {
    if (performance.now() - warnedAt < WARNING_INTERVAL_MS) return;
    warnedAt = performance.now();
    printMessages([printable(`warning: ${(JSON.parse(line) as { error?: string }).error}; retrying`)]);
  };
  return createLogger({ level: 'warn', destination: { write } });
}

/**
 * The cluster as it is, and again after each change, until the signal aborts. The first state is read after the call,
 * so it holds every earlier write. A cluster that cannot be read at the start is an error; later outages are waited out.
 */
export async function* clusterStates(
  client: KubeClient,
  signal: AbortSignal,
  reading: ReadOptions = {},
): AsyncGenerator<ClusterState> {
  const kinds = Object.values<Kind>(KINDS).filter(({ role }) => role !== 'workload');
  const served = await Promise.all(kinds.map((kind) => canList(client, kind, kind.required ? [] : OPTIONAL)));
  const listed = kinds.filter(({ generator }, index) => generator && served[index]).map(({ kind }) => kind);
  let noController = await whyNoController(client);
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const options = {
    signal: stop.signal,
    log: connectionWarnings(),
    trim: (object: KubeObject) => trim(object, reading),
  };
  const informers = kinds.filter((_, index) => served[index]).map((kind) => new Informer(client, kind, options));
  let wake = (): void => undefined;
  for (const informer of informers) informer.onChange(() => wake());
  // A Lease that lapses sends no event.
  const leasePoll = setInterval(async () => {
    const before = noController;
    noController = await whyNoController(client);
    if (noController !== before) wake();
  }, LEASE_POLL_MS);
  const end = (): void => {
    clearInterval(leasePoll);
    stop.abort();
    wake();
  };
  signal.addEventListener('abort', end);
  // Informers never give up, which is right only once they have read something.
  const givingUp = setTimeout(() => stop.abort(), FIRST_READ_MS);
  try {
    if (!signal.aborted) await Promise.all(informers.map(({ synced }) => synced));
    clearTimeout(givingUp);
    if (stop.signal.aborted && !signal.aborted)
      throw new UserError(`cannot read ${client.server} in ${FIRST_READ_MS / 1000} s`);
    while (!signal.aborted) {
      const changed = new Promise<void>((resolve) => {
        wake = resolve;
      });
      yield {
        ...collectInput(informers.flatMap((each) => each.list().map((object) => ({ object })))),
        listed,
        noController,
      };
      await changed;
      await sleep(GATHER_MS, signal);
    }
  } finally {
    clearTimeout(givingUp);
    signal.removeEventListener('abort', end);
    end();
  }
}

export async function clusterState(client: KubeClient, reading: ReadOptions = {}): Promise<ClusterState> {
  const states = clusterStates(client, new AbortController().signal, reading);
  const { value } = await states.next();
  await states.return(undefined);
  return value;
}
