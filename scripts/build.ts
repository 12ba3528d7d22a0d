import { rmSync } from 'node:fs';
import { packagePath } from '../shared/runtime/package.js';
import { bundle, bundleLibrary } from './bundle.js';

const dist = packagePath('dist');
rmSync(dist, { recursive: true, force: true });
await Promise.all([bundle(dist), bundleLibrary(dist)]);
