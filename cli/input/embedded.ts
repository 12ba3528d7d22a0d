/** Node configuration inside other objects. That of ACM Policies and OpenShift Templates is read where it is complete. */

import { attempt } from '../../shared/errors.js';
import { dig, isObject, listAt } from '../../shared/ignition/json.js';
import type { JsonObject } from '../../shared/ignition/types.js';
import { isNodeObject, nodeKindInText } from './node-objects.js';

export interface Embedded {
  /** The path from the holder. */
  steps: string[];
  kind: string;
  /** Unset if it is only text. */
  object?: JsonObject;
}

/** How many times its own size a Template's parameters may add to it. Past that, it is left unevaluated. */
const MAX_GROWTH = 20;
const POLICY_GROUP = 'policy.open-cluster-management.io/';

/** The outermost node configuration below an object, as maps or as text. Metadata and status only refer to objects. */
export function findEmbedded(holder: unknown, skipped: ReadonlySet<unknown> = new Set()): Embedded[] {
  const found: Embedded[] = [];
  const encoded = dig(holder, 'kind') === 'Secret' ? 'data' : 'binaryData';
  const steps: string[] = [];
  const visit = (value: unknown): void => {
    if (typeof value === 'string') {
      const kind = nodeKindInText(steps[0] === encoded ? Buffer.from(value, 'base64').toString('latin1') : value);
      if (kind) found.push({ steps: [...steps], kind });
    } else if (skipped.has(value)) {
      return;
    } else if (steps.length > 0 && isObject(value) && isNodeObject(value)) {
      found.push({ steps: [...steps], kind: String(value.kind), object: value });
    } else {
      for (const [key, child] of Object.entries(value ?? {})) {
        steps.push(key);
        if (key !== 'metadata' && key !== 'status') visit(child);
        steps.pop();
      }
    }
  };
  visit(holder);
  return found;
}

export interface Complete {
  steps: string[];
  /** As it stands in the holder. */
  written: JsonObject;
  /** A copy, as it would be applied. */
  object: JsonObject;
}

/** A policy may hold only some fields of an object, which is not enough to plan it. */
function isWhole(object: JsonObject): boolean {
  const has = (...path: string[]): boolean => Boolean(dig(object, ...path));
  if (object.kind === 'MachineConfigPool') return has('spec', 'machineConfigSelector') && has('spec', 'nodeSelector');
  if (object.kind === 'MachineConfig' && !has('metadata', 'labels')) return false;
  return has('metadata', 'name') && (has('spec') || has('data'));
}

function openConfigurationPolicy(policy: unknown, steps: string[]): Complete[] {
  const disabled = dig(policy, 'metadata', 'annotations', `${POLICY_GROUP}disable-templates`);
  return listAt(policy, 'spec', 'object-templates').flatMap((template, index) => {
    const written = dig(template, 'objectDefinition');
    const isWanted = /^must(?:only)?have$/i.test(String(dig(template, 'complianceType')));
    if (!isWanted || !isObject(written) || !isWhole(written)) return [];
    const json = JSON.stringify(written);
    if (String(disabled) !== 'true' && json.includes('{{')) return [];
    const at = [...steps, 'spec', 'object-templates', String(index), 'objectDefinition'];
    return { steps: at, written, object: JSON.parse(json) };
  });
}

/** As `oc process` with no arguments. A `${NAME}` that is no parameter stays, as a shell script in a unit needs. */
function openTemplate(template: JsonObject): Complete[] {
  const values = new Map(listAt(template, 'parameters').map((each) => [dig(each, 'name'), dig(each, 'value')]));
  const labels = isObject(template.labels) ? template.labels : undefined;
  let room = MAX_GROWTH * JSON.stringify(template).length;
  return listAt(template, 'objects').flatMap((written, index) => {
    if (!isObject(written)) return [];
    let isComplete = true;
    const fill = (reference: string, name: string): string => {
      if (!values.has(name)) return reference;
      const value = String(values.get(name) ?? '');
      room -= value.length;
      isComplete &&= value !== '' && room > 0;
      return isComplete ? value : '';
    };
    const substitute = (value: unknown): unknown => {
      if (Array.isArray(value)) return value.map(substitute);
      if (isObject(value)) {
        return Object.fromEntries(Object.entries(value).map(([key, field]) => [substitute(key), substitute(field)]));
      }
      if (typeof value !== 'string') return value;
      const typed = value.replace(/^\$\{\{(\w+)\}\}$/, fill);
      // `${{NAME}}` gives a number or a boolean where the parameter's value is one.
      return typed === value ? value.replace(/\$\{(\w+)\}/g, fill) : jsonOrText(typed);
    };
    const metadata = isObject(written.metadata) ? written.metadata : {};
    const labelled = labels && { metadata: { ...metadata, labels: { ...(metadata.labels as object), ...labels } } };
    const object = substitute({ ...written, ...labelled }) as JsonObject;
    return isComplete ? { steps: ['objects', String(index)], written, object } : [];
  });
}

function jsonOrText(text: string): unknown {
  const parsed = attempt(() => JSON.parse(text));
  return parsed === undefined ? text : parsed;
}

function open(holder: JsonObject): Complete[] {
  const { kind } = holder;
  const apiVersion = String(holder.apiVersion);
  if (kind === 'Template' && /^(?:template\.openshift\.io\/)?v1$/.test(apiVersion)) return openTemplate(holder);
  if (!apiVersion.startsWith(POLICY_GROUP)) return [];
  if (kind === 'ConfigurationPolicy') return openConfigurationPolicy(holder, []);
  return listAt(holder, 'spec', 'policy-templates').flatMap((template, index) => {
    const steps = ['spec', 'policy-templates', String(index), 'objectDefinition'];
    return openConfigurationPolicy(dig(template, 'objectDefinition'), steps);
  });
}

/** The node configuration that a Policy or Template holds whole, with nothing left to fill in. */
export function completeObjectsIn(holder: JsonObject): Complete[] {
  // Applying a Template stores it, and creates none of its objects.
  const created = open(holder).filter(({ object }) => object.kind !== 'Template');
  return created.filter(({ object }) => isNodeObject(object) || findEmbedded(object).length > 0);
}
