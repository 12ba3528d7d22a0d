/** Input that a command did not read, or that was refused, never passes in silence. */
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { scratchFiles } from '../../../cli/input/testing/scratch.js';
import { file, machineConfig } from '../../../shared/disk/testing/configs.js';
import { printYaml } from '../../../shared/yaml/print.js';
import { mcfg } from '../support/cli.js';
import { written } from '../support/offline.js';
import { planInProcess } from '../support/plan.js';

const motd = machineConfig({ name: '50-motd', role: 'worker', files: [file('/etc/motd', 'hi\n')] });
const argument = machineConfig({ name: '60-a', role: 'worker', kernelArguments: ['nosmt'] });
const app = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'app' } };
const tree = (files = {}) => scratchFiles({ 'motd.yaml': motd, ...files });
const gate = (...args) => planInProcess('--no-cluster', '--max-disruption', 'None', ...args);

it('reads every --base, in either order', async () => {
  const bases = [tree({ 'a.yaml': argument }), scratchFiles({ 'app.yaml': app })];
  for (const [first, second] of [bases, bases.toReversed()]) {
    const { pools } = await gate('--base', first, '--base', second, '-f', tree());
    expect(pools.worker.changes).toMatchObject([{ path: 'kernelArguments', change: 'removed' }]);
  }
});

it.each([
  ['a subdirectory', { 'worker/a.yaml': argument }, []],
  ['a template with its own extension', { 'a.yaml.j2': printYaml(argument) }, ['-R']],
])('node configuration in %s fails the check when it comes or goes, and only then', async (_, files, flags) => {
  const [name] = Object.keys(files);
  for (const [base, head] of [
    [tree(), tree(files)],
    [tree(files), tree()],
  ]) {
    expect(await gate('--base', base, '-f', head, ...flags)).toMatchObject({
      exitCode: 1,
      text: expect.stringContaining(name),
    });
  }
  expect((await gate('--base', tree(files), '-f', tree(files), '--strict', ...flags)).exitCode).toBe(0);
});

it('a link to a directory elsewhere is named, even with -R', async () => {
  const head = tree();
  symlinkSync(scratchFiles({ 'a.yaml': argument }), join(head, 'common'));
  symlinkSync('.', join(head, 'loop'));
  expect((await gate('--base', tree(), '-R', '-f', head)).json.unknown).toMatchObject([
    { file: join(head, 'common/a.yaml') },
  ]);
});

it('a subdirectory that is excluded, given too, or has nothing for nodes is not named', async () => {
  const head = tree({ 'old/a.yaml': argument, 'given/argument.yaml': argument, 'apps/app.yaml': app });
  const { json } = await gate('--base', tree(), '-f', head, '-f', join(head, 'given'), '--exclude', 'old');
  expect([json.unknown, json.diagnostics]).toEqual([[], []]);
});

const refused = {
  apiVersion: 'machineconfiguration.openshift.io/v1',
  kind: 'KubeletConfig',
  metadata: { name: 'pods' },
  spec: { machineConfigPoolSelector: { matchLabels: { a: 'b' } }, kubeletConfig: { maxPods: 'many' } },
};

it.each(['cat', 'explain'])('%s gives no answer without a subdirectory or a refused object', async (command) => {
  const run = (...args) => mcfg([command, '/etc/motd', ...args]);
  const fails = (word) => ({ exitCode: 1, stdout: '', stderr: expect.stringContaining(word) });
  expect(await run('-f', tree({ 'worker/a.yaml': argument }))).toMatchObject(fails('-R'));
  expect(await run('-f', tree({ 'k.yaml': refused }))).toMatchObject(fails('maxPods'));
  // The cluster lives with this refusal already, so the answer is what its nodes have.
  expect(await run('--from', written([motd, refused]))).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining('maxPods'),
  });
});

it('explain answers for the whole file when asked for a line of one that a person wrote', async () => {
  expect(await mcfg(['explain', '/etc/motd:1', '-f', tree()])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('50-motd'),
  });
});
