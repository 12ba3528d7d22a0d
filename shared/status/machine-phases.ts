/** Upstream's phase conditions on a MachineConfigNode. Those that an update does not go through are absent. */
import type { Condition } from '../api/kubernetes.js';
import type { MachinePhase } from '../api/node-protocol.js';

/** In order, with what the node waits for in each. A phase's name is also the reason while the node is in it. */
export const PHASE_WAITS: Record<Exclude<MachinePhase, 'Idle'>, string> = {
  Preparing: 'Checking the update against the node',
  Fetching: 'Pulling images while the node still serves',
  AwaitingBudget: 'Waiting for the controller to allow a restart or a reboot',
  Draining: 'Waiting for the controller to drain the node',
  Applying: 'Writing files and OS changes',
  Rebooting: 'Waiting for the node to boot',
  RestartingServices: 'Reloading and restarting services',
  AwaitingHealth: 'Waiting for the controller to confirm that the node is healthy',
  Uncordoning: 'Waiting for the controller to return the node to service',
};

/** Which of the optional phases an update has. */
export interface UpdateShape {
  drain: boolean;
  reboot: boolean;
  healthCheck: boolean;
}

interface Step {
  type: string;
  /** The condition is Unknown from the first of these phases to the last, and True after it. */
  during: MachinePhase[];
  done: string;
  applies?: (shape: UpdateShape) => boolean;
}

const STEPS: Step[] = [
  { type: 'UpdatePrepared', during: ['Preparing', 'Fetching'], done: 'The update can be made on this node' },
  { type: 'Cordoned', during: ['Draining'], done: 'The node was cordoned', applies: (shape) => shape.drain },
  { type: 'Drained', during: ['Draining'], done: 'The node was drained', applies: (shape) => shape.drain },
  { type: 'AppliedFilesAndOS', during: ['Applying'], done: 'Files and OS changes were written' },
  { type: 'UpdateExecuted', during: ['Draining', 'Applying'], done: 'The update was written' },
  { type: 'RebootedNode', during: ['Rebooting'], done: 'The node rebooted', applies: (shape) => shape.reboot },
  {
    type: 'UpdatePostActionComplete',
    during: ['RestartingServices'],
    done: 'The service actions, if any, ran',
    applies: (shape) => !shape.reboot,
  },
  { type: 'Resumed', during: ['Rebooting', 'RestartingServices'], done: 'The new config validates' },
  {
    type: 'HealthVerified',
    during: ['AwaitingHealth'],
    done: 'The node is healthy',
    applies: (shape) => shape.healthCheck,
  },
  { type: 'Uncordoned', during: ['Uncordoning'], done: 'The drain was lifted', applies: (shape) => shape.drain },
  { type: 'UpdateComplete', during: ['Uncordoning'], done: 'The update is complete' },
];

const ORDER = [...Object.keys(PHASE_WAITS), 'Idle'];

/** The phases of the update under way, or of the last one. `cause` is what holds the present phase. */
export function phaseConditions(
  phase: MachinePhase,
  shape: UpdateShape | undefined,
  cause: Pick<Condition, 'reason' | 'message' | 'severity'> | undefined,
): Condition[] {
  const steps = STEPS.filter(({ during, applies }) => {
    // Until there is a plan, nothing is known of the later phases.
    if (phase === 'Preparing') return during.includes(phase);
    return shape !== undefined && (applies?.(shape) ?? true);
  });
  return steps.map(({ type, during, done }) => {
    if (during.includes(phase)) return { type, status: 'Unknown', ...cause };
    if (during.every((each) => ORDER.indexOf(each) < ORDER.indexOf(phase)))
      return { type, status: 'True', reason: 'Completed', message: done };
    return {
      type,
      status: 'False',
      reason: 'NotYetOccurred',
      message: 'An earlier phase comes first',
      severity: 'Info',
    };
  });
}

export function shapeOfConditions(conditions: Condition[] = []): UpdateShape | undefined {
  const has = (type: string): boolean => conditions.some((condition) => condition.type === type);
  // Upstream leaves every phase False at rest, which says nothing about the last update.
  if (!has('Ready') || !has('UpdateComplete')) return undefined;
  return { drain: has('Drained'), reboot: has('RebootedNode'), healthCheck: has('HealthVerified') };
}
