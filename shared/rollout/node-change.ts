/** What the controller writes about one node, to its Node and to its MachineConfigNode, as plain data. */
import { isDeepStrictEqual } from 'node:util';
import type { Node } from '../api/kubernetes.js';
import {
  blankMachine,
  type MachineConfigNode,
  type MachineConfigNodeSpec,
  NOT_SET,
  ordersOf,
  reportOf,
  speaksProtocol,
} from '../api/machine-config-node.js';
import { NodeAnnotation } from '../api/names.js';
import { type Annotations, mirrorOf, ordersInAnnotations } from '../api/node-annotations.js';
import { PROTOCOL } from '../api/node-protocol.js';
import type { NodeObjects, NodeView } from '../pool/node.js';

/** Null removes a thing. Whatever is undefined stays as it is. */
export interface NodeChange {
  annotations?: Annotations;
  /** By their full keys. */
  otherAnnotations?: Record<string, string | null>;
  labels?: Record<string, string>;
  unschedulable?: boolean;
  /** The value of the taint of each key. One that is added has the effect PreferNoSchedule. */
  taints?: Record<string, string | null | undefined>;
  spec?: { [Field in keyof MachineConfigNodeSpec]?: MachineConfigNodeSpec[Field] | null };
  /**
   * The Node is written first, so that a daemon never has a grant for a node that is not marked as out. A change that
   * takes a grant back goes the other way: the node stays marked unless the grant was removed before the daemon used it.
   */
  revokes?: boolean;
}

/** It holds only while the node is still as it was seen. */
export interface ChangeToNode {
  node: NodeView;
  change: NodeChange;
}

/** As the API server stores it: without the fields that are undefined. */
const asStored = <T>(value: T): T => JSON.parse(JSON.stringify(value));

function annotated(node: Node, annotations: Annotations = {}, others: Record<string, string | null> = {}): Node {
  const stored = node.metadata.annotations ?? {};
  const changes = Object.entries(annotations)
    .map(([name, value]) => [NodeAnnotation[name as keyof Annotations], value] as const)
    .filter(([key, value]) => value !== undefined && (value ?? '') !== (stored[key] ?? ''));
  const otherChanges = Object.entries(others).filter(([key, value]) => value !== (stored[key] ?? null));
  if (changes.length + otherChanges.length === 0) return node;
  const merged = Object.entries({ ...stored, ...Object.fromEntries([...changes, ...otherChanges]) });
  const kept = merged.filter((entry): entry is [string, string] => entry[1] !== null);
  return { ...node, metadata: { ...node.metadata, annotations: Object.fromEntries(kept) } };
}

function changedNode(
  before: Node,
  { annotations, otherAnnotations, labels, unschedulable, taints = {} }: NodeChange,
): Node {
  let node = annotated(before, annotations, otherAnnotations);
  if (labels) node = { ...node, metadata: { ...node.metadata, labels: { ...node.metadata.labels, ...labels } } };
  if (unschedulable !== undefined && unschedulable !== (node.spec?.unschedulable ?? false))
    node = { ...node, spec: { ...node.spec, unschedulable } };
  for (const [key, value] of Object.entries(taints)) {
    const all = node.spec?.taints ?? [];
    const stored = all.find((taint) => taint.key === key);
    if (value === undefined || value === (stored ? (stored.value ?? '') : null)) continue;
    const added = value === null ? [] : [{ key, ...(value && { value }), effect: 'PreferNoSchedule' }];
    node = { ...node, spec: { ...node.spec, taints: [...all.filter((taint) => taint.key !== key), ...added] } };
  }
  return node;
}

function changedMachine(machine: MachineConfigNode, fields: NodeChange['spec'] = {}): MachineConfigNode {
  const spec: Record<string, unknown> = { ...machine.spec };
  const changes = Object.entries(fields).filter(
    ([field, value]) => value !== undefined && !isDeepStrictEqual(asStored(value), asStored(spec[field] ?? null)),
  );
  if (changes.length === 0) return machine;
  for (const [field, value] of changes) spec[field] = value ?? undefined;
  return { ...machine, spec: asStored(spec as unknown as MachineConfigNodeSpec) };
}

/** The spec that carries on from the Node's annotations. */
export function takeOverSpec(node: Node): NonNullable<NodeChange['spec']> {
  const { desired, ...orders } = ordersInAnnotations(node);
  return { ...orders, protocol: PROTOCOL, configVersion: { desired: desired || NOT_SET } };
}

/** A node of a dump or of a file has only annotations. To be stepped through a rollout, it is taken over first. */
export function withMachine({ node, machine }: NodeObjects): Required<NodeObjects> {
  return { node, machine: machine ?? changedMachine(blankMachine(node.metadata.name), takeOverSpec(node)) };
}

/** Both objects after the change, with upstream's annotations up to date. One that does not change stays the same object. */
export function applyChange(objects: NodeObjects, change: NodeChange = {}): Required<NodeObjects> {
  const before = withMachine(objects);
  const [node, machine] = [changedNode(before.node, change), changedMachine(before.machine, change.spec)];
  const report = speaksProtocol(machine) && machine.status?.phase && reportOf(machine);
  return { node: report ? annotated(node, mirrorOf(node, ordersOf(machine), report)) : node, machine };
}

export function changesNothing(objects: NodeObjects, change: NodeChange | undefined): boolean {
  const before = withMachine(objects);
  const { node, machine } = applyChange(before, change);
  return node === before.node && machine === before.machine;
}

/** Such a write needs no condition: the daemon cannot start the old operation after it, and keeps its marks if it has. */
export function startsOperation(before: MachineConfigNode, after: MachineConfigNode): boolean {
  return before.spec.protocol !== undefined && before.spec.operation?.id !== after.spec.operation?.id;
}
