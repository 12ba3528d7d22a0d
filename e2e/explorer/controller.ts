/** The real pure core, driven as controller/ drives it, one write at a time. Each write about a node is judged. */
import { findCondition, type Pod } from '../../shared/api/kubernetes.js';
import type { PoolStatus } from '../../shared/api/pool.js';
import { evaluate } from '../../shared/pipeline/evaluate.js';
import { targetOf } from '../../shared/pipeline/target.js';
import { recordedPart, withRecord } from '../../shared/pool/record.js';
import { type Snapshot, snapshotOf } from '../../shared/pool/snapshot.js';
import { admit, answer, type GateRules, mayDrain } from '../../shared/rollout/gate.js';
import { healthFacts, judgeHealth, MIRROR_POD_ANNOTATION } from '../../shared/rollout/health.js';
import {
  applyChange,
  type ChangeToNode,
  changesNothing,
  type NodeChange,
  startsOperation,
} from '../../shared/rollout/node-change.js';
import { upkeepChange } from '../../shared/rollout/upkeep.js';
import { isMaster } from '../simulator/checker/policy.js';
import { LONG_AGO, NOW, remember, shared } from './parts.js';
import { BrokenPromise, isUnconfigured, judgeWrite, withFailures } from './promises.js';
import { rulesWithout, type Safeguard } from './safeguards.js';
import {
  asHeard,
  CONFIGURATION,
  caughtUp,
  changed,
  hasConfig,
  isWell,
  type Member,
  nameOf,
  type Pool,
  poolOf,
  possible,
  replaced,
  type State,
  type Step,
  sharedPool,
  withChange,
  withConfig,
  withPast,
  withPool,
} from './state.js';

const MAX_WRITES = 200;

function podsOf({ node }: Member): Pod[] {
  const { name, labels = {} } = node.metadata;
  const metadata = { name: `etcd-${name}`, namespace: 'kube-system', annotations: { [MIRROR_POD_ANNOTATION]: '' } };
  const conditions = [{ type: 'Ready', status: findCondition(node, 'Etcd')?.status ?? 'True' }];
  return isMaster(labels) ? [{ metadata, spec: { nodeName: name }, status: { conditions } }] : [];
}

/** Works something out from the cluster with only these members, or recalls it. */
function decide<T>(label: unknown[], state: State, members: Member[], work: (snapshot: Snapshot) => T): T {
  const { configs, pools, departed } = state;
  const inputs = [...label, configs, ...pools, ...departed];
  const heard = members.map(asHeard);
  for (const { node, machine } of heard) inputs.push(node, machine);
  return remember(inputs, () => {
    const objects = {
      configs,
      configuration: CONFIGURATION,
      pools: pools.filter(({ deleted }) => !deleted).map(({ object }) => object),
      rollouts: pools.map(({ record }) => record),
      nodes: heard.map(({ node }) => node),
      machineConfigNodes: [...heard.map(({ machine }) => machine), ...departed],
      pods: heard.flatMap(podsOf),
    };
    const memo: Snapshot['memo'] = { get: (pool, work, from, make) => remember([pool, work, ...from], make) };
    return work(snapshotOf(objects, { memo }));
  });
}

/** What one pass over a pool, or over the nodes in none, writes. */
interface Look {
  /** The pool after each write: its record, and then its status. */
  stored: Pool[];
  changes: [node: string, change: NodeChange][];
}

/** No decision here reads counts, lists, conditions, a failure's words or a render's time. They would only make equal states differ. */
function forDecisions(this: object, field: string, value: unknown): unknown {
  if (/Count$|^nodes$|^conditions$/.test(field)) return undefined;
  if (field === 'sourcesChangedAt' || (field === 'since' && 'revision' in this)) return LONG_AGO;
  return field === 'check' ? '' : value;
}

function afterEachWrite(pool: Pool, status: PoolStatus): Pool[] {
  const record = { ...pool.record, status: recordedPart(status) };
  const [recorded, written] = [pool.object, { ...pool.object, status }].map((object) => sharedPool({ object, record }));
  return [...new Set([pool, recorded, written])].slice(1) as Pool[];
}

function effective({ nodes }: Snapshot, changes: ChangeToNode[]): Look['changes'] {
  return changes.flatMap(({ node: { name }, change }) => {
    const objects = nodes.objects(name);
    return objects && !changesNothing(objects, change) ? [[name, shared(change)]] : [];
  });
}

/** controller/node/upkeep.ts and health.ts: the first of them that has something to write. */
function nodeWork(snapshot: Snapshot, member: Member): NodeChange | undefined {
  const [name, { operation }] = [nameOf(member), member.machine.spec];
  const view = snapshot.nodes.get(name);
  const facts = view && healthFacts(snapshot, view, snapshot.podsOn(name), NOW);
  const verdict = facts && operation && { spec: { operation: { ...operation, check: judgeHealth(facts) } } };
  const change = [upkeepChange(snapshot, name, NOW), verdict].find((each) => !changesNothing(asHeard(member), each));
  return change && shared(change);
}

/** controller/node/writer.ts: the member after each request. A conflict makes the controller read both objects again. */
function requests(member: Member, change: NodeChange, without: Safeguard | undefined): Member[] {
  const heard = asHeard(member);
  const after = applyChange(heard, change);
  const order = change.revokes ? (['machine', 'node'] as const) : (['node', 'machine'] as const);
  const results: Member[] = [];
  let written: Partial<Member> = {};
  for (const part of order.filter((each) => after[each] !== heard[each])) {
    const needsNoCondition = part === 'machine' && startsOperation(heard.machine, after.machine);
    if (heard[part] !== member[part] && !needsNoCondition && without !== `conditional-${part}`)
      return [...results, caughtUp(results.at(-1) ?? member)];
    written =
      part === 'node'
        ? { ...written, node: applyChange({ ...heard, node: member.node }, change).node, staleNode: undefined }
        : { ...written, machine: { ...member.machine, spec: after.machine.spec }, staleStatus: undefined };
    results.push(changed(member, written));
  }
  return results;
}

const FIRST_HOOKS: NodeChange = { spec: { hooks: { id: 'round', stage: 'beforeDrain' } } };
const NO_HOOKS: NodeChange = { spec: { hooks: null } };

/** controller/drain/drainer.ts. */
function needsHooks(state: State, member: Member): boolean {
  const hooks = poolOf(state, member.node)?.object.spec.rollout?.hooks;
  return hooks !== undefined && !isUnconfigured(member) && member.machine.spec.hooks?.stage !== 'beforeDrain';
}

export class Controller {
  /** The state after each write of the last step, at any of which the controller may be killed. */
  trail: State[] = [];
  private readonly without: Safeguard | undefined;
  private readonly rules: GateRules;

  constructor(without?: Safeguard) {
    this.without = without;
    this.rules = rulesWithout(without);
  }

  /** A running controller answers each event before the next. One that was down finds many at once, in either order. */
  run(start: State, isReversed = false): State {
    if (start.controller === 'down') return start;
    const queues = [
      ...start.members.map((_, index) => (state: State) => this.syncNode(state, index)),
      ...start.pools.map((_, index) => (state: State) => this.syncPool(state, index)).reverse(),
      (state: State) => this.rollOut(state, undefined),
    ];
    if (isReversed) queues.reverse();
    let state = start;
    for (let [turn, idle] = [0, 0]; idle < queues.length; turn++) {
      if (this.trail.length > MAX_WRITES) throw new BrokenPromise('convergence', 'the controller never stops writing');
      const next = queues[turn % queues.length]?.(state) as State;
      idle = next === state ? idle + 1 : 0;
      state = next;
    }
    return state;
  }

  /** What waits for pods or for the clock, and so may come at any later time. */
  steps(state: State): Step[] {
    const timers = [
      ...state.members.flatMap((member) => healthTimeout(state, member)),
      ...state.pools.flatMap((pool) => [...canaryTimers(state, pool, 'canary'), ...canaryTimers(state, pool, 'round')]),
    ];
    if (state.controller !== 'down')
      return [
        ...timers,
        ...state.members.flatMap((each) => [...this.drain(state, each), ...this.afterReturn(state, each)]),
      ];
    const start = (isReversed: boolean) => (): State => this.run({ ...state, controller: undefined }, isReversed);
    return [
      ...timers,
      { name: 'the controller starts, with the nodes', take: start(false) },
      { name: 'the controller starts, with the pools', take: start(true) },
    ];
  }

  private drain(state: State, member: Member): Step[] {
    const [name, heard] = [nameOf(member), asHeard(member)];
    if (!heard.node.spec?.unschedulable || !heard.machine.status?.request || heard.machine.status.request.started)
      return [];
    const change = decide(['drain', this.without, name], state, state.members, (snapshot) =>
      mayDrain(snapshot, name, NOW, this.rules) ? shared({ spec: answer(heard) }) : undefined,
    );
    if (change && needsHooks(state, heard)) {
      const take = (): State => this.write(state, name, FIRST_HOOKS);
      return [{ name: `the hooks before the drain of ${name} start`, take }];
    }
    const take = (): State => {
      const drained = withChange(state, member, 'drained', () => ({ host: { drained: true } }));
      return this.write(drained, name, change);
    };
    return change ? [{ name: `the drain of ${name} ends`, take }] : [];
  }

  /** A hook may fail or hang for any time before it succeeds. */
  private afterReturn(state: State, member: Member): Step[] {
    const [name, isDue] = [nameOf(member), member.machine.spec.hooks?.stage === 'afterReturn'];
    return possible([
      [`the hooks after the return of ${name} succeed`, isDue, () => this.write(state, name, NO_HOOKS)],
    ]);
  }

  private syncNode(state: State, index: number): State {
    const member = state.members[index] as Member;
    const change = decide(['node'], state, [member], (snapshot) => nodeWork(snapshot, asHeard(member)));
    return this.write(state, nameOf(member), change);
  }

  /** controller/pool/pool-sync.ts. The target reads nodes only to keep a pruned config on record, and none is pruned. */
  private syncPool(start: State, index: number): State {
    const pool = start.pools[index] as Pool;
    if (pool.deleted) return start;
    const { rendered, targeted } = decide(['target', pool], start, [], (snapshot) => {
      const { rendered, configuration } = targetOf(snapshot, withRecord(pool.object, [pool.record]), NOW);
      const object = { ...pool.object, spec: { ...pool.object.spec, configuration } };
      return { rendered, targeted: sharedPool({ ...pool, object }) };
    });
    const isNew = rendered && !hasConfig(start, rendered.metadata.name);
    const state = isNew ? withConfig(start, rendered.metadata.name, shared(rendered)) : start;
    return this.rollOut(targeted === pool ? state : this.wrote(withPool(state, targeted)), targeted);
  }

  private rollOut(start: State, pool: Pool | undefined): State {
    if (!pool && start.members.every((each) => poolOf(start, asHeard(each).node))) return start;
    const look = decide(['look', this.without, pool], start, start.members, (snapshot) => this.look(snapshot, pool));
    let state = pool ? withFailures(start, pool) : start;
    for (const stored of look.stored) state = this.wrote(withPool(state, stored));
    for (const [name, change] of look.changes) state = this.write(state, name, change);
    return state;
  }

  private look(snapshot: Snapshot, pool: Pool | undefined): Look {
    const { rules } = this;
    if (!pool) return { stored: [], changes: effective(snapshot, admit(snapshot, undefined, NOW, { rules })) };
    const inForce = withRecord(pool.object, [pool.record]);
    const target = remember(['target of', pool, ...snapshot.configs], () => targetOf(snapshot, inForce, NOW));
    const { pool: next, changes } = evaluate(snapshot, inForce, NOW, { target, rules });
    const text = JSON.stringify(next.status);
    const stored = remember(['stored', pool, text], () => afterEachWrite(pool, JSON.parse(text, forDecisions)));
    return { stored, changes: effective(snapshot, changes) };
  }

  private write(start: State, name: string, change: NodeChange | undefined): State {
    if (!change) return start;
    let [state, member] = [start, start.members.find((each) => nameOf(each) === name) as Member];
    const { without } = this;
    for (const next of remember(['write', member, change, without], () => requests(member, change, without))) {
      judgeWrite(state, member, next);
      state = this.wrote(replaced(state, member, next));
      member = next;
    }
    return state;
  }

  private wrote(state: State): State {
    this.trail.push(state);
    return state;
  }
}

/** It is taken to be long enough for a boot, so it passes only for a node that is really unwell. */
function healthTimeout(state: State, member: Member): Step[] {
  const { machine, host } = member;
  const { operation } = machine.spec;
  const { check } = operation ?? {};
  if (!operation || !check?.startedAt || check.startedAt === LONG_AGO || check.verdict) return [];
  const late = (): Partial<Member> => {
    const spec = { ...machine.spec, operation: { ...operation, check: { ...check, startedAt: LONG_AGO } } };
    return { machine: { ...machine, spec } };
  };
  const isUnwell = !isWell({ ...host, rebooting: false });
  return possible([
    [`the health timeout of ${nameOf(member)} passes`, isUnwell, () => withChange(state, member, 'timeout', late)],
  ]);
}

function canaryTimers(state: State, pool: Pool, field: 'canary' | 'round'): Step[] {
  const { object, record } = pool;
  const canary = object.status?.[field];
  const config = field === 'canary' ? object.status?.canary?.config : undefined;
  return (['healthySince', 'unhealthySince'] as const).flatMap((timer) => {
    if (!canary?.[timer] || canary[timer] === LONG_AGO || pool.deleted) return [];
    const late = <T extends { status?: object }>(of: T): T => ({
      ...of,
      status: { ...of.status, [field]: { ...canary, [timer]: LONG_AGO } },
    });
    const take = (): State => {
      const next = remember([field, timer, pool], () => sharedPool({ object: late(object), record: late(record) }));
      const hasSoaked = config && timer === 'healthySince' && state.members.some(({ host }) => host.config === config);
      return withPast(withPool(state, next), { proven: state.past.proven.concat(hasSoaked ? config : []) });
    };
    const what = timer === 'healthySince' ? 'soak' : "unhealthy canary's timeout";
    return { name: `the ${what} of pool ${object.metadata.name} passes`, take };
  });
}
