/** Reads from a Node what a rendered config needs to know of it. The daemon has no right to, so the controller does. */
import { createHash } from 'node:crypto';
import type { InputQuery, NodeInputs } from '../api/host.js';
import type { Node } from '../api/kubernetes.js';
import type { MachineConfig } from '../api/machine-config.js';
import type { Orders, Report } from '../api/node-protocol.js';
import { matchesSelector } from '../api/selector.js';
import { compact } from '../ignition/json.js';
import { hostFor } from './merge-host.js';
import { sourceOf, usedValues } from './values.js';

/** `source` is as `sourceOf` words it. Of a dual-stack node's addresses, the first is the kubelet's own choice. */
function valueOn({ metadata: { name, labels = {} }, status }: Node, source: string): string | undefined {
  const key = source.slice(source.indexOf(' ') + 1);
  if (source.startsWith('label ')) return Object.hasOwn(labels, key) ? labels[key] : undefined;
  return key === 'Name' ? name : status?.addresses?.find(({ type }) => type === key)?.address;
}

export function readInputs({ selectors = [], sources = [] }: InputQuery, node: Node): NodeInputs {
  const groups = selectors.filter(({ selector }) => matchesSelector(selector, node.metadata.labels));
  const values = compact(Object.fromEntries(sources.map((source) => [source, valueOn(node, source)])));
  return compact({ groups: groups.map(({ name }) => name), values: values as Record<string, string> });
}

/** Undefined if the config has neither `host` nor groups. */
export function queryFor({ spec }: MachineConfig, node: Node): InputQuery | undefined {
  if (!spec?.host && !spec?.groups) return undefined;
  const selectors = spec.groups?.map(({ name, nodeSelector = {} }) => ({ name, selector: nodeSelector }));
  const used = usedValues(hostFor(spec, readInputs({ selectors }, node).groups));
  return compact({ selectors, sources: [...new Set(used.filter(({ secret }) => !secret).map(sourceOf))] });
}

export const inputsFor = (config: MachineConfig, node: Node): NodeInputs =>
  readInputs(queryFor(config, node) ?? {}, node);

/** A short name for a node's inputs. They hold no Secret, and so may be hashed. */
export function inputsId(inputs: NodeInputs | undefined): string | undefined {
  const text = inputs && JSON.stringify([inputs.groups ?? [], Object.entries(inputs.values ?? {}).sort()]);
  return text && createHash('sha256').update(text).digest('hex').slice(0, 16);
}

/** Whether the daemon has yet to be Done with the inputs that it was given. */
export function owesInputs({ operation }: Orders, report: Pick<Report, 'inputs'> = {}): boolean {
  return operation?.inputs !== undefined && inputsId(operation.inputs) !== report.inputs;
}
