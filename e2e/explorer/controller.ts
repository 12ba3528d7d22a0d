/** The real pure core, driven as controller/ drives it. Each write to a Node is judged as it is made. */

import { isDeepStrictEqual } from 'node:util';
import type { Node } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { evaluate } from '../../shared/pipeline/evaluate.js';
import { targetOf } from '../../shared/pipeline/target.js';
import { activeCheck, type NodeView } from '../../shared/pool/node.js';
import { type Snapshot, snapshotOf } from '../../shared/pool/snapshot.js';
import { drainedChange, outsideDrain } from '../../shared/rollout/drain.js';
import { type GateRules, mayDrain } from '../../shared/rollout/gate.js';
import { healthFacts, judgeHealth } from '../../shared/rollout/health.js';
import { applyChange, type NodeChange, upkeepChange } from '../../shared/rollout/node-change.js';
import { isMaster } from '../simulator/checker/policy.js';
import { BrokenPromise, judgeWrite } from './promises.js';
import {
  isReady,
  type Machine,
  named,
  type Parts,
  poolOf,
  type State,
  type Step,
  withMachine,
  withPool,
} from './state.js';

const NOON = Date.parse('2026-06-03T12:00Z');
/** A timer runs out when its start is moved back to here, so that timers can end in any order. */
const LONG_AGO = '2026-01-01T00:00:00.000Z';
const MAX_ROUNDS = 30;
const MAX_REMEMBERED = 300_000;
/** One in so many remembered answers is worked out again, and must be the same. */
const AUDIT_EVERY = 100;

/** What the controller does about a pool and its nodes, on one look at the cluster. */
interface Look {
  pool: MachineConfigPool;
  rendered?: MachineConfig;
  /** Nodes as the pool's pass leaves them or, if it writes none, as the node queues do. */
  written: Node[];
  /** The nodes whose drain may end. */
  draining: Node[];
}

export class Controller {
  private readonly parts: Parts;
  private readonly rules: GateRules | undefined;
  private readonly results = new Map<string, unknown>();
  private readonly inputs = new Map<unknown, number>();
  private readonly looks = new Map<string, Look>();
  private hits = 0;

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
      for (const index of order) state = this.work(state, state.pools[index] as MachineConfigPool);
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
    const draining = state.controller === 'down' ? [] : state.pools.flatMap((pool) => this.look(state, pool).draining);
    return [
      ...starts,
      ...draining.map((node) => ({
        name: `the drain of ${node.metadata.name} ends`,
        take: () => write(state, applyChange(node, drainedChange(node))),
      })),
      ...state.machines.flatMap((machine) => healthTimeout(state, machine)),
      ...state.pools.flatMap((pool) => canaryTimer(state, pool)),
    ];
  }

  private work(state: State, stored: MachineConfigPool): State {
    if (state.controller === 'down') return state;
    const { pool, rendered, written } = this.look(state, stored);
    if (pool === stored && !rendered && written.length === 0) return state;
    let next = { ...withPool(state, pool), configs: rendered ? [...state.configs, rendered] : state.configs };
    if (pool !== stored && written.length > 0 && state.controller === 'dying') return { ...next, controller: 'down' };
    for (const node of written) next = write(next, node);
    return this.parts.share(next);
  }

  /** Of another pool's nodes the core reads only masters, the node of a halt, and how many there are. The audit checks that. */
  private look(state: State, pool: MachineConfigPool): Look {
    const { configs, pools, machines, tick } = state;
    const isRead = (node: Node): boolean =>
      poolOf(state, node) === pool ||
      isMaster(node.metadata.labels ?? {}) ||
      node.metadata.name === pool.status?.halt?.node;
    const nodes = machines.map(({ node }) => node).filter(isRead);
    const key = `${tick} ${machines.length} ${this.parts.idsOf([pool, ...pools, ...configs, ...nodes])}`;
    const known = this.looks.get(key);
    if (known && ++this.hits % AUDIT_EVERY !== 0) return known;
    const look = this.lookAfresh(state, pool);
    if (known && !isDeepStrictEqual(known, look))
      throw new Error('the core reads more than the explorer remembers it by');
    if (this.looks.size > MAX_REMEMBERED) this.looks.clear();
    this.looks.set(key, look);
    return look;
  }

  /** controller/pool/pool-sync.ts, then controller/node and controller/drain/drainer.ts. */
  private lookAfresh(state: State, stored: MachineConfigPool): Look {
    const snapshot = this.snapshot(state);
    const now = new Date(NOON + state.tick);
    // It reads nodes only to keep the record of a config that was pruned, and none is here.
    const target = snapshot.memo.get('', `target ${state.tick}`, [stored, ...state.configs], () =>
      targetOf(snapshot, stored, now),
    );
    const result = evaluate(snapshot, stored, now, { target, rules: this.rules });
    // No decision reads the counts, lists and conditions, which would only make equal states differ.
    const remembered = Object.entries(result.pool.status ?? {}).filter(
      ([field]) => !/Count$|^nodes$|^conditions$/.test(field),
    );
    const pool = this.parts.one({ ...result.pool, status: Object.fromEntries(remembered) });
    const rendered =
      target.rendered && !named(state.configs, target.rendered.metadata.name)
        ? this.parts.one(target.rendered)
        : undefined;

    const objectOf = ({ name }: NodeView): Node => snapshot.nodes.object(name) as Node;
    const members = snapshot.nodes.members(stored.metadata.name).list().map(objectOf);
    const verdict = (node: Node): NodeChange | undefined => {
      const facts = healthFacts(snapshot, node, [], now);
      const check = facts && judgeHealth(facts);
      return check === facts?.check ? undefined : { annotations: { healthCheck: JSON.stringify(check) } };
    };
    const moved = result.changes.flatMap(({ node, change }) => this.changed(objectOf(node), [change]));
    const keptUp = (node: Node): Node[] =>
      this.changed(node, [upkeepChange(snapshot, node), outsideDrain(node), verdict(node)]);
    const written = moved.length > 0 || pool !== stored ? moved : members.flatMap(keptUp);
    const draining = members.filter(({ metadata }) => mayDrain(snapshot, metadata.name, this.rules));
    return { pool, rendered, written, draining };
  }

  private snapshot({ configs, pools, machines }: State): Snapshot {
    const get = <V>(pool: string, work: string, inputs: unknown[], make: () => V): V => {
      for (const input of inputs) if (!this.inputs.has(input)) this.inputs.set(input, this.inputs.size);
      const key = `${pool} ${work} ${inputs.map((input) => this.inputs.get(input))}`;
      if (!this.results.has(key)) this.results.set(key, make());
      return this.results.get(key) as V;
    };
    return snapshotOf({ configs, pools, nodes: machines.map(({ node }) => node) }, { memo: { get } });
  }

  /** The node after the first of the changes that does anything. */
  private changed(node: Node, changes: (NodeChange | undefined)[]): Node[] {
    const next = changes.map((change) => applyChange(node, change)).find((each) => each !== node);
    return next ? [this.parts.node(next)] : [];
  }
}

function write(state: State, node: Node): State {
  const machine = state.machines.find((each) => each.node.metadata.name === node.metadata.name) as Machine;
  const taken = judgeWrite(state, machine, node);
  return withMachine(state, machine, node, { taken });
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
