/** One state of the explored cluster. States are never changed in place, so they share what they have in common. */
import type { Node } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { annotationOf } from '../../shared/api/node-state.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { poolFor } from '../simulator/checker/policy.js';

/** A config with the first of these kernel arguments leaves the kubelet NotReady. Daemons refuse one with the second. */
export const BAD = 'bad';
export const REFUSED = 'refused';

/** What is true of a machine, whatever its Node says. */
export interface Host {
  /** The rendered config on its disk. */
  config: string;
  rebooting?: boolean;
  /** It is off or cut off, so its daemon does nothing. */
  down?: boolean;
  pressure?: boolean;
  drifted?: boolean;
  forceFile?: boolean;
  /** The guard is armed for this attempt, and would go back to that config. */
  guard?: { attempt: string; previous: string };
  /** The attempt that the guard undid. */
  reverted?: string;
  /** The controller has let it leave service, and it has not been back since. */
  taken?: boolean;
  cordonedByAdmin?: boolean;
  /** An administrator has written a grant or a drain's answer, which the daemon cannot tell from the controller's. */
  forged?: boolean;
  /** An administrator moved it or chose its config, so it does not count among the controller's canaries. */
  moved?: boolean;
}

export interface Machine {
  node: Node;
  host: Host;
}

export interface State {
  /** Sources, and the rendered configs made so far. */
  configs: MachineConfig[];
  pools: MachineConfigPool[];
  machines: Machine[];
  /** `dying`: it is killed in its next pass that has a Node to write, after it has stored the pool. */
  controller: 'up' | 'dying' | 'down';
  /** The clock, in milliseconds. It moves only where the core needs a new time to tell two attempts or halts apart. */
  tick: number;
  /** The rendered configs on which a node has been Done and healthy. */
  ran: string[];
}

/** Something that can happen next. */
export interface Step {
  name: string;
  take(): State;
}

export const named = <T extends { metadata: { name: string } }>(
  objects: T[],
  name: string | undefined,
): T | undefined => objects.find(({ metadata }) => metadata.name === name);

export const argumentsOf = ({ configs }: State, config: string): string[] =>
  named(configs, config)?.spec?.kernelArguments ?? [];

export const isReady = (state: State, host: Host): boolean =>
  !host.down && !host.rebooting && !argumentsOf(state, host.config).includes(BAD);

const poolNames = new WeakMap<object, string | undefined>();

/** No disturbance changes a pool's selector. */
export function poolOf({ pools }: State, node: Node): MachineConfigPool | undefined {
  if (!poolNames.has(node))
    poolNames.set(
      node,
      poolFor(
        node.metadata.labels ?? {},
        pools.map((pool) => [pool.metadata.name, pool.spec]),
      ),
    );
  return named(pools, poolNames.get(node));
}

export function withPool(state: State, pool: MachineConfigPool): State {
  return { ...state, pools: state.pools.map((each) => (each.metadata.name === pool.metadata.name ? pool : each)) };
}

/** The kubelet reports a change of the host at once. */
export function withStatus(state: State, node: Node, host: Host): Node {
  const ready = { type: 'Ready', status: isReady(state, host) ? 'True' : 'False' } as const;
  const pressure = { type: 'DiskPressure', status: host.pressure ? 'True' : 'False' } as const;
  return { ...node, status: { conditions: [ready, pressure] } };
}

export function withMachine(state: State, machine: Machine, node: Node, change: Partial<Host> = {}): State {
  const differs = Object.entries(change).some(
    ([field, value]) => (value || undefined) !== (machine.host[field as keyof Host] || undefined),
  );
  if (!differs && node === machine.node) return state;
  const host = differs ? { ...machine.host, ...change } : machine.host;
  const next = { node: differs ? withStatus(state, node, host) : node, host };
  const isProof =
    annotationOf(node, 'state') === 'Done' &&
    annotationOf(node, 'currentConfig') === host.config &&
    isReady(state, host) &&
    !host.pressure;
  return {
    ...state,
    machines: state.machines.map((each) => (each === machine ? next : each)),
    ran: isProof && !state.ran.includes(host.config) ? [...state.ran, host.config] : state.ran,
  };
}

/** Its fields that are set, in order of name. */
function sorted(fields: object = {}): unknown[] {
  return Object.entries(fields)
    .filter(([, value]) => value)
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

/** Keeps one copy of each part of a state, and numbers it, so that two states compare by a short key. */
export class Parts {
  private readonly byText = new Map<string, object>();
  private readonly ids = new Map<object, number>();

  /** `identity` gives what two parts must share to be the same. */
  one<T extends object>(part: T, identity = (): unknown => part): T {
    if (this.ids.has(part)) return part;
    const text = JSON.stringify(identity());
    const known = this.byText.get(text);
    if (known) return known as T;
    this.byText.set(text, part);
    this.ids.set(part, this.ids.size);
    return part;
  }

  node(node: Node): Node {
    const { metadata, spec, status } = node;
    const taints = (): unknown => spec?.taints?.map(({ key }) => key).sort() ?? [];
    return this.one(node, () => [
      metadata.name,
      Object.keys(metadata.labels ?? {}).sort(),
      sorted(metadata.annotations),
      !spec?.unschedulable,
      taints(),
      status,
    ]);
  }

  share(state: State): State {
    return {
      ...state,
      configs: state.configs.map((config) => this.one(config)),
      pools: state.pools.map((pool) => this.one(pool)),
      machines: state.machines.map(({ node, host }) => ({
        node: this.node(node),
        host: this.one(host, () => sorted(host)),
      })),
    };
  }

  /** Of parts that `share` gave. */
  idsOf(parts: object[]): string {
    let ids = '';
    for (const part of parts) ids += `${this.ids.get(part)},`;
    return ids;
  }

  key({ configs, pools, machines, controller, tick, ran }: State): string {
    const proven = configs.map(({ metadata }) => Number(ran.includes(metadata.name))).join('');
    const nodes = machines.map(({ node, host }) => this.idsOf([node, host])).join('');
    return [tick, this.idsOf(configs), this.idsOf(pools), nodes, controller, proven].join();
  }
}
