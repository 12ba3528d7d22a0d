import { CONTROLLER_CONFIG_NAME } from '../../shared/api/controller-config.js';
import type { KubeObject, Node } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import {
  ControllerConfigs,
  MachineConfigNodes,
  MachineConfigs,
  Nodes,
  Pools,
  type Resource,
} from '../../shared/api/resources.js';
import { UserError } from '../../shared/errors.js';
import { isRenderedConfig } from '../../shared/render/sources.js';
import { sleep } from '../../shared/runtime/backoff.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { Informer } from '../../shared/runtime/informer.js';
import { createLogger, type Logger } from '../../shared/runtime/log.js';
import { printMessages } from '../output/print.js';
import { printable } from '../output/text.js';
import { canList } from './access.js';
import type { ClusterState } from './state.js';

// Changes that arrive together are looked at together.
const GATHER_MS = 100;
const FIRST_READ_MS = 120_000;
const WARNING_INTERVAL_MS = 30_000;
// Older upstream releases have no MachineConfigNodes, and a reader of pools need not be allowed these two kinds.
const OPTIONAL = [403, 404];

function trimNode({ metadata, spec, status }: Node): Node {
  return { metadata: { ...metadata, managedFields: undefined }, spec, status: { conditions: status?.conditions } };
}

function trimConfig(config: MachineConfig): MachineConfig {
  return isRenderedConfig(config) ? { metadata: config.metadata } : config;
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
export async function* clusterStates(client: KubeClient, signal: AbortSignal): AsyncGenerator<ClusterState> {
  await Promise.all([Pools, MachineConfigs, Nodes].map((resource) => canList(client, resource)));
  const [hasMachines, hasControllerConfig] = await Promise.all(
    [MachineConfigNodes, ControllerConfigs].map((resource) => canList(client, resource, OPTIONAL)),
  );
  const stop = new AbortController();
  const log = connectionWarnings();
  const synced: Promise<void>[] = [];
  let wake = (): void => undefined;
  const follow = <T extends KubeObject>(resource: Resource<T>, trim?: (object: T) => T): Informer<T> => {
    const informer = new Informer(client, resource, { signal: stop.signal, log, trim });
    informer.onChange(() => wake());
    synced.push(informer.synced);
    return informer;
  };
  const [pools, configs, nodes] = [follow(Pools), follow(MachineConfigs, trimConfig), follow(Nodes, trimNode)];
  const machines = hasMachines ? follow(MachineConfigNodes) : undefined;
  const controllerConfigs = hasControllerConfig ? follow(ControllerConfigs) : undefined;
  const end = (): void => {
    stop.abort();
    wake();
  };
  signal.addEventListener('abort', end);
  // Informers never give up, which is right only once they have read something.
  const givingUp = setTimeout(() => stop.abort(), FIRST_READ_MS);
  try {
    if (!signal.aborted) await Promise.all(synced);
    clearTimeout(givingUp);
    if (stop.signal.aborted && !signal.aborted)
      throw new UserError(`cannot read ${client.server} in ${FIRST_READ_MS / 1000} s`);
    while (!signal.aborted) {
      const changed = new Promise<void>((resolve) => {
        wake = resolve;
      });
      yield {
        pools: pools.list(),
        configs: configs.list(),
        nodes: nodes.list(),
        machineConfigNodes: machines?.list() ?? [],
        controllerConfig: controllerConfigs?.get(CONTROLLER_CONFIG_NAME),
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

export async function clusterState(client: KubeClient): Promise<ClusterState> {
  const states = clusterStates(client, new AbortController().signal);
  const { value } = await states.next();
  await states.return(undefined);
  return value;
}
