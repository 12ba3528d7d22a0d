import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { scratch } from '../../../daemon/testing/roots.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { mcfg } from '../support/cli.js';
import { example, mcfgJson, written } from '../support/offline.js';

const labels = { 'node-role.kubernetes.io/worker': '', gpu: 'true' };
const node = { apiVersion: 'v1', kind: 'Node', metadata: { name: 'n1', labels } };
const values = { NAME: { node: 'Name' }, KEY: { secret: { name: 's', key: 'k' } } };
const motd = (name, text, fields = {}) =>
  machineConfig(name, { ...fields, host: { values, files: [{ path: '/etc/motd', text }] } });
const only = (label) => ({ nodeSelector: { matchLabels: { [label]: 'true' } } });
const input = () => [
  '-f',
  written([
    node,
    motd('90-all', 'all'),
    motd('10-gpu', '$(values.NAME) $(values.KEY)', only('gpu')),
    motd('20-disk', 'disk', only('disk')),
  ]),
];

it('finds nothing in the examples, and docs/host.md names each', async () => {
  expect(await mcfg(['validate', '--strict', '--os', 'debian', '-f', example('host')])).toMatchObject({ exitCode: 0 });
  const page = readFileSync(packagePath('docs/host.md'), 'utf8');
  expect(readdirSync(example('host')).filter((name) => !page.includes(name))).toEqual([]);
});

it("shows one node's file, with a note in place of a Secret, and says which config set it", async () => {
  expect((await mcfg(['cat', '/etc/motd', '--node', 'n1', ...input()])).stdout).toBe('n1 <Secret s/k>');
  const { json } = await mcfgJson(['explain', '/etc/motd', '--node', 'n1', ...input()]);
  expect(json.fields).toMatchObject([{ setBy: '10-gpu', overrides: ['90-all'], rule: 'node-selector' }]);
});

it.each([
  [{ files: [{ path: '/etc/a', text: '$(values.X)' }] }, 'spec.host.files[0].text', 'defines the value X'],
  [{ files: [{ path: 'etc/a', text: '' }] }, 'spec.host.files[0].path', 'not absolute'],
  [{ files: [{ path: '/etc/a', text: '', mode: 644 }] }, 'spec.host.files[0].mode', '644'],
  [{ files: [{ path: '/etc/containerd/config.toml', text: '[a' }] }, 'spec.host.files[0]', 'TOML'],
  [{ values: { A: { node: 'Name', label: 'a' } } }, 'spec.host.values.A', 'exactly one'],
  [{ edits: [{ path: '/etc/a', name: 'a', commentOut: '(' }] }, 'spec.host.edits[0]', 'cannot be read'],
  [{ edits: [{ path: '/etc/a', name: 'a', commentOut: '.*' }] }, 'spec.host.edits[0]', 'every line'],
  [{ packages: [{ name: 'a; reboot' }] }, 'spec.host.packages[0]', 'not the name of a package'],
  [{ packages: [{ name: 'cc-' }] }, 'spec.host.packages[0]', 'not the name of a package'],
  [{ users: [{ name: '-o' }] }, 'spec.host.users[0]', 'cannot have the name'],
  [{ sysctls: { 'a b': '1' } }, 'spec.host', 'cannot be set'],
  [{ modules: ['a b=1'] }, 'spec.host', 'not the name of a module'],
  [{ packages: 'a' }, 'spec.host.packages', ''],
])('refuses %j, and names the field', async (host, path, message) => {
  const { json, exitCode } = await mcfgJson(['validate', '-f', written(machineConfig('50-a', { host }))]);
  const error = { severity: 'error', config: '50-a', path, message: expect.stringContaining(message) };
  expect([exitCode, json.diagnostics]).toEqual([1, expect.arrayContaining([expect.objectContaining(error)])]);
});

it('plans each kind, and gives another digest for other nodes or another version', async () => {
  const plan = async (host, fields = {}) =>
    (
      await mcfgJson([
        'plan',
        '--from',
        example('cluster.yaml'),
        '-f',
        written(machineConfig('50-a', { host, ...fields })),
      ])
    ).json;
  const pinned = (version) => ({ packages: [{ name: 'kubelet', version }] });
  const [one, two, some, lacking, quiet] = await Promise.all([
    plan(pinned('1')),
    plan(pinned('2')),
    plan(pinned('1'), only('gpu')),
    plan({ values: { A: { label: 'rack' } }, files: [{ path: '/etc/a', text: '$(values.A)' }] }),
    plan({
      sysctls: { 'vm.swappiness': '1' },
      users: [{ name: 'ops' }],
      edits: [{ path: '/etc/hosts', name: 'a', line: 'b' }],
    }),
  ]);
  expect(one.pools[0]).toMatchObject({ drain: true, changes: [{ kind: 'package', setBy: ['50-a'] }] });
  expect(one.pools[0].beyondGuard.join()).toContain('going back on kubelet');
  expect(new Set([one, two, some].map(({ digest }) => digest)).size).toBe(3);
  expect(lacking.diagnostics).toContainEqual(expect.objectContaining({ code: 'missing-value' }));
  expect([quiet.reboots, quiet.pools[0].changes.map(({ kind }) => kind)]).toEqual([0, ['file', 'edit', 'user']]);
});

it('is refused for upstream, and by apply where a value would need a cluster', async () => {
  const file = written(motd('50-a', '$(values.NAME)'));
  expect((await mcfg(['validate', '--operator', 'upstream', '-f', file], { all: true })).all).toContain(
    "host, which is mcfg's own",
  );
  expect(await mcfg(['apply', '-f', file, '--root', scratch()])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('depends on'),
  });
  const root = scratch();
  await mcfg(['apply', '-f', written(motd('50-a', 'plain')), '--root', root], { reject: true });
  expect(readFileSync(`${root}/etc/motd`, 'utf8')).toBe('plain');
});
