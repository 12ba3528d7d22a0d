/**
 * What the daemon does next, as a pure function of its orders, its last report and what it has found out on the node.
 * The reconciler carries each step out on a real machine, and the explorer on a model of one.
 */
import {
  attemptOf,
  type DisruptionRequest,
  type HealthCheck,
  type HostProblem,
  isDrift,
  isGranted,
  type Level,
  type MachineProblem,
  needsDrain,
  type Orders,
  openRequest,
  owesReboot,
  type RepairCount,
  type Report,
  stageOf,
} from '../../shared/api/node-protocol.js';
import { owesInputs } from '../../shared/node/inputs.js';
import { type NodeRecord, TRIAL_FAILURE } from '../contract.js';

const MAX_AUTOMATIC_REPAIRS = 3;
const FORGET_REPAIRS_AFTER_MS = 24 * 3_600_000;

/** What one pass has found out. The fields that may be unset are filled in by the steps that ask for them. */
export interface Known extends Pick<NodeRecord, 'staleBoot' | 'forceFile' | 'reverted' | 'rebootRequired'> {
  /** The config on the disk. Empty on a node that was never managed. */
  current: string;
  /** The id of the inputs that it was resolved with. */
  inputs?: string;
  /** An update that was begun. `level` is what carrying it on would disrupt. */
  pending?: { target: string; level?: Level; cannotAbandon?: boolean };
  /** The guard is armed, or this boot is a trial. */
  isProvisional: boolean;
  /** No pass has ended since the daemon started. */
  isStarting: boolean;
  /** The controller has seen the Node deleted, and has yet to find that this is the same machine. */
  isNodeGone?: boolean;
  /** The last try at this operation failed and, with `tooSoon`, the next is not due yet. */
  retry?: { tooSoon: boolean };
  /** `edited`: some of the drift can only be someone's edit. */
  disk?: { drift?: string; edited?: boolean; leftOut?: string };
  plan?: { level?: Level };
  health?: { problem?: HostProblem };
}

export type Step =
  | { do: 'wait' | 'abandon' | 'keepBoot' | 'validate' | 'checkHealth' | 'refuseBuiltImage' }
  | { do: 'prepare'; force: boolean; reboot: boolean; retry: boolean }
  | { do: 'report'; report: Report }
  /** The report is written first, and only if the orders have not changed. That write decides any race with the controller. */
  | { do: 'apply' | 'resume'; report?: Report };

/** The stored report, as the start of one about the present orders. A failure belongs to the config that was desired then. */
export function reportFor({ desired }: Orders, stored: Report | undefined): Report {
  if (!stored) return { current: '', desired, phase: 'Idle' };
  if (stored.desired === desired) return stored;
  const problem = isDrift(stored.problem) ? stored.problem : undefined;
  return { ...stored, desired, problem, hostProblem: undefined, builtImage: undefined };
}

/** A check that has passed stays in the orders, and must not hold up a later repair. */
export function openCheck({ operation }: Orders): HealthCheck | undefined {
  return operation?.check?.verdict === 'Healthy' ? undefined : operation?.check;
}

function isRepairAsked({ operation }: Orders, report: Report): boolean {
  return operation?.cause === 'Repair' && report.repaired !== operation.id;
}

const repaired = ({ operation }: Orders): string | undefined =>
  operation?.cause === 'Repair' ? operation.id : undefined;

/** A node that has been disrupted stays out of service until it is well. A request that was not used is withdrawn. */
const unlessUnused = ({ request }: Report): DisruptionRequest | undefined => (request?.started ? request : undefined);

export function failed(orders: Orders, report: Report, problem: MachineProblem): Report {
  const rebooted = problem.reason === 'RebootFailed' ? undefined : report.rebooted;
  const phase = report.phase === 'Idle' && report.current !== report.desired ? 'Preparing' : report.phase;
  return { ...report, phase, problem, request: unlessUnused(report), repaired: repaired(orders), rebooted };
}

export interface Activation {
  target: string;
  reboots: boolean;
  isResumed?: boolean;
}

/** Written just before the reboot or the service actions, after which the daemon may never be heard from. */
export function activating(orders: Orders, report: Report, { target, reboots, isResumed }: Activation): Report {
  const phase = reboots ? 'Rebooting' : 'RestartingServices';
  if (target !== orders.desired) return { ...report, phase };
  return {
    ...report,
    phase,
    progress: { config: target, attempt: attemptOf(orders), stage: 'Activating' },
    // An update that was begun earlier may have been planned before the drift, and so serves no repair.
    repaired: isResumed ? report.repaired : repaired(orders),
    rebooted: reboots ? orders.operation?.reboot : report.rebooted,
  };
}

/** Repairs a day apart are unrelated. But once the limit has stopped one, only a person or a new config lifts it. */
export function countRepair(earlier: RepairCount | undefined, config: string, now: Date): RepairCount {
  const isRecent = now.getTime() - Date.parse(earlier?.lastAt ?? '') < FORGET_REPAIRS_AFTER_MS;
  const relevant = earlier?.config === config && (earlier.stopped || isRecent);
  if (relevant && earlier.count >= MAX_AUTOMATIC_REPAIRS) return { ...earlier, stopped: true };
  return { config, count: (relevant ? earlier.count : 0) + 1, lastAt: now.toISOString() };
}

/** A grant serves one request, so a new request never takes the id of the grant that stands. */
function requestFor(orders: Orders, report: Report, level: Level): DisruptionRequest {
  const open = openRequest(orders, report);
  if (open?.level === level) return open;
  const operation = orders.operation?.id ?? '';
  const id = orders.grant?.id === operation ? `${operation} again` : operation;
  return { id, operation, config: orders.desired, level };
}

/** Begins the change if it disrupts nothing or has been granted, and else asks the gate. */
function begin(action: 'apply' | 'resume', level: Level | undefined, orders: Orders, was: Report, known: Known): Step {
  // Through a retry of what has just failed the node stays Degraded, rather than flap.
  const problem = known.retry && was.problem;
  const report: Report = { ...was, current: known.current, phase: 'Applying', problem, hostProblem: undefined };
  if (!level) return { do: action, report: { ...report, request: unlessUnused(was) } };
  const request = requestFor(orders, was, level);
  if (isGranted(orders, request)) return { do: action, report: { ...report, request: { ...request, started: true } } };

  const { drift, edited } = known.disk ?? {};
  const isRepair = edited && known.current === orders.desired && was.current === orders.desired;
  const waiting = isRepair && drift ? ({ reason: 'Drift', message: drift, severity: 'Warning' } as const) : undefined;
  const phase = needsDrain(orders, level) ? 'Draining' : 'AwaitingBudget';
  return { do: 'report', report: { ...report, phase, request, problem: problem ?? waiting } };
}

function carryOn(pending: NonNullable<Known['pending']>, orders: Orders, report: Report, known: Known): Step {
  if (pending.target !== orders.desired && !pending.cannotAbandon) return { do: 'abandon' };
  if (known.retry?.tooSoon) return { do: 'wait' };
  if (!pending.level) return { do: 'resume' };
  // What was granted before a crash still holds, unless the controller has taken it back.
  if (report.request?.started && isGranted(orders, report.request)) return { do: 'resume', report };
  return begin('resume', pending.level, orders, report, known);
}

/** If the host itself has undone this attempt, the report that says so. */
function revertedReport(orders: Orders, report: Report, { reverted, forceFile }: Known): Report | undefined {
  if (reverted?.config !== orders.desired) return undefined;
  // Whatever the verdict: a node that the guard has put back looks healthy, and may have passed on its old config.
  const [config, check, stage] = [orders.desired, orders.operation?.check, stageOf(orders, report)];
  // The node remembers a failed trial boot for good. The report tells whether anyone has asked again since.
  const isSameTrial = stage && (stage !== 'Reverted' || !(forceFile || isRepairAsked(orders, report)));
  if (reverted.attempt !== check?.attempt && !(reverted.bootFailed && isSameTrial)) return undefined;
  const [reason, message] = reverted.bootFailed
    ? [TRIAL_FAILURE, `the node did not stay up on the kernel arguments of ${config}, and has booted its earlier entry`]
    : [
        'Reverted',
        `the guard on the host undid ${config}, since the node was not confirmed healthy within ${check?.timeoutSeconds} s`,
      ];
  return {
    ...failed(orders, report, { reason, message, severity: 'Error' }),
    progress: { config, attempt: attemptOf(orders), stage: 'Reverted' },
    hostProblem: reverted.bootFailed ? { message, definite: true } : undefined,
  };
}

/** The disk is on the desired config and validates. All that is left is the verdict, and the return to service. */
function finish(orders: Orders, was: Report, known: Known): Step {
  const config = known.current;
  if (orders.operation?.check && !known.health) return { do: 'checkHealth' };
  const report = { ...was, problem: undefined, hostProblem: known.health?.problem, repaired: repaired(orders) };
  const [check, isArriving] = [openCheck(orders), was.current !== config || was.inputs !== known.inputs];
  if (check && (isArriving || was.progress)) {
    const message = `the node is not healthy on ${config}: ${check.failedCheck ?? 'no check is named'}`;
    const problem: MachineProblem | undefined =
      check.verdict === 'Failed' ? { reason: 'HealthCheckFailed', message, severity: 'Error' } : undefined;
    const progress = { config, attempt: check.attempt, stage: 'AwaitingHealth' } as const;
    // It stays out of service, so that no pod lands on a node that may yet be sent back.
    return {
      do: 'report',
      report: { ...report, phase: 'AwaitingHealth', problem, progress, request: unlessUnused(was) },
    };
  }
  if (known.isProvisional) return { do: 'keepBoot' };
  if (orders.grant) return { do: 'report', report: { ...report, phase: 'Uncordoning', request: undefined } };
  const automaticRepairs = isArriving ? undefined : was.automaticRepairs;
  const spent = { request: undefined, progress: undefined, automaticRepairs };
  return { do: 'report', report: { ...report, ...spent, current: config, inputs: known.inputs, phase: 'Idle' } };
}

/** The report to go on with or, if the drift must be left to a person, the step that says so. */
function admitDrift(drift: string, orders: Orders, report: Report, known: Known, now: Date): Report | Step {
  const refuse = (reason: string, message: string, from = report): Step => ({
    do: 'report',
    report: failed(orders, from, { reason, message, severity: 'Error' }),
  });
  if (known.disk?.edited && !orders.repairDrift) return refuse('Drift', drift);
  const isCounted = known.retry || openRequest(orders, report);
  if (known.current !== orders.desired || isCounted) return report;
  // It is counted before the repair starts, so that the count outlives the reboot that the repair may cause.
  const counted = { ...report, automaticRepairs: countRepair(report.automaticRepairs, known.current, now) };
  const contested = `another writer keeps changing this node, so repair stopped after ${MAX_AUTOMATIC_REPAIRS} tries`;
  return counted.automaticRepairs.stopped ? refuse('AnotherWriter', `${contested}: ${drift}`, counted) : counted;
}

function converge(orders: Orders, was: Report, known: Known, now: Date): Step {
  if (!known.disk) return { do: 'validate' };
  const { drift, leftOut } = known.disk;
  const isOnDesired = known.current === orders.desired && !owesInputs(orders, known);
  const isAsked = isRepairAsked(orders, was);
  // As upstream: the force file is read at start-up and when there is work to do, and making it starts nothing.
  const isAtRest = isOnDesired && was.phase === 'Idle' && !was.problem && !isAsked;
  const force = orders.desired !== '' && known.forceFile && (known.isStarting || !isAtRest);
  const reboot = owesReboot(orders, was);

  const seen = { ...was, leftOut, automaticRepairs: isAsked ? undefined : was.automaticRepairs };
  const report = drift && !force && !isAsked ? admitDrift(drift, orders, seen, known, now) : seen;
  if ('do' in report) return report;
  if (!drift && isOnDesired && !force && !reboot && !known.staleBoot) return finish(orders, report, known);
  if (known.retry?.tooSoon) return { do: 'wait' };
  if (known.plan) return begin('apply', known.plan.level, orders, report, known);
  // A person wants a config tried that the node may have given up on: by a repair, or by resuming the pool.
  const retry = isAsked || ((openCheck(orders) !== undefined || owesInputs(orders, known)) && !stageOf(orders, was));
  return { do: 'prepare', force, reboot, retry };
}

export function nextStep(orders: Orders, stored: Report | undefined, known: Known, now: Date): Step {
  if (known.isNodeGone) return { do: 'wait' };
  const report = { ...reportFor(orders, stored), rebootRequired: known.rebootRequired || undefined };
  // A new node names its own first config. It is not Done before the controller has agreed and the disk is validated.
  if (!orders.desired && known.current)
    return { do: 'report', report: { ...report, current: known.current, phase: 'Preparing' } };
  if (known.pending) return carryOn(known.pending, orders, report, known);
  // Before anything else can fail: drift found now is no reason to undo an update that has passed.
  if (known.isProvisional && orders.operation?.check?.verdict === 'Healthy') return { do: 'keepBoot' };
  const reverted = revertedReport(orders, report, known);
  if (reverted) return { do: 'report', report: reverted };
  return orders.builtImage ? { do: 'refuseBuiltImage' } : converge(orders, report, known, now);
}
