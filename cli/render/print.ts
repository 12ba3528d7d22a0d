import type { KubeObject, ObjectMeta } from '../../shared/api/kubernetes.js';
import { printYaml } from '../../shared/yaml/print.js';
import { printJson } from '../output/print.js';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** Without what the API server and kubectl recorded about the old object, so that the result can be applied or committed. */
export function asWritten({
  name,
  uid,
  resourceVersion,
  generation,
  creationTimestamp,
  managedFields,
  annotations,
  ...rest
}: ObjectMeta): ObjectMeta {
  const kept = Object.entries(annotations ?? {}).filter(([key]) => key !== LAST_APPLIED);
  return {
    ...(name && { name }),
    ...rest,
    ...(kept.length > 0 && { annotations: Object.fromEntries(kept) }),
  } as ObjectMeta;
}

export function listOf(items: KubeObject[]): object {
  return { apiVersion: 'v1', kind: 'List', items };
}

export function printObject(object: object, format: string): void {
  if (format === 'json') printJson(object);
  else process.stdout.write(printYaml(object));
}
