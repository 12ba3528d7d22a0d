/** One state of the explored cluster. States are never changed in place, so they share what they have in common. */
import type { Node } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import type { MachineConfigNode } from '../../shared/api/machine-config-node.js';
import type { MachineConfiguration } from '../../shared/api/machine-configuration.js';
import type { Level, Orders } from '../../shared/api/node-protocol.js';
import type { MachineConfigPool, PoolRollout } from '../../shared/api/pool.js';
import { poolFor } from '../simulator/checker/policy.js';
import { keyOf, remember, shared } from './parts.js';

/** A config with the first of these kernel arguments leaves the kubelet NotReady. Daemons refuse one with the second. */
export const BAD = 'bad';
export const REFUSED = 'refused';

/** A change to this file restarts a service. */
export const SERVICE_FILE = '/etc/app.conf';
const actions = [{ type: 'Restart' as const, restart: { serviceName: 'app.service' } }];
export const CONFIGURATION: MachineConfiguration = {
  metadata: { name: 'cluster' },
  spec: { nodeDisruptionPolicy: { files: [{ path: SERVICE_FILE, actions }] } },
};

/** What is true of a machine, whatever the API says. */
export interface Host {
  /** The rendered config on its disk. */
  config?: string;
  /** The update in its journal and, until the daemon is cut off, the orders under which it is being made. */
  pending?: { target: string; level?: Level };
  applying?: Orders;
  rebooting?: boolean;
  /** Its daemon has begun to restart services or to reboot, and that is not over. */
  disrupted?: boolean;
  /** It is off or cut off, so its daemon does nothing. */
  down?: boolean;
  pressure?: boolean;
  etcdDown?: boolean;
  drifted?: boolean;
  forceFile?: boolean;
  /** An administrator has asked for a reboot, which is still to come or has come. */
  owesReboot?: boolean;
  rebooted?: boolean;
  /** The guard is armed for this attempt, and would go back to that config. */
  guard?: { attempt: string; previous: string };
  reverted?: { config: string; attempt: string };
  /** A drain has ended, and the node has been cordoned ever since. */
  drained?: boolean;
  cordonedByAdmin?: boolean;
  /** An administrator has written the present grant, or removed the marks that go with it. */
  forged?: boolean;
  /** An administrator moved it or chose its config, so it does not count among the controller's canaries. */
  moved?: boolean;
}

export interface Member {
  node: Node;
  machine: MachineConfigNode;
  host: Host;
  /** What a cache that lags still holds. Each side sees its own writes, so only the other's part can be stale. */
  staleNode?: Node;
  staleStatus?: MachineConfigNode['status'];
  staleSpec?: MachineConfigNode['spec'];
}

export interface Pool {
  object: MachineConfigPool;
  record: PoolRollout;
  deleted?: boolean;
}

/** What has really happened, for the promises. The product's own record of it is not trusted. */
export interface Past {
  /** The rendered configs on which a healthy node has soaked. */
  proven: string[];
  /** By pool, the new kernel arguments of a bad config that has failed there. None once a person has resumed it. */
  failed: Record<string, string[]>;
  /** The nodes that a bad config has reached since a person last allowed another try. */
  harmed: string[];
}

export interface State {
  /** Sources, and the rendered configs made so far. */
  configs: MachineConfig[];
  pools: Pool[];
  members: Member[];
  /** The MachineConfigNodes of Nodes that were deleted. */
  departed: MachineConfigNode[];
  /** Unset while it runs and hears of everything at once. Otherwise it is down, or its cache of that lags. */
  controller?: 'down' | 'staleNode' | 'staleStatus';
  past: Past;
}

/** Something that can happen next. */
export interface Step {
  name: string;
  take(): State;
}

export type Possible = [name: string, isPossible: unknown, take: () => State];

export const possible = (steps: Possible[]): Step[] =>
  steps.filter(([, is]) => is).map(([name, , take]) => ({ name, take }));

export function stateKey({ configs, pools, members, departed, controller, past }: State): string {
  return keyOf([configs, controller, past, ...pools, ...members, ...departed]);
}

/** Every config that was ever stored. A rendered config's name is a hash, so it means the same in every state. */
export const allConfigs = new Map<string | undefined, MachineConfig>();

export const argumentsOf = (config?: string): string[] => allConfigs.get(config)?.spec?.kernelArguments ?? [];
export const isBad = (config?: string): boolean => argumentsOf(config).includes(BAD);
export const isReady = (host: Host): boolean => !host.down && !host.rebooting && !isBad(host.config);
export const isWell = (host: Host): boolean => isReady(host) && !host.pressure && !host.etcdDown;
export const nameOf = ({ node }: Member): string => node.metadata.name;

export const hasConfig = ({ configs }: State, name: string): boolean =>
  configs.some(({ metadata }) => metadata.name === name);

/** With no `config`, it is deleted. */
export function withConfig(state: State, name: string, config?: MachineConfig): State {
  if (config) allConfigs.set(name, config);
  const configs = remember(['config', state.configs, name, config], () => {
    const next = state.configs.filter(({ metadata }) => metadata.name !== name).concat(config ?? []);
    next.sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    return shared(next, { finish: () => next });
  });
  return { ...state, configs };
}

export function withPast(state: State, change: Partial<Past>): State {
  const { proven, failed, harmed } = { ...state.past, ...change };
  const past = shared({ proven: [...new Set(proven)].sort(), failed, harmed: [...new Set(harmed)].sort() });
  return past === state.past ? state : { ...state, past };
}

/** No disturbance changes a pool's selector. */
export function poolOf({ pools }: State, node: Node): Pool | undefined {
  const present = pools.filter(({ deleted }) => !deleted);
  const selectors = present.map(({ object }) => [object.metadata.name, object.spec] as [string, object]);
  const name = remember(['pool', node, ...selectors.map(([name]) => name)], () =>
    poolFor(node.metadata.labels ?? {}, selectors),
  );
  return present.find(({ object }) => object.metadata.name === name);
}

export const sharedPool = (pool: Pool): Pool => shared(pool, { finish: (copy) => copy });

export function withPool(state: State, pool: Pool): State {
  const { name } = pool.object.metadata;
  return { ...state, pools: state.pools.map((each) => (each.object.metadata.name === name ? pool : each)) };
}

const setFields = <T extends object>(fields?: T): T =>
  Object.fromEntries(Object.entries(fields ?? {}).filter(([, value]) => value)) as T;

/** The kubelet reports a change of the host at once. The Node also holds what the master's etcd pod would say. */
function reported({ metadata, spec }: Node, host: Host): Node {
  const conditions = Object.entries({ Ready: isReady(host), DiskPressure: host.pressure, Etcd: !host.etcdDown });
  const taints = (spec?.taints ?? []).toSorted((a, b) => (a.key < b.key ? -1 : 1));
  return {
    metadata: { ...metadata, annotations: setFields(metadata.annotations) },
    spec: setFields({ ...spec, taints }),
    status: { conditions: conditions.map(([type, is]) => ({ type, status: is ? 'True' : 'False' })) },
  };
}

export function changed(member: Member, { host: change, ...objects }: Partial<Member> = {}): Member {
  const next = { ...member, ...objects };
  const host = setFields({ ...member.host, ...change });
  if (!next.node.spec?.unschedulable) delete host.drained;
  if (!next.machine.spec.grant && !host.disrupted) delete host.forged;
  const finish = (copy: Member): Member => ({ ...copy, node: shared(copy.node), machine: shared(copy.machine) });
  return shared({ ...next, host, node: reported(next.node, host) }, { finish });
}

export function replaced(state: State, member: Member, next: Member): State {
  return next === member ? state : { ...state, members: state.members.map((each) => (each === member ? next : each)) };
}

/** For a change that is not the controller's own, which a cache that lags does not get. `label` stands for `make`. */
export function withChange(state: State, member: Member, label: string, make: () => Partial<Member>): State {
  const { controller: lag } = state;
  const next = remember([label, member, lag], () => {
    const after = changed(member, make());
    if (lag === 'staleNode' && after.node !== member.node)
      return changed(after, { staleNode: member.staleNode ?? member.node });
    if (lag !== 'staleStatus' || shared(after.machine.status) === shared(member.machine.status)) return after;
    return changed(member, { ...make(), staleStatus: member.staleStatus ?? member.machine.status });
  });
  return replaced(state, member, next);
}

/** The member as the controller's caches hold it. */
export function asHeard(member: Member): Member {
  const { node, machine, staleNode, staleStatus } = member;
  if (!staleNode && !staleStatus) return member;
  return remember(['heard', member], () => ({
    ...member,
    node: shared(staleNode ?? node),
    machine: shared({ ...machine, status: staleStatus ?? machine.status }),
  }));
}

export function caughtUp(member: Member): Member {
  return remember(['caught up', member], () => changed(member, { staleNode: undefined, staleStatus: undefined }));
}
