/** The promises of docs/rollouts.md, judged on the hosts as they really are, and without the product's code. */
import type { Node } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { isMaster, nodesIn, spareMasters } from '../simulator/checker/policy.js';
import { haltedOn, isDrained, isFailed, isTaken, saysDone } from '../simulator/checker/replay.js';
import { type RecordedNode, recordNode, recordPool } from '../simulator/history.js';
import { argumentsOf, BAD, isReady, type Machine, poolOf, type State } from './state.js';

export type Rule = 'budget' | 'quorum' | 'window' | 'pause' | 'halt' | 'canary' | 'drain' | 'cordon' | 'convergence';

export class BrokenPromise extends Error {
  readonly rule: Rule;

  constructor(rule: Rule, message: string) {
    super(message);
    this.rule = rule;
  }
}

function promise(rule: Rule, holds: boolean, otherwise: string): void {
  if (!holds) throw new BrokenPromise(rule, otherwise);
}

const nameOf = ({ node }: Machine): string => node.metadata.name;
const isBad = (state: State, config: string | undefined): boolean => argumentsOf(state, config ?? '').includes(BAD);
const membersOf = (state: State, pool: MachineConfigPool | undefined): Machine[] =>
  state.machines.filter(({ node }) => poolOf(state, node) === pool);
const isOut = (state: State, { node, host }: Machine): boolean =>
  Boolean(host.taken || node.spec?.unschedulable) || !isReady(state, host);

function judgeTaking(state: State, machine: Machine, pool: MachineConfigPool, before: RecordedNode): void {
  const [name, { host }, { spec, status }] = [nameOf(machine), machine, pool];
  const members = membersOf(state, pool);
  const out = members.filter((other) => isOut(state, other)).map(nameOf);
  const budget = nodesIn(spec.maxUnavailable, members.length);
  promise(
    'budget',
    isOut(state, machine) || out.length < budget,
    `${name} was taken with ${out} out, and a budget of ${budget}`,
  );
  if (before.repairRequested) return;
  promise('pause', !spec.paused, `${name} was taken from a paused pool`);
  const goesBack = status?.halt?.revertedTo !== undefined && before.desired !== status.halt.config;
  // The explorer's windows are all shut.
  promise(
    'window',
    !spec.rollout?.maintenanceWindows || !isReady(state, host) || goesBack,
    `${name} was taken outside the window`,
  );
}

function judgeHalt(state: State, machine: Machine, pool: MachineConfigPool, desired: string, isNew: boolean): void {
  if (desired === machine.host.config) return;
  promise(
    'halt',
    haltedOn(recordPool(pool)) !== desired,
    `${nameOf(machine)} went ahead with the config that halted its pool`,
  );
  // A pool that the source has halted too decides for itself when to try again, even after that halt is lifted.
  const decides =
    pool.status?.halt || recordPool(pool).resumed || pool.status?.suspects?.some(({ config }) => isBad(state, config));
  if (!isNew || decides || !isBad(state, desired) || isBad(state, machine.host.config)) return;
  const isAccused = state.pools.some((other) => isBad(state, haltedOn(recordPool(other))));
  promise('halt', !isAccused, `${nameOf(machine)} was taken for a source that had halted another pool`);
}

function judgeQuorum(state: State, machine: Machine, isLastWord: boolean): void {
  const masters = state.machines.filter(({ node }) => isMaster(node.metadata.labels ?? {}));
  if (!masters.includes(machine) || !isReady(state, machine.host)) return;
  const isLeaving = ({ node, host }: Machine): boolean =>
    isLastWord ? isDrained(recordNode(node)) : Boolean(host.taken);
  const away = masters
    .filter((other) => other !== machine && (isLeaving(other) || !isReady(state, other.host)))
    .map(nameOf);
  promise('quorum', away.length < spareMasters(masters.length), `${nameOf(machine)} was let go while ${away} was away`);
}

/** The explorer's pools have one canary. A pool with no rollout settings inherits from the first. */
function judgeCanary(state: State, machine: Machine, pool: MachineConfigPool, config: string): void {
  const [parent] = state.pools;
  if (state.ran.includes(config) || machine.host.config === config) return;
  if (pool.spec.rollout?.steps) {
    const others = membersOf(state, pool).filter(
      ({ node, host }) => !host.moved && recordNode(node).desired === config,
    );
    promise('canary', others.length === 0, `${nameOf(machine)} was given a config before its canary had run it`);
  } else if (!pool.spec.rollout && parent?.spec.rollout?.steps && membersOf(state, parent).length > 0) {
    const proven = [machine.host.config, ...state.ran].flatMap((each) => argumentsOf(state, each));
    const inherited = argumentsOf(state, config).filter((argument) => !proven.includes(argument));
    promise('canary', inherited.length === 0, `${nameOf(machine)} was given ${inherited} before any canary had run it`);
  }
}

/** Judges one write by the controller. Returns whether the machine is out of service by its leave after it. */
export function judgeWrite(state: State, machine: Machine, written: Node): boolean {
  const [before, after, { host }] = [recordNode(machine.node), recordNode(written), machine];
  const pool = poolOf(state, written) as MachineConfigPool;
  const cordons = after.cordoned && !before.cordoned;
  const answers = isDrained(after) && !isDrained(before);
  const takes = !host.taken && (cordons || answers || (isTaken(after) && !isTaken(before)));
  if (takes) judgeTaking(state, machine, pool, before);
  if (takes || answers) {
    judgeHalt(state, machine, pool, after.desired, takes);
    judgeQuorum(state, machine, answers);
  }
  // A node in trouble may be given a corrected config at once.
  const isWell = !isOut(state, machine) && !isFailed(before) && !host.pressure;
  if (after.desired !== before.desired && after.desired === pool.spec.configuration?.name && isWell)
    judgeCanary(state, machine, pool, after.desired);
  promise(
    'cordon',
    after.cordoned || !before.cordoned || !host.cordonedByAdmin,
    `an administrator's cordon of ${nameOf(machine)} was lifted`,
  );
  return takes || (Boolean(host.taken) && isTaken(after));
}

export function judgeReboot(machine: Machine): void {
  const { taken, forged } = machine.host;
  promise('drain', Boolean(taken || forged), `${nameOf(machine)} rebooted without the controller's leave`);
}

export function judgeState(state: State): void {
  const [first, second] = state.pools;
  if (!first?.spec.rollout?.steps || second?.spec.rollout || state.pools.some((pool) => recordPool(pool).resumed))
    return;
  const harmed = state.machines.filter(({ host }) => !host.moved && isBad(state, host.config)).map(nameOf);
  promise('canary', harmed.length <= 1, `a bad config harmed ${harmed}, with one canary`);
}

/** Judges a state in which nothing more can happen, and every disturbance has been put right. */
export function judgeEnd(state: State): void {
  for (const machine of state.machines) {
    const { node, host } = machine;
    const recorded = recordNode(node);
    const isOnTarget =
      host.config === poolOf(state, node)?.spec.configuration?.name && recorded.current === host.config;
    const isAtRest = saysDone(recorded) && !isOut(state, machine) && !node.spec?.taints?.length && !host.drifted;
    promise(
      'convergence',
      isOnTarget && isAtRest,
      `${nameOf(machine)} ends ${isOnTarget ? 'not at rest' : 'off its target'}`,
    );
  }
}
