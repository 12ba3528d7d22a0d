import { isDeepStrictEqual } from 'node:util';
import type { ControllerConfig } from '../../../shared/api/controller-config.js';
import type { KubeObject, Node, PodDisruptionBudget } from '../../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../../shared/api/machine-config.js';
import type { MachineConfigNode } from '../../../shared/api/machine-config-node.js';
import type { MachineConfiguration } from '../../../shared/api/machine-configuration.js';
import { ROLE_LABEL } from '../../../shared/api/names.js';
import type { MachineConfigPool } from '../../../shared/api/pool.js';
import {
  Budgets,
  ControllerConfigs,
  MachineConfigNodes,
  MachineConfigs,
  MachineConfigurations,
  Nodes,
  Pools,
  type Resource,
  resource,
} from '../../../shared/api/resources.js';
import { getOrInsert } from '../../../shared/lists.js';
import type { KubeClient, Selection } from '../../../shared/runtime/client.js';
import { Informer } from '../../../shared/runtime/informer.js';
import type { Logger } from '../../../shared/runtime/log.js';
import type { WholePod } from '../cluster/pod.js';
import { type History, type RecordedNode, recordNode, recordPool } from '../history.js';

export const WholePods = resource<WholePod>('v1', 'Pod');

/** Pods and Jobs with this label are stored and no more: nothing runs them, and the simulator does not hold them. */
export const UNMODELLED_LABEL = 'simulator.mcfg/unmodelled';
export const MODELLED = { labelSelector: `!${UNMODELLED_LABEL}` };

const RETRY_MS = 50;

export const versionOf = (object: KubeObject | undefined): number => Number(object?.metadata.resourceVersion ?? 0);

interface Watch {
  cache: Pick<Informer<KubeObject>, 'get' | 'list' | 'synced'>;
  list(): Promise<{ items: KubeObject[] }>;
}

/** The simulator's one watch of each kind. It feeds the history, and every model reads from it. */
export class Observer {
  readonly nodes: Informer<Node>;
  readonly machines: Informer<MachineConfigNode>;
  readonly pools: Informer<MachineConfigPool>;
  readonly configs: Informer<MachineConfig>;
  readonly controllerConfigs: Informer<ControllerConfig>;
  readonly configurations: Informer<MachineConfiguration>;
  readonly pods: Informer<WholePod>;
  readonly budgets: Informer<PodDisruptionBudget>;
  readonly synced: Promise<unknown>;
  /** The last version of every config seen, even one that was deleted since. */
  readonly archive = new Map<string, MachineConfig>();
  /** Counts every change seen, so that a quiet cluster can be told from a busy one. */
  changes = 0;
  private readonly watches: Watch[] = [];
  private readonly podsByNamespace = new Map<string | undefined, Map<string, WholePod>>();

  constructor(client: KubeClient, history: History, { signal, log }: { signal: AbortSignal; log: Logger }) {
    // The controller and daemons back off after an outage. If this did too, it would judge them on stale state.
    const options = { signal, log, delayAfter: () => RETRY_MS };
    const watch = <T extends KubeObject>(kind: Resource<T>, selection?: Selection): Informer<T> => {
      const cache = new Informer(client, kind, { ...options, ...selection });
      cache.onChange(() => this.changes++);
      this.watches.push({ cache, list: () => client.list(kind, selection) });
      return cache;
    };
    this.nodes = watch(Nodes);
    this.machines = watch(MachineConfigNodes);
    this.pools = watch(Pools);
    this.configs = watch(MachineConfigs);
    this.controllerConfigs = watch(ControllerConfigs);
    this.configurations = watch(MachineConfigurations);
    this.pods = watch(WholePods, MODELLED);
    this.budgets = watch(Budgets);
    this.synced = Promise.all(this.watches.map(({ cache }) => cache.synced));

    this.pods.onChange((now, before) => {
      const { name, namespace } = ((now ?? before) as WholePod).metadata;
      const pods = getOrInsert(this.podsByNamespace, namespace, () => new Map());
      if (now) pods.set(name, now);
      else pods.delete(name);
    });

    let newest = 0;
    // A deletion comes with no version of its own, and happened after all that was seen before it.
    const stamp = (object: KubeObject | undefined): number => {
      newest = Math.max(newest, versionOf(object));
      return versionOf(object) || newest;
    };
    this.configs.onChange((now) => now && this.archive.set(now.metadata.name, now));
    const recorded = new Map<string, RecordedNode | undefined>();
    // A change of the MachineConfigNode takes the Node's version, which keeps the Node's own changes in their order.
    const record = (now: KubeObject | undefined, before: KubeObject | undefined): void => {
      const name = (now ?? before)?.metadata.name ?? '';
      const node = this.nodes.get(name);
      const facts = node && recordNode(node, this.machines.get(name));
      if (isDeepStrictEqual(facts, recorded.get(name))) return;
      recorded.set(name, facts);
      history.record({ type: 'node', node: name, version: stamp(node), facts });
    };
    for (const informer of [this.nodes, this.machines]) informer.onChange(record);
    const roleOf = (source: string): string | undefined => this.archive.get(source)?.metadata.labels?.[ROLE_LABEL];
    this.pools.onChange((now, before) => {
      const pool = (now ?? before)?.metadata.name ?? '';
      history.record({ type: 'pool', pool, version: stamp(now), facts: now && recordPool(now, roleOf) });
    });
  }

  /** Asks the API server whether every watch is up to date. */
  async isCurrent(): Promise<boolean> {
    const answers = this.watches.map(async ({ cache, list }) => {
      const { items } = await list();
      const isSeen = (item: KubeObject): boolean =>
        versionOf(item) <= versionOf(cache.get(item.metadata.name, item.metadata.namespace));
      return items.length === cache.list().length && items.every(isSeen);
    });
    return (await Promise.all(answers)).every(Boolean);
  }

  podsIn(namespace: string | undefined): WholePod[] {
    return [...(this.podsByNamespace.get(namespace)?.values() ?? [])];
  }
}
