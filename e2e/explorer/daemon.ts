/** Carries out the daemon's own steps (daemon/reconcile/step.ts) on a model of a host, one write to the API at a time. */
import { activating, failed, type Known, nextStep, openCheck, reportFor } from '../../daemon/reconcile/step.js';
import { levelOf } from '../../daemon/reconcile/update.js';
import { ordersOf, reportFields, reportOf, speaksProtocol } from '../../shared/api/machine-config-node.js';
import type { Level, Orders, Report } from '../../shared/api/node-protocol.js';
import { emptyDisk, readDisk } from '../../shared/disk/read.js';
import { planUpdate } from '../../shared/update/plan.js';
import { NOW, remember, shared } from './parts.js';
import { judgeStart } from './promises.js';
import type { Safeguard } from './safeguards.js';
import {
  allConfigs,
  argumentsOf,
  CONFIGURATION,
  type Host,
  isBad,
  type Member,
  nameOf,
  possible,
  REFUSED,
  type State,
  type Step,
  withChange,
} from './state.js';

const REFUSAL = { reason: 'InvalidConfig', message: 'the config is refused', severity: 'Error' } as const;

/** What a pass does, up to and including its first write. */
interface Pass {
  host: Host;
  report?: Report;
  /** The report is the start of a change, and holds only if the orders are still those in the daemon's cache. */
  starts?: boolean;
}

function levelBetween(from: string | undefined, to: string): Level | undefined {
  return remember(['level', from, to], () => {
    const [before, after] = [from, to].map((name) => allConfigs.get(name)).map((each) => each && readDisk(each));
    const policy = CONFIGURATION.spec?.nodeDisruptionPolicy;
    return levelOf(planUpdate(before ?? emptyDisk(), after ?? emptyDisk(), { policy }));
  });
}

/** The second half of a change. The edited file of a drifted host is one that takes a reboot. */
function activate({ host, machine }: Member, orders: Orders, { target, level }: NonNullable<Host['pending']>): Pass {
  const check = target === orders.desired ? openCheck(orders) : undefined;
  const guard = check?.guard ? { attempt: check.attempt, previous: host.config ?? '' } : undefined;
  const reboots = level === 'Reboot';
  const spent = { pending: undefined, applying: undefined, reverted: undefined, drifted: false, forceFile: false };
  const asked = reboots && host.owesReboot && { owesReboot: false, rebooted: true };
  return {
    host: { ...spent, ...asked, config: target, guard, rebooting: reboots, disrupted: reboots },
    report: activating(orders, reportFor(ordersOf(machine), reportOf(machine)), { target, reboots }),
  };
}

function pass(member: Member, without: Safeguard | undefined): Pass {
  const machine = { ...member.machine, spec: member.staleSpec ?? member.machine.spec };
  const host = { ...member.host };
  if (host.applying && host.pending) return activate({ ...member, machine }, host.applying, host.pending);
  if (!speaksProtocol(machine)) return { host };
  const [orders, stored] = [ordersOf(machine), reportOf(machine)];
  const known: Known = {
    current: host.config ?? '',
    pending: host.pending,
    reverted: host.reverted,
    forceFile: host.forceFile === true,
    isProvisional: host.guard !== undefined,
    // A daemon may be restarted before any pass.
    isStarting: true,
    staleBoot: false,
    rebootRequired: false,
  };
  let planned = host.pending;
  for (;;) {
    const step = nextStep(orders, stored, known, NOW);
    switch (step.do) {
      case 'wait':
      case 'refuseBuiltImage':
        return { host };
      case 'abandon':
        return { host: { pending: undefined, disrupted: false } };
      case 'keepBoot':
        host.guard = undefined;
        known.isProvisional = false;
        break;
      case 'validate':
        known.disk = host.drifted ? { drift: 'a file differs', edited: true } : {};
        break;
      case 'checkHealth':
        known.health = {};
        break;
      case 'prepare': {
        if (argumentsOf(orders.desired).includes(REFUSED))
          return { host, report: failed(orders, reportFor(orders, stored), REFUSAL) };
        const level = step.force || step.reboot || host.drifted ? 'Reboot' : levelBetween(host.config, orders.desired);
        planned = { target: orders.desired, level };
        known.plan = { level: without === 'daemon-gate' ? undefined : level };
        break;
      }
      case 'report':
        return { host, report: step.report };
      default: {
        const change = { pending: planned, applying: orders, guard: undefined, disrupted: !!planned?.level };
        return { host: change, report: step.report, starts: true };
      }
    }
  }
}

/** daemon/reconcile/own-machine.ts. The answer to a write brings the cache up to date. */
function afterPass(state: State, member: Member, without: Safeguard | undefined): State {
  const { machine, staleSpec } = member;
  const { host, report, starts } = remember(['pass', member, without], () => pass(member, without));
  const isStale = staleSpec && shared(staleSpec) !== shared(machine.spec);
  if (starts && report && isStale && without !== 'conditional-start') return state;
  if (starts && host.pending?.level) judgeStart(state, member, host.pending.level);
  return withChange(state, member, `pass ${without}`, () => {
    const status = report ? reportFields(report) : machine.status;
    const isWritten = starts || shared(status) !== shared(machine.status);
    return { host, machine: { ...machine, status }, staleSpec: isWritten ? undefined : staleSpec };
  });
}

export function hostSteps(state: State, member: Member, without?: Safeguard): Step[] {
  const [name, { down, rebooting, guard, config = '' }] = [nameOf(member), member.host];
  if (down) return [];
  const boot = (): Partial<Member> => ({ host: { rebooting: false, disrupted: false }, staleSpec: undefined });
  const undo = (): Partial<Member> => {
    const reverted = guard && { config, attempt: guard.attempt };
    return { host: { config: guard?.previous, reverted, guard: undefined, rebooting: true } };
  };
  return possible([
    [`${name} boots`, rebooting, () => withChange(state, member, 'boot', boot)],
    [`the daemon of ${name} takes a step`, !rebooting, () => afterPass(state, member, without)],
    // The guard's timeout is taken to be long enough for a node that is well.
    [
      `the guard of ${name} undoes the update`,
      !rebooting && guard && isBad(config),
      () => withChange(state, member, 'undo', undo),
    ],
  ]);
}
