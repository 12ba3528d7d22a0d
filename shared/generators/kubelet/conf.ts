/** The kubelet's configuration file: reading it, merging an object's settings over it, and writing it. */
import { isEmpty, isObject } from '../../ignition/json.js';
import type { JsonObject } from '../../ignition/types.js';
import { readYaml } from '../../yaml/parse.js';
import { type Field, type Reading, readFields, zeroOf } from '../fields.js';
import { goYaml } from '../go-values.js';
import { KUBELET_FIELDS } from './fields.js';

/** On OpenShift. On a kubeadm node, this is the kubelet's kubeconfig. */
export const KUBELET_CONF = '/etc/kubernetes/kubelet.conf';
export const DROP_IN_FOLDER = '/etc/kubernetes/kubelet.conf.d';
export const KUBELET_TYPE = { apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration' };

/** Undefined unless the text is a well-formed KubeletConfiguration. Keys that the table lacks are kept. */
export function parseKubeletConf(text: string): JsonObject | undefined {
  const [document] = readYaml(text).documents;
  if (!isObject(document) || document.kind !== KUBELET_TYPE.kind) return undefined;
  let isSound = true;
  const report: Reading['report'] = {
    warn: () => undefined,
    refuse: () => {
      isSound = false;
    },
  };
  const settings = readFields(KUBELET_FIELDS, document, '', { report, ignoreCase: true, unknown: 'keep' });
  return isSound ? settings : undefined;
}

function isZero(field: Field, value: unknown): boolean {
  return isEmpty(value) || value === zeroOf(field);
}

/** What Go's encoder writes for a value of this type. */
function encode(field: Field, value: unknown): unknown {
  if (field.type === 'list') return (value as unknown[]).map((item) => encode(field.of, item));
  if (field.type !== 'object') return value ?? (field.type === 'map' ? null : zeroOf(field));
  const written = { ...(value as JsonObject | undefined) };
  for (const [name, inner] of field.fields) {
    const isWritten = inner.always || (inner.optional ? name in written : !isZero(inner, written[name]));
    if (isWritten) written[name] = encode(inner, written[name]);
    else delete written[name];
  }
  return written;
}

export function writeKubeletConf(settings: JsonObject): string {
  return goYaml(encode(KUBELET_FIELDS, { ...settings, ...KUBELET_TYPE }) as JsonObject);
}

export interface Setting {
  /** `authentication.anonymous.enabled`, `evictionHard.memory.available`. */
  key: string;
  value: unknown;
  /** It is a zero that Go cannot tell from a field that is not set. */
  readsAsUnset: boolean;
}

/** Every scalar and list in a configuration. */
export function listSettings(settings: JsonObject, table: Field = KUBELET_FIELDS, prefix = ''): Setting[] {
  return Object.entries(settings).flatMap(([name, value]) => {
    const field = table.type === 'object' ? table.fields.get(name) : undefined;
    if (field && isObject(value)) return listSettings(value, field, `${prefix}${name}.`);
    return { key: prefix + name, value, readsAsUnset: field !== undefined && !field.optional && isZero(field, value) };
  });
}

/** The settings that the kubelet acts on. */
export function effectiveSettings(settings: JsonObject): Map<string, unknown> {
  const effective = listSettings(settings).filter(({ key, readsAsUnset }) => !readsAsUnset && !(key in KUBELET_TYPE));
  return new Map(effective.map(({ key, value }) => [key, value]));
}

/** Upstream's merge, in which a zero replaces nothing. */
export function mergeSettings(base: JsonObject, over: JsonObject, table: Field = KUBELET_FIELDS): JsonObject {
  if (table.type !== 'object') return { ...base, ...over };
  const merged = { ...base };
  for (const [name, value] of Object.entries(over)) {
    const field = table.fields.get(name);
    if (name === 'infoBufferSize') continue;
    if (!field) merged[name] = value;
    else if (isObject(value)) merged[name] = mergeSettings((base[name] ?? {}) as JsonObject, value, field);
    else if (!isZero(field, value) || base[name] === undefined) merged[name] = value;
  }
  return merged;
}
