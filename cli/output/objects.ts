import type { KubeObject } from '../../shared/api/kubernetes.js';
import { printYaml } from '../../shared/yaml/print.js';
import { printJson } from './print.js';

export function listOf(items: KubeObject[]): object {
  return { apiVersion: 'v1', kind: 'List', items };
}

export function printObject(object: object, format: string): void {
  if (format === 'json') printJson(object);
  else process.stdout.write(printYaml(object));
}
