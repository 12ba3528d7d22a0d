/** What administrators and faults can do to the explored cluster, and how each of those ends. */
import type { Node } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { blankMachine } from '../../shared/api/machine-config-node.js';
import { STARTUP_TAINTS } from '../../shared/api/names.js';
import { PROTOCOL } from '../../shared/api/node-protocol.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { applyChange, type NodeChange } from '../../shared/rollout/node-change.js';
import { machineConfig } from '../simulator/base-objects.js';
import { isMaster } from '../simulator/checker/policy.js';
import { haltedOn } from '../simulator/checker/replay.js';
import { recordPool } from '../simulator/history.js';
import { roleLabel } from '../simulator/setup/blueprint.js';
import { LONG_AGO, NOW, remember, shared } from './parts.js';
import { factsOf } from './promises.js';
import {
  BAD,
  caughtUp,
  changed,
  type Host,
  hasConfig,
  type Member,
  nameOf,
  type Pool,
  type Possible,
  poolOf,
  possible,
  REFUSED,
  SERVICE_FILE,
  type State,
  type Step,
  sharedPool,
  withChange,
  withConfig,
  withPast,
  withPool,
} from './state.js';

const SHUT = [{ start: '02:00', end: '03:00' }];
const ADDED = 'late';
/** After any deletion of a Node, and outside the minute whose times are renumbered. */
const ADDED_AT = '2026-02-01T00:00:00Z';
const MISTAKES = [`60-${BAD}`, `60-${REFUSED}`];

export function withSource(state: State, name: string, sketch: Parameters<typeof machineConfig>[1]): State {
  // Sources are written for the first pool, and the second inherits them unless it is `worker`.
  const source = machineConfig(name, { role: state.pools[0]?.object.metadata.name, ...sketch });
  return withConfig(state, name, shared<MachineConfig>(source));
}

/** An edit or a deletion may be the correction of a mistake, and so may cost another canary. */
const corrected = (state: State): State => withPast(state, { harmed: [] });

/** A node that is not `tainted` was provisioned with the config that the config server gives. */
export function joined(state: State, name: string, roles: string[], tainted = false): State {
  const labels = Object.fromEntries(roles.map((role) => [roleLabel(role), '']));
  const metadata = { name, uid: name, labels, creationTimestamp: name === ADDED ? ADDED_AT : undefined };
  const node = shared({
    metadata,
    spec: { taints: tainted ? [{ key: STARTUP_TAINTS[0], effect: 'NoSchedule' }] : [] },
  });
  const config = tainted ? undefined : poolOf(state, node as Node)?.object.status?.newNodeConfig;
  const machine = { ...blankMachine(name), status: { protocol: PROTOCOL } };
  return { ...state, members: [...state.members, changed({ node: node as Node, machine, host: { config } })] };
}

function sourceActions(state: State): Possible[] {
  const add = (what: string, name: string, sketch: object): Possible => [
    what,
    !hasConfig(state, name),
    () => withSource(state, name, sketch),
  ];
  const passwd = { users: [{ name: 'core', sshAuthorizedKeys: ['ssh-ed25519 AAAA'] }] };
  return [
    add('change a config', '50-change', { kernelArguments: ['change'] }),
    [
      'change it again',
      hasConfig(state, '50-change'),
      () => withSource(corrected(state), '50-change', { kernelArguments: ['again'] }),
    ],
    add('add a key, which disrupts nothing', '55-key', { config: { ignition: { version: '3.5.0' }, passwd } }),
    add('add a file that restarts a service', '55-file', { files: { [SERVICE_FILE]: '' } }),
    add('add a bad config', `60-${BAD}`, { kernelArguments: [BAD] }),
    add('add a config that daemons refuse', `60-${REFUSED}`, { kernelArguments: [REFUSED] }),
    ...['40-old', '50-change'].map((name) => deletion(state, name)),
  ];
}

function deletion(state: State, name: string): Possible {
  return [`delete ${name}`, hasConfig(state, name), () => withConfig(corrected(state), name)];
}

/** `name` stands for `change`. */
function poolEdit(state: State, pool: Pool, name: string, isPossible: unknown, change: Partial<Pool>): Possible {
  return [
    name,
    isPossible,
    () =>
      withPool(
        state,
        remember([name, pool], () => sharedPool({ ...pool, ...change })),
      ),
  ];
}

const withSpec = ({ object }: Pool, spec: MachineConfigPool['spec']): Partial<Pool> => ({
  object: { ...object, spec: { ...object.spec, ...spec } },
});

function resume(state: State, pool: Pool): Possible {
  const { metadata, status } = pool.object;
  const { name } = metadata;
  const take = (): State => {
    const { failed } = state.past;
    const record = { ...pool.record, spec: { ...pool.record.spec, resume: status?.halt?.since } };
    const past = { harmed: [], failed: failed[name] ? { ...failed, [name]: [] } : failed };
    return withPast(withPool(state, sharedPool({ ...pool, record })), past);
  };
  return [`resume ${name}`, status?.halt && haltedOn(recordPool(pool.object)), take];
}

function rebootAsked(start: State, pool: Pool): State {
  const annotations = { rebootRequested: 'asked' };
  return start.members
    .filter(({ node }) => poolOf(start, node) === pool)
    .reduce(
      (state, member) => editor(state, member)('ask for a reboot', true, { owesReboot: true }, { annotations })[2](),
      start,
    );
}

function poolActions(state: State, pool: Pool): Possible[] {
  const { object, record } = pool;
  const [{ name }, { paused, rollout, maxUnavailable }] = [object.metadata, object.spec];
  if (pool.deleted) return [];
  const edit = poolEdit.bind(undefined, state, pool);
  const budget = maxUnavailable === 2 ? 1 : 2;
  const shut = withSpec(pool, { rollout: { ...rollout, maintenanceWindows: SHUT } });
  const fromFile = { ...object, spec: { ...object.spec, configuration: undefined } };
  const gone = {
    deleted: true,
    object: { ...fromFile, status: undefined },
    record: { ...record, status: { ...record.status, poolDeletedAt: NOW.toISOString() } },
  };
  const canAdd = !state.members.some((member) => nameOf(member) === ADDED);
  // Until it has a node, a pool's settings mean nothing.
  const isUsed = state.members.some(({ node }) => poolOf(state, node) === pool);
  // A second request would have the first one's name.
  const isFirstRound = state.members.every(({ host }) => !host.owesReboot && !host.rebooted);
  return [
    [`reboot pool ${name}`, isUsed && isFirstRound, () => rebootAsked(state, pool)],
    edit(`pause ${name}`, isUsed && !paused, withSpec(pool, { paused: true })),
    edit(`shut the window of ${name}`, isUsed && !rollout?.maintenanceWindows, shut),
    edit(`set the budget of ${name} to ${budget}`, isUsed, withSpec(pool, { maxUnavailable: budget })),
    edit(`replace pool ${name}`, isUsed, { object: fromFile }),
    edit(`delete pool ${name}`, isUsed, gone),
    [`add a node to ${name}`, canAdd, () => joined(state, ADDED, [name])],
    [`add a tainted node to ${name}`, canAdd && isUsed, () => joined(state, ADDED, [name], true)],
    resume(state, pool),
  ];
}

/** Into the other pool. A master that leaves the pool `master` goes on voting. */
function relabelled({ pools }: State, node: Node, from: string | undefined): Node {
  const labels = { ...node.metadata.labels, ...(from === 'master' && { [roleLabel('control-plane')]: '' }) };
  for (const { name } of pools.map(({ object }) => object.metadata)) {
    if (name === from) delete labels[roleLabel(from)];
    else labels[roleLabel(name)] = '';
  }
  return { ...node, metadata: { ...node.metadata, labels } };
}

/** Its MachineConfigNode stays, as controller/node/upkeep.ts marks it. */
function withoutNode(state: State, member: Member): State {
  const { spec } = member.machine;
  const deleted = { since: LONG_AGO, down: !factsOf(member).ready || state.controller === 'down' };
  const machine = { ...member.machine, spec: { ...spec, registration: { uid: '', ...spec.registration, deleted } } };
  const members = state.members.filter((each) => each !== member);
  return { ...state, members, departed: [...state.departed, shared(machine)] };
}

type Edit = (name: string, isPossible: unknown, host: Host, change?: NodeChange | (() => Partial<Member>)) => Possible;

/** An administrator's write changes only what it names, so upstream's annotations are not brought up to date. */
function editor(state: State, member: Member): Edit {
  const written = (change: NodeChange = {}): Partial<Member> => ({
    node: applyChange({ node: member.node, machine: blankMachine('') }, change).node,
    machine: applyChange(member, change).machine,
  });
  return (name, isPossible, host, change) => {
    const make = (): Partial<Member> => ({ host, ...(typeof change === 'function' ? change() : written(change)) });
    return [name, isPossible, () => withChange(state, member, name, make)];
  };
}

function memberActions(state: State, member: Member): Possible[] {
  const [name, { node, machine, host }, edit] = [nameOf(member), member, editor(state, member)];
  const { cordoned, current, desired, state: said } = factsOf(member);
  const pool = poolOf(state, node)?.object;
  const [target, { request }] = [pool?.spec.configuration?.name, machine.status ?? {}];
  const id = machine.spec.operation?.id ?? '';
  const forged = { id, operation: id, config: desired, level: 'Reboot' } as const;
  const { uid, labels = {}, creationTimestamp } = node.metadata;
  const fresh = { metadata: { name, uid: `${uid} again`, labels, creationTimestamp } };
  const cordon = cordoned ? { annotations: { cordonedBy: 'admin' } } : { unschedulable: true };
  const isIdle = !host.rebooting && !host.pending && host.config;
  const isBusy = said !== 'Done' || current !== desired || host.drifted || host.forceFile;
  return [
    edit(`cordon ${name}`, !host.cordonedByAdmin, { cordonedByAdmin: true }, cordon),
    edit(
      `uncordon ${name} in its drain`,
      cordoned && !host.cordonedByAdmin,
      { forged: true },
      { unschedulable: false },
    ),
    edit(`move ${name} out of ${pool?.metadata.name}`, pool, { moved: true }, () => ({
      node: relabelled(state, node, pool?.metadata.name),
    })),
    edit(`set the desiredConfig of ${name} to ${target}`, target && desired !== target, MOVED, desire(target)),
    edit(`remove the desiredConfig of ${name}`, desired !== current, MOVED, desire(null)),
    edit(`forge a request by ${name}`, !request && current, {}, () => ({
      machine: { ...machine, status: { ...machine.status, request: forged } },
    })),
    edit(`forge the answer to ${name}`, request && !machine.spec.grant, { forged: true }, grant(request?.id)),
    edit(`edit a file on ${name}`, isIdle && !host.drifted, { drifted: true }),
    edit(`make the force file on ${name}`, isIdle && !host.forceFile, { forceFile: true }),
    edit(`take ${name} down`, !host.down, { down: true, applying: undefined }),
    edit(`fill the disk of ${name}`, !host.pressure, { pressure: true }),
    edit(`stop the etcd of ${name}`, isMaster(labels) && !host.etcdDown, { etcdDown: true }),
    edit(`the cache of ${name} lags`, isBusy && !member.staleSpec, {}, () => ({ staleSpec: machine.spec })),
    edit(`${name} registers again`, true, { forged: true, cordonedByAdmin: false, owesReboot: false }, () => ({
      node: fresh,
    })),
    [`delete ${name}`, state.members.length > 1 && machine.spec.registration, () => withoutNode(state, member)],
  ];
}

const MOVED = { moved: true };
const desire = (desiredConfig: string | null | undefined): NodeChange => ({ annotations: { desiredConfig } });
const grant = (id = ''): NodeChange => ({ spec: { grant: { id } } });

/** Each counts towards the depth. */
export function disturbances(state: State): Step[] {
  const impair = (name: string, controller: State['controller']): Possible => [
    name,
    !state.controller,
    () => ({ ...state, controller }),
  ];
  return possible([
    ...sourceActions(state),
    ...state.pools.flatMap((pool) => poolActions(state, pool)),
    ...state.members.flatMap((member) => memberActions(state, member)),
    impair('stop the controller', 'down'),
    impair("the controller's cache of Nodes lags", 'staleNode'),
    impair("the controller's cache of MachineConfigNodes lags", 'staleStatus'),
  ]);
}

function poolRemedies(state: State, pool: Pool): Possible[] {
  const [{ name }, { paused, rollout: { maintenanceWindows, ...rest } = {} }] = [
    pool.object.metadata,
    pool.object.spec,
  ];
  if (!paused && !maintenanceWindows && !pool.deleted) return [];
  const edit = poolEdit.bind(undefined, state, pool);
  const rollout = Object.keys(rest).length > 0 ? rest : undefined;
  return [
    edit(`unpause ${name}`, paused, withSpec(pool, { paused: undefined })),
    edit(`open the window of ${name}`, maintenanceWindows, withSpec(pool, { rollout })),
    edit(`create pool ${name} again`, pool.deleted, { deleted: undefined }),
  ];
}

function memberRemedies(state: State, member: Member): Possible[] {
  const [name, { host, machine }, edit] = [nameOf(member), member, editor(state, member)];
  // A repair of a node whose desired config is refused would only be refused with it.
  const needsRepair =
    host.drifted && !machine.spec.repairDrift && !factsOf(member).repairRequested && !hasConfig(state, `60-${REFUSED}`);
  return [
    edit(`uncordon ${name}`, host.cordonedByAdmin, { cordonedByAdmin: false, forged: true }, { unschedulable: false }),
    edit(`bring ${name} up`, host.down, { down: false }),
    edit(`free the disk of ${name}`, host.pressure, { pressure: false }),
    edit(`start the etcd of ${name}`, host.etcdDown, { etcdDown: false }),
    edit(`the cache of ${name} catches up`, member.staleSpec, {}, () => ({ staleSpec: undefined })),
    edit(`repair ${name}`, needsRepair, {}, { annotations: { repairRequested: NOW.toISOString() } }),
  ];
}

/** The ends of faults and of what administrators began, which may come at any time. */
export function remedies(state: State): Step[] {
  const { controller, members, departed } = state;
  const catchUp = (): State => ({ ...state, controller: undefined, members: members.map(caughtUp) });
  const isLost = departed.some(({ spec }) => spec.registration?.master && spec.registration.deleted?.down);
  return possible([
    ...state.pools.flatMap((pool) => poolRemedies(state, pool)),
    ...members.flatMap((member) => memberRemedies(state, member)),
    ["the controller's cache catches up", controller && controller !== 'down', catchUp],
    ['drop the lost master from etcd', isLost, () => ({ ...state, departed: [] })],
  ]);
}

export const corrections = (state: State): Step[] => possible(MISTAKES.map((name) => deletion(state, name)));
export const resumes = (state: State): Step[] => possible(state.pools.map((pool) => resume(state, pool)));
