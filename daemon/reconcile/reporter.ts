import type { KubeEvent } from '../../shared/api/kubernetes.js';
import { drainBlockOf, gateHoldOf } from '../../shared/api/node-protocol.js';
import type { DaemonState } from '../../shared/api/node-state.js';
import type { RecordEvent } from '../../shared/runtime/events.js';
import type { Logger } from '../../shared/runtime/log.js';
import { truncateMessage } from '../../shared/status/conditions.js';
import { AT_THE_GATE, type MachinePhase } from '../../shared/status/machine-phases.js';
import type { MachineFacts, MachineProblem } from '../../shared/status/machine-status.js';
import type { Annotations, OwnNode } from './own-node.js';
import type { StatusWriter } from './status-writer.js';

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
  status: StatusWriter;
  recordEvent: RecordEvent;
  log: Logger;
  onReport?: (report: DaemonReport) => void;
}

function stateOf({ problem, phase }: MachineFacts): DaemonState {
  if (problem) return problem.reason === 'Unreconcilable' ? 'Unreconcilable' : 'Degraded';
  return phase === 'Idle' ? 'Done' : 'Working';
}

/** Holds what the daemon knows of its own progress, and tells it to the cluster, the log and the metrics. */
export class Reporter {
  private readonly node: OwnNode;
  private readonly outputs: ReporterOutputs;
  private facts: MachineFacts = { current: '', desired: '', phase: 'Idle' };

  constructor(node: OwnNode, outputs: ReporterOutputs) {
    this.node = node;
    this.outputs = outputs;
  }

  get leftOut(): string | undefined {
    return this.facts.leftOut;
  }

  /** Takes facts in without publishing them, for the start of a pass, when its outcome is not yet known. */
  note(facts: Partial<MachineFacts>): void {
    // A failure, and the phases reached, belong to the config that was desired then.
    const isNewTarget = facts.desired !== undefined && facts.desired !== this.facts.desired;
    this.facts = {
      ...(isNewTarget ? { current: this.facts.current, desired: '', phase: 'Preparing' } : this.facts),
      ...facts,
    };
  }

  enter(phase: MachinePhase, facts: Partial<MachineFacts> = {}): void {
    if (phase !== this.facts.phase) this.outputs.log.debug({ phase, config: this.facts.desired }, 'phase');
    this.note({ ...facts, phase });
    this.publish();
  }

  /** What holds up a drain or a reboot is the controller's to say, and can change at any time. */
  refreshHold(): void {
    if (AT_THE_GATE.includes(this.facts.phase) && this.node.exists) this.publish();
  }

  flush(): Promise<void> {
    return this.outputs.status.flush();
  }

  event(type: KubeEvent['type'], reason: string, message: string): Promise<void> {
    this.outputs.log[type === 'Warning' ? 'warn' : 'info']({ reason }, message);
    return this.outputs.recordEvent(this.node.object, type, reason, message);
  }

  /** The MachineConfigNode is written first, so that whoever sees the Node's state can already read its cause. */
  async fail(problem: MachineProblem, eventReason: string | undefined, annotations: Annotations = {}): Promise<void> {
    const reason = truncateMessage(problem.message);
    const isNews = this.node.read('reason') !== reason;
    this.enter(this.facts.phase, { problem });
    await this.flush();
    await this.node.write({ ...annotations, state: stateOf(this.facts), reason, postConfigAction: '' });
    if (isNews && eventReason) void this.event('Warning', eventReason, reason);
  }

  private publish(): void {
    const facts = { ...this.facts, drainBlock: drainBlockOf(this.node.object), hold: gateHoldOf(this.node.object) };
    this.outputs.status.set(facts);
    this.outputs.onReport?.({
      state: stateOf(facts),
      reason: facts.problem?.reason ?? '',
      currentConfig: facts.current,
      desiredConfig: facts.desired,
      driftedPaths: facts.drift?.count ?? 0,
    });
  }
}
