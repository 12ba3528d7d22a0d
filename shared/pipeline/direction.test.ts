import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { packagePath } from '../runtime/package.js';

/** Each may import only those before it. */
const LAYERS = ['api', 'pool', 'rollout', 'status', 'pipeline'];

it.each(LAYERS)('shared/%s imports nothing from a layer above it', (layer) => {
  const above = LAYERS.slice(LAYERS.indexOf(layer) + 1);
  const sources = readdirSync(packagePath('shared', layer)).filter((name) => /(?<!\.test)\.ts$/.test(name));
  const imports = sources.flatMap((name) => {
    const text = readFileSync(packagePath('shared', layer, name), 'utf8');
    return [...text.matchAll(/'\.\.\/(\w+)\//g)].map(([, folder]) => ({ name, folder }));
  });
  expect(imports).not.toEqual([]);
  expect(imports.filter(({ folder }) => above.includes(folder))).toEqual([]);
});
