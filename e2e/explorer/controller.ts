/** The real pure core, driven as controller/ drives it. Each write to a Node is judged as it is made. */

import type { Node } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { evaluate } from '../../shared/pool/evaluate.js';
import { activeCheck } from '../../shared/pool/node.js';
import { type Snapshot, snapshotOf } from '../../shared/pool/snapshot.js';
import { targetOf } from '../../shared/pool/target.js';
import { drainedChange, outsideDrain } from '../../shared/rollout/drain.js';
import { type GateRules, mayDrain } from '../../shared/rollout/gate.js';
import { healthFacts, judgeHealth } from '../../shared/rollout/health.js';
import { applyChange, type NodeChange, upkeepChange } from '../../shared/rollout/node-change.js';
import { BrokenPromise, judgeWrite } from './promises.js';
import { isReady, type Machine, named, type Parts, type State, type Step, withMachine, withPool } from './state.js';

const NOON = Date.parse('2026-06-03T12:00Z');
/** A timer runs out when its start is moved back to here, so that timers can end in any order. */
const LONG_AGO = '2026-01-01T00:00:00.000Z';
const MAX_ROUNDS = 30;
const MAX_REMEMBERED = 100_000;

/** The writes that one look at the cluster gives. */
interface Writes {
  pool?: MachineConfigPool;
  configs?: State['configs'];
  nodes: Node[];
}

export class Controller {
  private readonly parts: Parts;
  private readonly rules: GateRules | undefined;
  private readonly results = new Map<string, unknown>();
  private readonly inputs = new Map<unknown, number>();
  private readonly looks = new Map<string, Writes | undefined>();
  private last: { state: State; snapshot: Snapshot } | undefined;

  constructor(parts: Parts, rules?: GateRules) {
    this.parts = parts;
    this.rules = rules;
  }

  /** A running controller answers each event before the next. One that was down finds many at once. */
  run(start: State, order = start.pools.map((_, index) => index).reverse()): State {
    let state = this.parts.share(start);
    for (let round = 0; state.controller !== 'down'; round++) {
      if (round === MAX_ROUNDS) throw new BrokenPromise('convergence', 'the controller never stops writing');
      const before = state;
      for (const queue of [...order, 'nodes' as const]) state = this.work(state, queue);
      if (state === before) break;
    }
    return state;
  }

  /** What waits for pods or for the clock, and so may come at any later time. */
  steps(state: State): Step[] {
    const indices = state.pools.map((_, index) => index);
    const starts = (state.controller === 'down' ? [indices, indices.toReversed()] : []).map((order) => ({
      name: `the controller starts, with pool ${state.pools[order[0] ?? 0]?.metadata.name}`,
      take: () => this.run({ ...state, controller: 'up' }, order),
    }));
    return [
      ...starts,
      ...state.machines.flatMap((machine) => [...this.drainEnd(state, machine), ...healthTimeout(state, machine)]),
      ...state.pools.flatMap((pool) => canaryTimer(state, pool)),
    ];
  }

  private snapshot(state: State): Snapshot {
    if (this.last?.state === state) return this.last.snapshot;
    const { configs, pools, machines } = state;
    const get = <V>(pool: string, work: string, inputs: unknown[], make: () => V): V => {
      for (const input of inputs) if (!this.inputs.has(input)) this.inputs.set(input, this.inputs.size);
      const key = `${pool} ${work} ${inputs.map((input) => this.inputs.get(input))}`;
      if (!this.results.has(key)) this.results.set(key, make());
      return this.results.get(key) as V;
    };
    this.last = {
      state,
      snapshot: snapshotOf({ configs, pools, nodes: machines.map(({ node }) => node) }, { memo: { get } }),
    };
    return this.last.snapshot;
  }

  private work(state: State, queue: number | 'nodes'): State {
    if (state.controller === 'down') return state;
    const key = `${queue} ${this.parts.clusterKey(state)}`;
    if (this.looks.size > MAX_REMEMBERED) this.looks.clear();
    if (!this.looks.has(key))
      this.looks.set(key, queue === 'nodes' ? this.lookAtNodes(state) : this.lookAtPool(state, queue));
    const writes = this.looks.get(key);
    if (!writes) return state;
    let next = { ...(writes.pool ? withPool(state, writes.pool) : state), configs: writes.configs ?? state.configs };
    if (writes.pool && writes.nodes.length > 0 && state.controller === 'dying') return { ...next, controller: 'down' };
    for (const node of writes.nodes) next = write(next, node);
    return this.parts.share(next);
  }

  /** controller/pool/pool-sync.ts */
  private lookAtPool(state: State, index: number): Writes | undefined {
    const stored = state.pools[index] as MachineConfigPool;
    const snapshot = this.snapshot(state);
    const now = new Date(NOON + state.tick);
    // It reads nodes only to keep the record of a config that was pruned, and none is here.
    const target = snapshot.memo.get('', `target ${state.tick}`, [stored, ...state.configs], () =>
      targetOf(snapshot, stored, now),
    );
    const result = evaluate(snapshot, stored, now, { target, rules: this.rules });
    // No decision reads these, and their times would make equal states differ.
    const { conditions: _, ...status } = result.pool.status ?? {};
    const pool = this.parts.one({ ...result.pool, status });
    const { rendered } = result.target;
    const configs =
      rendered && !named(state.configs, rendered.metadata.name)
        ? [...state.configs, this.parts.one(rendered)]
        : undefined;
    const nodes = result.changes.flatMap(({ node, change }) =>
      this.changed(snapshot.nodes.object(node.name) as Node, change),
    );
    return pool === stored && !configs && nodes.length === 0 ? undefined : { pool, configs, nodes };
  }

  /** controller/node/upkeep.ts and health.ts, and the part of controller/drain/drainer.ts that waits for no pod. */
  private lookAtNodes(state: State): Writes | undefined {
    const snapshot = this.snapshot(state);
    const verdict = (node: Node): NodeChange | undefined => {
      const facts = healthFacts(snapshot, node, [], new Date(NOON + state.tick));
      const check = facts && judgeHealth(facts);
      return check === facts?.check ? undefined : { annotations: { healthCheck: JSON.stringify(check) } };
    };
    const nodes = state.machines.flatMap(({ node }) =>
      [upkeepChange(snapshot, node), outsideDrain(node), verdict(node)]
        .flatMap((change) => this.changed(node, change))
        .slice(0, 1),
    );
    return nodes.length > 0 ? { nodes } : undefined;
  }

  private changed(node: Node, change: NodeChange | undefined): Node[] {
    const next = applyChange(node, change);
    return next === node ? [] : [this.parts.node(next)];
  }

  private drainEnd(state: State, { node }: Machine): Step[] {
    const { name } = node.metadata;
    if (state.controller === 'down' || !node.spec?.unschedulable || !mayDrain(this.snapshot(state), name, this.rules))
      return [];
    return [{ name: `the drain of ${name} ends`, take: () => write(state, applyChange(node, drainedChange(node))) }];
  }
}

function write(state: State, node: Node): State {
  const machine = state.machines.find((each) => each.node.metadata.name === node.metadata.name) as Machine;
  const taken = judgeWrite(state, machine, node);
  return withMachine(state, machine, node, taken === Boolean(machine.host.taken) ? undefined : { taken });
}

/** It is taken to be long enough for a boot, so it passes only for a node that is really unwell. */
function healthTimeout(state: State, machine: Machine): Step[] {
  const { node, host } = machine;
  const check = activeCheck(node);
  const isWell = isReady(state, { ...host, rebooting: false }) && !host.pressure;
  if (isWell || !check?.startedAt || check.startedAt === LONG_AGO || check.verdict) return [];
  const annotations = { healthCheck: JSON.stringify({ ...check, startedAt: LONG_AGO }) };
  return [
    {
      name: `the health timeout of ${node.metadata.name} passes`,
      take: () => withMachine(state, machine, applyChange(node, { annotations })),
    },
  ];
}

function canaryTimer(state: State, pool: MachineConfigPool): Step[] {
  const { canary } = pool.status ?? {};
  return (['healthySince', 'unhealthySince'] as const).flatMap((timer) => {
    if (!canary?.[timer] || canary[timer] === LONG_AGO) return [];
    const status = { ...pool.status, canary: { ...canary, [timer]: LONG_AGO } };
    const what = timer === 'healthySince' ? 'soak' : "unhealthy canary's timeout";
    return {
      name: `the ${what} of pool ${pool.metadata.name} passes`,
      take: () => withPool(state, { ...pool, status }),
    };
  });
}
