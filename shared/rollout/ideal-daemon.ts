/** A daemon that does at once whatever it is told, for stepping a rollout where there is no node. */
import { NOT_SET, reportFields } from '../api/machine-config-node.js';
import { GRANT_TAINT } from '../api/names.js';
import type { Level, Report } from '../api/node-protocol.js';
import { isCordonedByDrain } from '../api/node-state.js';
import { inputsId } from '../node/inputs.js';
import { type NodeObjects, protocolOf } from '../pool/node.js';
import { applyChange, withMachine } from './node-change.js';

/** After the daemon has reported these fields, and the controller has copied them to the Node. */
export function reporting(objects: NodeObjects, fields: Partial<Report>): Required<NodeObjects> {
  const { node, machine } = withMachine(objects);
  const { orders, report } = protocolOf({ node, machine });
  const status = reportFields({ current: '', phase: 'Idle', ...report, desired: orders.desired, ...fields });
  return applyChange({ node, machine: { ...machine, status } });
}

/** It has asked the gate. */
export function asking(objects: NodeObjects, level: Level): Required<NodeObjects> {
  const { desired: config, operation: { id = '' } = {} } = protocolOf(withMachine(objects)).orders;
  const request = { id, operation: id, config, level };
  return reporting(objects, { phase: 'Draining', request, problem: undefined });
}

/** It is Done on the config, has passed any health check, and is back in service. */
export function arrived(objects: NodeObjects, config: string): Required<NodeObjects> {
  const { operation } = protocolOf(withMachine(objects)).orders;
  const released = applyChange(objects, {
    annotations: { desiredConfig: config, cordonedBy: null },
    taints: { [GRANT_TAINT]: null },
    unschedulable: isCordonedByDrain(objects.node) ? false : undefined,
    spec: {
      configVersion: { desired: config || NOT_SET },
      operation: operation && { ...operation, check: operation.check && { ...operation.check, verdict: 'Healthy' } },
      grant: null,
      hold: null,
      drainBlock: null,
      hooks: null,
      wait: null,
    },
  });
  const spent = { request: undefined, progress: undefined, problem: undefined, hostProblem: undefined };
  const rebooted = operation?.reboot ? { rebooted: operation.reboot, rebootRequired: undefined } : {};
  return reporting(released, {
    ...spent,
    ...rebooted,
    current: config,
    inputs: inputsId(operation?.inputs),
    phase: 'Idle',
  });
}
