import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { packagePath } from '../../../shared/runtime/package.js';
import { mcfg } from '../support/cli.js';
import { example } from '../support/offline.js';

const page = readFileSync(packagePath('docs/debugging.md'), 'utf8');
const sessions = [...page.matchAll(/^\$ mcfg (.*)\n([\s\S]*?)(?=^\$ |^```)/gm)].map(([, command, output]) => [
  command,
  output,
]);

it('docs/debugging.md has no command that this file misses', () => {
  expect(sessions).toHaveLength(page.split('$ mcfg').length - 1);
  expect(sessions.length).toBeGreaterThan(2);
});

it.each(sessions)('docs/debugging.md has the real output of mcfg %s', async (command, output) => {
  expect(await mcfg(command.split(' '), { cwd: example('') })).toMatchObject({ stdout: output, stderr: '' });
});
