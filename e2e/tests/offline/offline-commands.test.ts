import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { scratchFiles } from '../../../cli/input/testing/scratch.js';
import { file, machineConfig } from '../../../shared/disk/testing/configs.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { parseYaml } from '../../../shared/yaml/parse.js';
import { corpus, mcfg } from '../support/cli.js';
import { example, exampleCluster, mcfgJson, written } from '../support/offline.js';

const CLUSTER = example('cluster.yaml');
const worker = (name, parts) => machineConfig({ name, role: 'worker', ...parts });
const redactedCluster = () =>
  exampleCluster((named) => {
    named('50-ntp').spec.config.storage.files[0].contents = { _REDACTED: 'This field has been redacted', length: 9 };
  });

describe('render', () => {
  it('prints a List of all pools, the same as YAML and JSON, under the names that the example cluster has', async () => {
    const [yaml, { json }] = await Promise.all([mcfg(['render', '-f', CLUSTER]), mcfgJson(['render', '-f', CLUSTER])]);
    expect(parseYaml(yaml.stdout)).toEqual([json]);
    const pools = parseYaml(readFileSync(CLUSTER, 'utf8'))[0].items.filter(({ kind }) => kind === 'MachineConfigPool');
    expect(json.items.map(({ metadata }) => metadata.name)).toEqual(pools.map(({ spec }) => spec.configuration.name));
  });

  it('takes the OS image from the ControllerConfig, else from --os-image', async () => {
    const imageOf = async (path) =>
      (await mcfgJson(['render', '-f', path, '--pool', 'worker', '--os-image', 'flag'])).json.spec.osImageURL;
    expect([await imageOf(CLUSTER), await imageOf(example('spec2.yaml'))]).toEqual([
      'registry.example/os:4.20.1',
      'flag',
    ]);
  });

  it('prints nothing and exits 1 for an invalid config, naming its line', async () => {
    const run = await mcfg(['render', '-f', '-'], { input: readFileSync(example('mistakes.yaml')) });
    expect(run).toMatchObject({
      exitCode: 1,
      stdout: '',
      stderr: expect.stringMatching(/^<stdin>:17: error: 60-backup/m),
    });
  });

  it('exits 2 for a pool that is not there, a missing file, or a redacted source', async () => {
    expect(await mcfg(['render', '-f', CLUSTER, '--pool', 'gpu'])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('infra, master, worker'),
    });
    expect(await mcfg(['render', '-f', example('none.yaml')])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('no such file'),
    });
    expect(await mcfg(['render', '-f', redactedCluster()])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('unknown'),
    });
  });
});

describe('validate', () => {
  it('reports every file at once, past one that is not YAML', async () => {
    const directory = scratchFiles({ 'a.yaml': 'a: [', 'b.yaml': readFileSync(example('mistakes.yaml')) });
    const { json, exitCode } = await mcfgJson(['validate', '-f', directory]);
    expect(exitCode).toBe(1);
    expect(json.diagnostics).toMatchObject([
      { code: 'syntax-error', file: join(directory, 'a.yaml'), line: 2 },
      { severity: 'warning', code: 'unknown-key', line: 9 },
      {
        severity: 'error',
        code: 'decimal-mode',
        config: '60-backup',
        path: 'spec.config.storage.files[0].mode',
        file: join(directory, 'b.yaml'),
        line: 17,
      },
      { severity: 'warning', code: 'spec2-key', line: 23 },
    ]);
  });

  it('fails on a config that no pool selects only with --strict', async () => {
    const args = ['validate', '-f', CLUSTER, '-f', written(machineConfig({ name: '50-typo', role: 'wroker' }))];
    const { json, exitCode } = await mcfgJson(args);
    expect(json.diagnostics).toContainEqual(
      expect.objectContaining({ code: 'unselected-config', config: '50-typo', line: 5 }),
    );
    expect([exitCode, (await mcfg([...args, '--strict'])).exitCode]).toEqual([0, 1]);
  });

  it('finds in a dump the change that keeps a pool from rendering', async () => {
    const disks = worker('50-disk', { ignition: { storage: { disks: [{ device: '/dev/sdb' }] } } });
    const { json, exitCode } = await mcfgJson(['validate', '-f', CLUSTER, '-f', written(disks)]);
    expect(exitCode).toBe(1);
    expect(json.diagnostics).toContainEqual(expect.objectContaining({ severity: 'error', config: '50-disk' }));
  });

  it("adds what upstream's operator refuses, with --operator upstream", async () => {
    const link = written(worker('50-link', { links: [{ path: '/etc/link', target: 'a' }] }));
    const upstream = ['--operator', 'upstream'];
    const runs = await Promise.all([
      mcfgJson(['validate', '-f', CLUSTER, '-f', link]),
      mcfgJson(['validate', '-f', CLUSTER, '-f', link, ...upstream]),
      mcfgJson(['validate', '-f', written(worker('50-new', { version: '3.6.0' })), ...upstream]),
    ]);
    expect(runs.map(({ json }) => json.valid)).toEqual([true, false, false]);
    expect(runs[1].json.diagnostics).toContainEqual(expect.objectContaining({ code: 'upstream-refuses', file: link }));
  });

  it('exits 2 for a failed pipe, and for no input', async () => {
    expect(await Promise.all([mcfg(['validate', '-f', '-'], { input: '' }), mcfg(['validate'])])).toMatchObject([
      { exitCode: 2, stderr: expect.stringContaining('standard input holds no objects') },
      { exitCode: 2, stderr: expect.stringContaining('--kustomize') },
    ]);
  });

  it('refuses three configs of 600 KB, listing the files and their owners', async () => {
    const configs = ['a', 'b', 'c'].map((name) =>
      worker(`50-${name}`, { files: [file(`/etc/${name}`, 'x'.repeat(600_000))] }),
    );
    expect(await mcfg(['validate', '-f', written(configs)])).toMatchObject({
      exitCode: 1,
      stdout: expect.stringMatching(/\/etc\/b.*50-b.*rendered-too-large/),
    });
  });

  it('gives the position of a raw space in a data URL, and not the contents', async () => {
    const config = worker('50-a', { files: [{ path: '/etc/a', contents: { source: 'data:,hunter2 x' } }] });
    const { stdout } = await mcfg(['validate', '-f', written(config)]);
    expect(stdout).toMatch(/in\.yaml:15: error: 50-a: .*\/etc\/a.*position 14/);
    expect(stdout).not.toContain('hunter2');
  });
});

describe('generate', () => {
  const BUTANE = readFileSync(packagePath('docs/butane.md'), 'utf8').match(/```yaml\n(.*?)```/s)[1];
  const runtimeConfig = (containerRuntimeConfig) => ({
    apiVersion: 'machineconfiguration.openshift.io/v1',
    kind: 'ContainerRuntimeConfig',
    metadata: { name: 'tune' },
    spec: {
      machineConfigPoolSelector: { matchLabels: { 'pools.operator.machineconfiguration.openshift.io/worker': '' } },
      containerRuntimeConfig,
    },
  });
  const base = worker('50-a', { kernelArguments: ['a'] });

  it("prints the configs of Butane files and other objects, and no others; explain points at the Butane file's line", async () => {
    const cwd = scratchFiles({
      'chrony.bu': BUTANE,
      'chrony.conf': 'pool ntp.example\n',
      'objects.yaml': [base, runtimeConfig({ logLevel: 'debug' })],
    });
    const [generated, explained, rendered] = await Promise.all([
      mcfgJson(['generate', '-f', '.'], { cwd }),
      mcfgJson(['explain', '/etc/chrony.conf', '-f', '.'], { cwd }),
      mcfg(['render', '-f', '.'], { cwd }),
    ]);
    expect(generated.json.items).toMatchObject([
      { spec: { config: { storage: { files: [{ contents: { source: 'data:,pool%20ntp.example%0A' } }] } } } },
      { metadata: { name: '99-worker-generated-containerruntime' } },
    ]);
    expect(explained.json.fields).toContainEqual(
      expect.objectContaining({ field: 'mode', file: 'chrony.bu', line: 10 }),
    );
    expect(rendered.stdout).toContain('/etc/crio/crio.conf.d/01-ctrcfg-logLevel');
  });

  it('exits 1 for a refused object, as render and validate do, naming its line', async () => {
    const input = written([runtimeConfig({ logLevel: 'loud' }), base]);
    for (const run of await Promise.all(['generate', 'render', 'validate'].map((name) => mcfg([name, '-f', input])))) {
      expect([run.exitCode, run.stdout + run.stderr]).toEqual([1, expect.stringMatching(/^\S*in\.yaml:10: error/)]);
    }
  });

  it('prints no List that lacks what it could not make, where validate finds no fault', async () => {
    const input = written([runtimeConfig({ overlaySize: '10G' }), base]);
    const runs = await Promise.all([mcfg(['generate', '-f', input]), mcfg(['validate', '-f', input, '--strict'])]);
    expect(runs).toMatchObject([
      { exitCode: 1, stdout: '', stderr: expect.stringContaining('00-worker') },
      { exitCode: 0 },
    ]);
  });
});

describe('convert', () => {
  it('goes to spec 3 and back, to the same disk', async () => {
    const up = await mcfg(['convert', '-f', example('spec2.yaml'), '--to', '3.2']);
    const down = await mcfgJson(['convert', '-f', '-', '--to', '2.2.0'], { input: up.stdout });
    expect([parseYaml(up.stdout)[0], down.json].map(({ spec }) => spec.config.ignition.version)).toEqual([
      '3.2.0',
      '2.2.0',
    ]);
    expect((await mcfg(['diff', written(up.stdout), written(down.json)])).exitCode).toBe(0);
  });

  it('refuses to drop what the older spec cannot hold', async () => {
    const config = worker('50-a', { ignition: { storage: { luks: [{ name: 'l', device: '/dev/sdb' }] } } });
    expect(await mcfg(['convert', '-f', written(config), '--to', '3.1'])).toMatchObject({
      exitCode: 1,
      stdout: '',
      stderr: expect.stringMatching(/50-a: spec.config.storage.luks/),
    });
  });

  it('converts the sources of a dump, and says what it leaves out', async () => {
    const { json, stderr } = await mcfgJson(['convert', '-f', CLUSTER, '--to', '3.2']);
    expect([json.kind, json.items.length]).toEqual(['List', 5]);
    expect(stderr).toContain('left out 16 objects');
  });

  it('refuses a bare Ignition config that Ignition would refuse', async () => {
    const input = '{"ignition": {"version": "3.2.0"},\n"storage": {"files": [{"path": "/a", "mode": 420.0}]}}';
    expect(await mcfg(['convert', '-f', '-', '--to', '3.5'], { input })).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/^<stdin>:2: error/),
    });
  });

  it('converts a bare Ignition config, even gzipped', async () => {
    const input = gzipSync('{"ignition": {"version": "2.2.0"}}');
    expect((await mcfgJson(['convert', '-f', '-', '--to', '3.5'], { input })).json).toEqual({
      ignition: { version: '3.5.0' },
    });
  });
});

describe('explain', () => {
  it('gives the winner, the losers and the rule for each field', async () => {
    const { json } = await mcfgJson(['explain', '/etc/sysctl.d/90-tuning.conf', '-f', CLUSTER, '--pool', 'infra']);
    expect(json.fields).toMatchObject([
      {
        field: 'contents',
        setBy: '90-infra-sysctl',
        overrides: ['90-worker-sysctl'],
        rule: 'custom-pool',
        file: CLUSTER,
      },
      { field: 'mode', setBy: '90-worker-sysctl', overrides: [], rule: 'inherited' },
    ]);
  });

  it('finds a kernel argument by name, hiding a secret value', async () => {
    const { json } = await mcfgJson([
      'explain',
      'rd.password',
      '-f',
      written(worker('50-a', { kernelArguments: ['rd.password=hunter2'] })),
    ]);
    expect(json.fields).toMatchObject([{ setBy: '50-a', value: 'rd.password=(hidden)' }]);
  });

  it('exits 1 for what no config sets', async () => {
    expect(await mcfgJson(['explain', '/etc/none', '-f', CLUSTER, '--pool', 'worker'])).toMatchObject({
      exitCode: 1,
      json: { fields: [] },
    });
  });
});

describe('cat', () => {
  const bytes = Buffer.from([0, 255, 13, 10, 27]);
  const config = worker('50-a', {
    files: [
      {
        path: '/etc/a',
        contents: { source: `data:;base64,${gzipSync(bytes).toString('base64')}`, compression: 'gzip' },
      },
    ],
    links: [{ path: '/etc/link', target: 'a' }],
    units: [
      { name: 'a.service', contents: '[Unit]\n' },
      { name: 'b.service', mask: true },
    ],
  });
  const cat = (path) => mcfg(['cat', path, '-f', written(config), '--pool', 'worker'], { encoding: 'buffer' });

  it.each([
    ['/etc/a', bytes],
    ['/etc/link', bytes],
    ['a.service', Buffer.from('[Unit]\n')],
  ])('prints the exact bytes of %s', async (path, expected) => {
    expect(Buffer.from((await cat(path)).stdout)).toEqual(expected);
  });

  it.each([
    ['/etc/none', 'No config sets'],
    ['b.service', 'is masked'],
  ])('exits 1 for %s, and says why', async (path, why) => {
    const { exitCode, stderr } = await cat(path);
    expect([exitCode, Buffer.from(stderr).toString()]).toEqual([1, expect.stringContaining(why)]);
  });

  it('prints no placeholder for a redacted file', async () => {
    expect(await mcfg(['cat', '/etc/chrony.conf', '-f', redactedCluster(), '--pool', 'worker'])).toMatchObject({
      exitCode: 2,
      stdout: '',
    });
  });
});

describe('diff', () => {
  const diff = (before, after, ...flags) =>
    mcfgJson(['diff', written(machineConfig(before)), written(machineConfig(after)), ...flags]);

  it('lists what is added, modified and removed, and exits 1', async () => {
    const { json, exitCode } = await diff(
      { version: '2.2.0', files: [file('/b', '1'), file('/c', '1')] },
      { files: [file('/a', '1'), file('/b', '2')] },
    );
    expect(json.changes.map(({ path, change }) => `${change} ${path}`)).toEqual([
      'added /a',
      'modified /b',
      'removed /c',
    ]);
    expect(exitCode).toBe(1);
  });

  it('reads a spec 2 config that has no spec 3 form', async () => {
    const networkd = { units: [{ name: '10-eth.network', contents: '[Match]\n' }] };
    const run = await diff(
      { version: '2.2.0', ignition: { networkd } },
      { files: [file('/etc/systemd/network/10-eth.network', '[Match]\n')] },
    );
    expect(run).toMatchObject({ exitCode: 0, json: { changes: [] } });
  });

  it('sees what only a first boot applies', async () => {
    const { json } = await diff({}, { ignition: { storage: { disks: [{ device: '/dev/sdb' }] } } });
    expect(json.changes).toMatchObject([{ path: 'storage.disks', change: 'modified' }]);
  });

  it('says unknown, not no change, of two redacted files', async () => {
    const redacted = { files: [file('/a', 'REDACTED')] };
    expect(await diff(redacted, redacted)).toMatchObject({
      exitCode: 1,
      json: { changes: [{ path: '/a', change: 'unknown' }] },
    });
  });

  it('compares two configs of a dump by name', async () => {
    const { json } = await mcfgJson(['diff', '-f', CLUSTER, '90-worker-sysctl', '90-infra-sysctl']);
    expect(json.changes).toMatchObject([{ diff: '-vm.swappiness=10\n+vm.swappiness=1' }]);
  });

  it('shows control characters rather than sending them to the terminal', async () => {
    const { stdout } = await mcfg(
      ['diff', written(machineConfig()), written(machineConfig({ files: [file('/a', '\u001b[2Jx\r\n')] }))],
      { env: { CI: 'true' } },
    );
    expect(stdout).toBe('+ /a\n  +\\u001b[2Jx\\r\n');
  });
});

it.each(['render', 'validate', 'convert', 'generate', 'explain', 'cat', 'diff', 'plan'])(
  '%s --help has an example',
  async (command) => {
    expect((await mcfg([command, '--help'])).stdout).toMatch(new RegExp(`Examples?:\\n {2}mcfg ${command} `));
  },
);

describe.skipIf(!corpus)('on the corpus', () => {
  it('every public file validates with no error', async () => {
    const directory = join(corpus, 'public');
    const { json, exitCode } = await mcfgJson(['validate', '-f', directory]);
    expect([exitCode, json.errors]).toEqual([0, 0]);
    expect(json.configs).toBeGreaterThanOrEqual(readdirSync(directory).length);
  });

  it.each(['spec2-cluster.yaml', 'current-cluster.yaml'])(
    '%s moves to the names that upstream renders, with no change',
    async (name) => {
      const expected = JSON.parse(readFileSync(join(corpus, 'expected.json'), 'utf8'))[name];
      const { json } = await mcfgJson(['plan', '--from', join(corpus, name)]);
      expect(
        Object.fromEntries(json.pools.map(({ name, from, to, nodes }) => [name, { before: from, after: to, nodes }])),
      ).toEqual(expected);
      for (const pool of json.pools) expect(pool).toMatchObject({ actions: ['None'], drain: false, changes: [] });
    },
  );
});
