import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { HINTS } from '../../../shared/ignition/codes.js';
import { CONFIG_LIMITS, MIB } from '../../../shared/limits.js';
import { packagePath } from '../../../shared/runtime/package.js';

const page = readFileSync(packagePath('docs/compatibility.md'), 'utf8');

it('documents every diagnostic code', () => {
  expect(Object.keys(HINTS).filter((code) => !page.includes(`\`${code}\``))).toEqual([]);
});

it('documents the value of every limit', () => {
  const table = page.slice(page.indexOf('## Limits'));
  const written = (limit) => (limit % MIB === 0 ? `${limit / MIB} MiB` : limit.toLocaleString('en-US'));
  expect(Object.values(CONFIG_LIMITS).filter((limit) => !table.includes(` ${written(limit)} `))).toEqual([]);
});
