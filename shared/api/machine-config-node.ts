import type { Condition, KubeObject } from './kubernetes.js';
import { type Orders, PROTOCOL, type Report } from './node-protocol.js';

/** Upstream's placeholder for a name that is not known yet. */
export const NOT_SET = 'not-yet-set';

/** What the controller keeps about the Node itself, since a MachineConfigNode outlives it. */
export interface Registration {
  uid: string;
  machineID?: string;
  master?: boolean;
  /** When the Node was found deleted, and whether it was last seen not Ready. */
  deleted?: { since: string; down: boolean };
}

export interface MachineConfigNodeSpec extends Omit<Orders, 'desired'> {
  node: { name: string };
  pool: { name: string };
  configVersion: { desired: string };
  registration?: Registration;
  /** Set once the daemon has reported the same protocol. Until then, the Node's annotations hold the node's state. */
  protocol?: number;
}

export interface MachineConfigNodeStatus extends Partial<Omit<Report, 'current' | 'desired'>> {
  protocol?: number;
  observedGeneration?: number;
  configVersion?: { current?: string; desired?: string };
  conditions?: Condition[];
  /** Paths that differ from the current config, capped; `count` is exact. */
  drift?: { count: number; managedPaths: number; paths: { path: string; kind: string; detail: string }[] };
  lastReboot?: { config: string; cause: string };
}

/** The controller writes the spec, and the node's daemon the status. */
export interface MachineConfigNode extends KubeObject {
  spec: MachineConfigNodeSpec;
  status?: MachineConfigNodeStatus;
}

export const nameIn = (field: string | undefined): string => (field === NOT_SET ? '' : (field ?? ''));

/** Whether both sides have written under this release's protocol. */
export function speaksProtocol(machine: MachineConfigNode | undefined): machine is MachineConfigNode {
  return machine?.spec.protocol === PROTOCOL && (machine.status?.protocol ?? PROTOCOL) === PROTOCOL;
}

export function ordersOf({ spec }: MachineConfigNode): Orders {
  const { node, pool, configVersion, registration, protocol, ...orders } = spec;
  return { ...orders, desired: nameIn(configVersion.desired) };
}

/** Unset on a node that no daemon has reported from. */
export function reportOf({ spec, status }: MachineConfigNode): Report | undefined {
  if (!status?.phase) return spec.inherited;
  const { protocol, observedGeneration, configVersion, conditions, drift, lastReboot, phase, ...report } = status;
  return { ...report, phase, current: nameIn(configVersion?.current), desired: nameIn(configVersion?.desired) };
}

/** The fields of the status that `reportOf` reads. */
export function reportFields({ current, desired, ...report }: Report): MachineConfigNodeStatus {
  return { ...report, protocol: PROTOCOL, configVersion: { current: current || NOT_SET, desired: desired || NOT_SET } };
}

/** What the controller makes for a Node that has none. */
export function blankMachine(name: string): MachineConfigNode {
  return { metadata: { name }, spec: { node: { name }, pool: { name: NOT_SET }, configVersion: { desired: NOT_SET } } };
}
