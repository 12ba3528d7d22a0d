/**
 * The kubelet's v1beta1 configuration, as openshift/machine-config-operator at 7ff337a knows it. In fields.json,
 * `[type]` is a list and `{"*": type}` a map. A name that ends in `?` is `optional`, and one in `!` is `always` written.
 */
import { type Field, list, map, object, SCALARS } from '../fields.js';
import table from './fields.json' with { type: 'json' };

function fieldFor(type: string | object): Field {
  if (typeof type === 'string') return SCALARS[type as keyof typeof SCALARS];
  if (Array.isArray(type)) return list(fieldFor(type[0]));
  if ('*' in type) return map(fieldFor(type['*'] as string | object));
  const fields = Object.entries(type).map(([name, inner]) => [
    name.replace(/[?!]$/, ''),
    { ...fieldFor(inner), optional: name.endsWith('?'), always: name.endsWith('!') },
  ]);
  return object(Object.fromEntries(fields));
}

export const KUBELET_FIELDS = fieldFor(table);

/** `key` is a setting, or a part of one, such as `evictionHard.memory.available`. */
export function isKnownSetting(key: string): boolean {
  return KUBELET_FIELDS.type === 'object' && KUBELET_FIELDS.fields.has(key.split('.', 1).join());
}
