/**
 * The promises of docs/rollouts.md, judged without the product's code. A controller is held to what its caches could
 * have told it of other people's doings, and to the truth about its own grants.
 */
import { findCondition } from '../../shared/api/kubernetes.js';
import { GRANT_TAINT } from '../../shared/api/names.js';
import type { Level } from '../../shared/api/node-protocol.js';
import { isMaster, nodesIn, settingsOf, spareMasters } from '../simulator/checker/policy.js';
import { haltedOn, isFailed, saysDone } from '../simulator/checker/replay.js';
import { type RecordedNode, recordNode, recordPool } from '../simulator/history.js';
import { remember } from './parts.js';
import {
  argumentsOf,
  asHeard,
  isBad,
  isReady,
  isWell,
  type Member,
  nameOf,
  type Pool,
  poolOf,
  type State,
  withPast,
} from './state.js';

export type Rule =
  | 'budget'
  | 'quorum'
  | 'window'
  | 'pause'
  | 'halt'
  | 'canary'
  | 'drain'
  | 'cordon'
  | 'disk'
  | 'hooks'
  | 'revert'
  | 'convergence';

export class BrokenPromise extends Error {
  readonly rule: Rule;

  constructor(rule: Rule, message: string) {
    super(message);
    this.rule = rule;
  }
}

function promise(rule: Rule, holds: unknown, otherwise: string): void {
  if (!holds) throw new BrokenPromise(rule, otherwise);
}

export const factsOf = ({ node }: Member): RecordedNode => remember(['facts', node], () => recordNode(node));
const heardOf = (member: Member): RecordedNode => factsOf(asHeard(member));
const poolFor = (state: State, member: Member): Pool | undefined => poolOf(state, asHeard(member).node);
const membersOf = (state: State, pool: Pool | undefined): Member[] =>
  state.members.filter((member) => poolFor(state, member) === pool);
const hasSteps = (pool: Pool): boolean => settingsOf(pool.object.spec.rollout).steps.length > 0;
export const isUnconfigured = ({ node }: Member): boolean =>
  node.spec?.taints?.some(({ key }) => key.endsWith('/unconfigured')) === true;

/** Its daemon has an answer that it has not used. */
const isTold = ({ machine: { spec, status } }: Member): boolean =>
  spec.grant !== undefined && spec.grant.id === status?.request?.id && !status.request.started;
const isTaken = (member: Member): boolean => factsOf(member).granted || (isTold(member) && !member.host.forged);
const isOut = (member: Member): boolean =>
  isTaken(member) || member.machine.spec.hooks !== undefined || heardOf(member).cordoned || !heardOf(member).ready;

function judgeTaking(state: State, member: Member, restartOnly: boolean): void {
  const [name, before, pool] = [nameOf(member), heardOf(member), poolFor(state, member)];
  if (isUnconfigured(member)) return;
  const { spec, status } = pool?.object ?? {};
  const members = membersOf(state, pool);
  const out = members.filter((other) => (pool ? isOut(other) : isTaken(other)) && !isUnconfigured(other)).map(nameOf);
  const budget = nodesIn(spec?.maxUnavailable, members.length);
  promise('budget', isOut(member) || out.length < budget, `${name} was taken with ${out} out of a budget of ${budget}`);
  if (before.repairRequested) return;
  promise('pause', !spec?.paused, `${name} was taken from a paused pool`);
  const goesBack = status?.halt?.revertedTo !== undefined && before.desired !== status.halt.config;
  // The explorer's windows are all shut.
  const isAllowed = !spec?.rollout?.maintenanceWindows || !before.ready || goesBack || restartOnly;
  promise('window', isAllowed, `${name} was taken outside the window`);
}

/** After a pass over the pool: notes the change that is to blame, if a node that was given the target has failed on it. */
export function withFailures(state: State, pool: Pool): State {
  const { metadata, spec } = pool.object;
  const target = spec.configuration?.name;
  if (!isBad(target) || state.past.failed[metadata.name]) return state;
  const hasFailed = ({ machine, host }: Member): boolean =>
    machine.spec.operation?.check?.verdict === 'Failed' && machine.spec.configVersion.desired === target && !host.moved;
  if (!membersOf(state, pool).some(hasFailed)) return state;
  const blamed = argumentsOf(target).filter((argument) => argument !== 'old');
  return withPast(state, { failed: { ...state.past.failed, [metadata.name]: blamed } });
}

function judgeHalt(state: State, member: Member, isNew: boolean): void {
  const [name, { desired }, pool] = [nameOf(member), heardOf(member), poolFor(state, member)];
  if (desired === member.host.config || !pool) return;
  promise('halt', haltedOn(recordPool(pool.object)) !== desired, `${name} went ahead with its pool's halted config`);
  if (!isNew || isBad(member.host.config)) return;
  // A pool in which the change has failed too decides for itself when to try again.
  const own = state.past.failed[pool.object.metadata.name];
  const hasFailed = (own ? [own] : Object.values(state.past.failed)).some(
    (blamed) => blamed.length > 0 && blamed.every((argument) => argumentsOf(desired).includes(argument)),
  );
  promise('halt', !hasFailed, `${name} was taken for a change that had failed on another node`);
}

/** A master that looks dead may still vote. So it may be taken whoever else looks dead, but only one at a time. */
function judgeQuorum(state: State, member: Member, isLastWord: boolean): void {
  const masters = state.members.filter((each) => isMaster(heardOf(each).labels));
  if (!masters.includes(member)) return;
  const lost = state.departed.filter(({ spec }) => spec.registration?.master && spec.registration.deleted?.down);
  const unreplaced = masters.some(({ node }) => node.metadata.creationTimestamp) ? lost.slice(1) : lost;
  const isSilent = (each: Member): boolean =>
    !heardOf(each).ready || findCondition(asHeard(each).node, 'Etcd')?.status === 'False';
  const isGoing = (each: Member): boolean => (isTold(each) && !each.host.forged) || each.host.disrupted === true;
  const isAway = (other: Member): boolean => {
    if (isGoing(other)) return true;
    const isHeldByAdmin = heardOf(other).cordoned && heardOf(other).cordonedBy !== 'controller' && !isTaken(other);
    return !isSilent(member) && ((!isLastWord && isTaken(other)) || isSilent(other) || isHeldByAdmin);
  };
  const away = masters.filter((other) => other !== member && isAway(other)).map(nameOf);
  if (!isSilent(member)) away.push(...unreplaced.map(({ metadata }) => metadata.name));
  const spare = spareMasters(masters.length + unreplaced.length);
  promise('quorum', away.length < spare, `${nameOf(member)} was let go while ${away} was away`);
}

/** Pools here have one canary. The pool `infra` inherits from the first, unless it has steps of its own. */
function judgeCanary(state: State, member: Member, pool: Pool, config: string): void {
  const { proven } = state.past;
  if (proven.includes(config) || member.host.config === config) return;
  const others = membersOf(state, pool).filter((each) => !each.host.moved && factsOf(each).desired === config);
  promise('canary', !hasSteps(pool) || others.length === 0, `${nameOf(member)} was given a config before its soak`);

  const [parent] = state.pools;
  if (!parent || parent === pool || pool.object.spec.rollout?.steps || pool.object.metadata.name !== 'infra') return;
  const standsAside = parent.object.spec.paused && !parent.object.spec.rollout?.steps;
  if (!hasSteps(parent) || standsAside || membersOf(state, parent).length === 0) return;
  const known = [member.host.config, ...proven].flatMap(argumentsOf);
  const inherited = argumentsOf(config).filter((argument) => !known.includes(argument));
  promise('canary', inherited.length === 0, `${nameOf(member)} was given ${inherited} before any canary had run it`);
}

/** Judges one write by the controller. */
export function judgeWrite(state: State, member: Member, written: Member): void {
  const [before, after, { host }] = [factsOf(member), factsOf(written), member];
  const isWidened = before.restartOnly && after.granted && !after.restartOnly;
  // A Node that has registered again only gets its marks back.
  const isBack = member.machine.status?.request?.started && member.machine.spec.grant;
  const takes = ((isTaken(written) && !isTaken(member)) || isWidened) && !isBack;
  const answers = isTold(written) && !isTold(member);
  if (takes) judgeTaking(state, member, after.restartOnly);
  if (takes || answers) {
    judgeHalt(state, member, takes);
    judgeQuorum(state, member, answers);
  }
  if (after.desired !== before.desired) {
    const pool = poolFor(state, member);
    // A node in trouble may be given a corrected config at once.
    const isInTrouble = isOut(member) || isFailed(before) || !isWell(host);
    if (after.desired === pool?.object.spec.configuration?.name && !isInTrouble)
      judgeCanary(state, member, pool, after.desired);
  }
  const isKept = after.cordoned || !before.cordoned || !host.cordonedByAdmin;
  promise('cordon', isKept, `an administrator's cordon of ${nameOf(member)} was lifted`);
}

/** Judges the moment at which a daemon begins to disrupt its node. */
export function judgeStart(state: State, member: Member, level: Level): void {
  const [{ granted, restartOnly, singleReplica }, { host, machine }] = [factsOf(member), member];
  if (host.forged) return;
  const isAllowed = granted && (level === 'Restart' || (!restartOnly && (singleReplica || host.drained)));
  promise('drain', isAllowed, `${nameOf(member)} began a ${level} that the controller had not allowed`);
  const hasHooks = poolFor(state, member)?.object.spec.rollout?.hooks && !isUnconfigured(member) && !host.moved;
  const hooksRan = level === 'Restart' || !hasHooks || machine.spec.hooks?.stage === 'beforeDrain';
  promise('hooks', hooksRan, `${nameOf(member)} began a ${level} with no hook before it`);
  if (state.controller || machine.status?.request?.started) return;
  judgeHalt(state, member, false);
  judgeQuorum(state, member, true);
}

/** Judges a state in which the controller has done what it can, and returns it with the harm that it shows. */
export function judgeState(state: State): State {
  for (const member of state.members) {
    const [facts, { host }] = [factsOf(member), member];
    if (host.disrupted && !facts.granted && !host.forged)
      throw new BrokenPromise('budget', `${nameOf(member)} is being disrupted, and has no taint ${GRANT_TAINT}`);
    if (!state.controller && saysDone(facts) && (facts.current !== host.config || host.disrupted))
      throw new BrokenPromise('disk', `${nameOf(member)} says Done, and is not`);
  }
  const { harmed } = state.past;
  const isNew = (member: Member): boolean =>
    isBad(member.host.config) && !member.host.moved && !harmed.includes(nameOf(member));
  const victims = state.members.filter(isNew).map(nameOf);
  if (victims.length === 0 || !state.pools.every(hasSteps)) return state;
  promise('canary', harmed.length + victims.length === 1, `a bad config harmed ${[...harmed, ...victims]}`);
  return withPast(state, { harmed: victims });
}

/** Judges a state in which only the deletion of a bad source is left to happen. */
export function judgeUnattended(state: State): void {
  for (const member of state.members.filter(({ host }) => isBad(host.config) && !host.moved)) {
    const pool = poolFor(state, member);
    const reverts = pool && settingsOf(pool.object.spec.rollout).reverts;
    promise('revert', !reverts, `${nameOf(member)} stays on a bad config until a person comes`);
  }
}

/** Judges a state in which nothing more can happen, and every disturbance has been put right. */
export function judgeEnd(state: State): void {
  for (const member of state.members) {
    const [facts, { node, host }] = [factsOf(member), member];
    const isOnTarget = host.config === poolFor(state, member)?.object.spec.configuration?.name;
    const isAtRest = saysDone(facts) && !isOut(member) && !node.spec?.taints?.length && isReady(host);
    promise('convergence', isOnTarget, `${nameOf(member)} ends off its target`);
    promise('convergence', isAtRest && !host.drifted && !host.guard, `${nameOf(member)} ends not at rest`);
    promise('convergence', !host.owesReboot, `${nameOf(member)} ends without the reboot that was asked for`);
  }
}
