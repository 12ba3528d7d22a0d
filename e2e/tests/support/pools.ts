import { readFileSync } from 'node:fs';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { API_VERSION, ROLE_LABEL } from '../../../shared/api/names.js';
import { Events, Pools } from '../../../shared/api/resources.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { parseYaml } from '../../../shared/yaml/parse.js';
import { eventually } from './cluster.js';

export const roleLabel = (role) => `node-role.kubernetes.io/${role}`;

/** A pool that takes the configs of its own role and of `inherits`. */
export function customPool(name, spec = {}, inherits = ['worker']) {
  return {
    apiVersion: API_VERSION,
    kind: 'MachineConfigPool',
    metadata: { name },
    spec: {
      machineConfigSelector: { matchExpressions: [{ key: ROLE_LABEL, operator: 'In', values: [...inherits, name] }] },
      nodeSelector: { matchLabels: { [roleLabel(name)]: '' } },
      ...spec,
    },
  };
}

/** Waits until the pool's condition has these fields, and returns it. */
export function poolCondition({ admin }, pool, type, fields) {
  return eventually(async () => {
    const condition = findCondition(await admin.get(Pools, pool), type);
    const differs = Object.entries(fields).some(([key, value]) => condition?.[key] !== value);
    if (differs) throw new Error(`${type} of ${pool} is ${JSON.stringify(condition)}, not ${JSON.stringify(fields)}`);
    return condition;
  });
}

export async function eventsAbout({ admin }, name, reason) {
  const fieldSelector = `involvedObject.name=${name}${reason ? `,reason=${reason}` : ''}`;
  return (await admin.list(Events, { fieldSelector })).items;
}

export const rolloutsPage = readFileSync(packagePath('docs', 'rollouts.md'), 'utf8');

/** The pool patches that docs/rollouts.md shows. */
export const documentedPatches = [...rolloutsPage.matchAll(/```yaml\n(.*?)```/gs)].map(
  ([, text]) => parseYaml(text)[0],
);
