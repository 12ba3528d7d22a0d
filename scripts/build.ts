import { cpSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../shared/runtime/package.js';
import { bundle, bundleLibrary } from './bundle.js';

const dist = packagePath('dist');
rmSync(dist, { recursive: true, force: true });
await Promise.all([bundle(dist), bundleLibrary(dist)]);

// The chart links to the kustomization's files, and npm packs no links.
const chart = packagePath('manifests/chart');
for (const entry of [
  'Chart.yaml',
  'values.yaml',
  'values.schema.json',
  'templates',
  ...readdirSync(join(chart, 'base')).map((link) => join('base', link)),
]) {
  cpSync(realpathSync(join(chart, entry)), join(dist, 'chart', entry), { recursive: true });
}
