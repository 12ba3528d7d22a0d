import { chmodSync, rmSync } from 'node:fs';
import { packagePath } from '../shared/runtime/package.js';
import { bundle } from './bundle.js';

rmSync(packagePath('dist'), { recursive: true, force: true });
await bundle(packagePath('dist'));
chmodSync(packagePath('dist/mcfg.js'), 0o755);
