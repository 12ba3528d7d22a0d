import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { packagePath } from '../../../shared/runtime/package.js';
import { PHASE_WAITS } from '../../../shared/status/machine-phases.js';
import * as poolReasons from '../../../shared/status/pool-reasons.js';

const page = readFileSync(packagePath('docs/status.md'), 'utf8');
const undocumented = (names) => [...new Set(names)].filter((name) => !page.includes(`\`${name}\``));

/** Every condition type and reason that is written out in a folder's source. */
function namesIn(folder: string) {
  const sources = readdirSync(packagePath(folder)).filter((file) => /(?<!\.test)\.ts$/.test(file));
  const text = sources.map((file) => readFileSync(packagePath(folder, file), 'utf8')).join('\n');
  return [...text.matchAll(/(?:\btype: |\breason: |\b(?:info|warning)\()'([A-Z]\w+)'/g)].map(([, name]) => name);
}

it('docs/status.md lists every reason that the controller and the daemon declare', () => {
  const declared = [PHASE_WAITS, ...Object.values(poolReasons)].flatMap(Object.keys);
  expect(declared).toContain('Soaking');
  expect(undocumented(declared)).toEqual([]);
});

it('docs/status.md lists every condition and reason in the code that makes or shows status', () => {
  const written = ['shared/status', 'cli/status'].flatMap(namesIn);
  expect(written).toEqual(
    expect.arrayContaining(['Upgradeable', 'HealthVerified', 'GuardFired', 'NotRendered', 'NoDaemon']),
  );
  expect(undocumented(written)).toEqual([]);
});
