import type { KubeEvent } from '../../shared/api/kubernetes.js';
import { type MachineConfigNode, ordersOf, reportOf } from '../../shared/api/machine-config-node.js';
import { stateOf } from '../../shared/api/node-annotations.js';
import { isDrift, type MachinePhase, needsDrain, type Report } from '../../shared/api/node-protocol.js';
import type { DaemonState } from '../../shared/api/node-state.js';
import { messageOf } from '../../shared/errors.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import type { RecordEvent } from '../../shared/runtime/events.js';
import type { Logger } from '../../shared/runtime/log.js';
import { type MachineDetails, machineStatus } from '../../shared/status/machine-status.js';
import { TRIAL_FAILURE } from '../contract.js';
import type { OwnMachine } from './own-machine.js';
import { reportFor } from './step.js';

// Status writes cost the API server most of an update, so a phase that nothing waits on gets none unless it lasts.
const COALESCE_MS = 3000;
// A slow server makes every phase last, and more writes would slow it further. So a phase must also outlast this many
// of its answers, up to a limit.
const COALESCE_ANSWERS = 60;
const MAX_COALESCE_MS = 30_000;

const FAILURE_EVENTS: Record<string, string> = {
  HealthCheckFailed: 'HealthCheckFailed',
  Reverted: 'UpdateReverted',
  [TRIAL_FAILURE]: 'UpdateReverted',
};

/** The facts behind the daemon's metrics. It holds no error text. */
export interface DaemonReport {
  state: DaemonState;
  /** The stable reason of a failure, or empty. */
  reason: string;
  currentConfig: string;
  desiredConfig: string;
  driftedPaths: number;
}

export interface ReporterOutputs {
  client: KubeClient;
  recordEvent: RecordEvent;
  log: Logger;
  signal: AbortSignal;
  onReport?: (report: DaemonReport) => void;
}

const storedReport = (machine: MachineConfigNode): Report => reportFor(ordersOf(machine), reportOf(machine));

/** Tells the daemon's progress to the cluster, the log and the metrics. */
export class Reporter {
  private readonly own: OwnMachine;
  private readonly outputs: ReporterOutputs;
  private details: MachineDetails = {};
  private timer: NodeJS.Timeout | undefined;

  constructor(own: OwnMachine, outputs: ReporterOutputs) {
    this.own = own;
    this.outputs = outputs;
    outputs.signal.addEventListener('abort', () => clearTimeout(this.timer), { once: true });
  }

  get report(): Report {
    return storedReport(this.own.object);
  }

  /** Takes in what the next write should say beside the report. */
  note(details: MachineDetails): void {
    this.details = { ...this.details, ...details };
  }

  /** For a phase that the controller does not act on. It is written only if it lasts. */
  enter(phase: MachinePhase): void {
    const { client, log, signal } = this.outputs;
    clearTimeout(this.timer);
    if (signal.aborted) return;
    const patience = Math.max(COALESCE_MS, Math.min(MAX_COALESCE_MS, COALESCE_ANSWERS * client.latencyMs));
    this.timer = setTimeout(() => {
      this.write((stored) => ({ ...stored, phase })).catch((error) =>
        log.warn({ error: messageOf(error) }, 'could not report the phase'),
      );
    }, patience);
  }

  /** With `ifOrdersOf`, it throws unless the server still has those orders. */
  async commit(report: Report, ifOrdersOf?: MachineConfigNode): Promise<void> {
    clearTimeout(this.timer);
    const before = reportOf(this.own.object);
    await this.write(() => report, ifOrdersOf);
    this.announce(before, reportOf(this.own.object) ?? report);
  }

  /** What holds up a drain or a reboot is the controller's to say, and shows in the conditions. */
  refresh(): Promise<void> {
    return this.write((stored) => stored);
  }

  event(type: KubeEvent['type'], reason: string, message: string): Promise<void> {
    const { name, informer } = this.own;
    const node = {
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name, uid: informer.get(name)?.spec.registration?.uid },
    };
    this.outputs.log[type === 'Warning' ? 'warn' : 'info']({ reason }, message);
    return this.outputs.recordEvent(node, type, reason, message);
  }

  private write(next: (stored: Report) => Report, ifOrdersOf?: MachineConfigNode): Promise<void> {
    return this.own.write((machine) => {
      const report = next(storedReport(machine));
      this.outputs.onReport?.({
        state: stateOf(report),
        reason: report.problem?.reason ?? '',
        currentConfig: report.current,
        desiredConfig: report.desired,
        driftedPaths: this.details.drift?.count ?? 0,
      });
      return machineStatus(report, this.details, machine, new Date());
    }, ifOrdersOf);
  }

  private announce(before: Report | undefined, report: Report): void {
    const { current, desired, problem, request } = report;
    if (problem && problem.message !== before?.problem?.message) {
      const drift = desired === current ? 'ConfigDriftDetected' : 'PreflightConfigDriftCheckFailed';
      const reason = isDrift(problem) ? drift : (FAILURE_EVENTS[problem.reason] ?? 'FailedToReconcile');
      void this.event('Warning', reason, problem.message);
    }
    if (request && request.config !== before?.request?.config && needsDrain(ordersOf(this.own.object), request.level))
      void this.event('Normal', 'Drain', `Asking for a drain, for ${request.config}`);
    const wasDone = before?.current === current && stateOf(before) === 'Done';
    if (!current || wasDone || stateOf(report) !== 'Done') return;
    const { reverted } = this.details;
    if (reverted && !reverted.bootFailed)
      void this.event('Warning', 'UpdateReverted', `The guard on the host undid ${reverted.config}`);
    void this.event('Normal', 'NodeDone', `The node is on ${current}`);
  }
}
