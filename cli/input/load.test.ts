import { symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { UserError } from '../../shared/errors.js';
import { parseYaml } from '../../shared/yaml/parse.js';
import { loadDump } from './dump.js';
import { readBytes } from './files.js';
import { requireReadable } from './input.js';
import { readInput } from './load.js';
import { scratchFiles } from './testing/scratch.js';

const API = 'machineconfiguration.openshift.io/v1';
const CLEAN = `apiVersion: ${API}
kind: MachineConfig
metadata:
  name: 50-cafe
spec:
  config:
    ignition:
      version: 3.5.0
    systemd:
      units:
      - name: a.service
        contents: |
          [Café]
`;
const [OBJECT] = parseYaml(CLEAN);
const ASCII = CLEAN.replace('é', 'e');
const latin1 = (text) => Buffer.from(text, 'latin1');
const named = (name) => ({ ...OBJECT, metadata: { name } });
const read = (contents) => readInput({ filename: [join(scratchFiles({ 'in.yaml': contents }), 'in.yaml')] });
const loadInput = async (options) => requireReadable(await readInput(options));
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);

describe('the same config is read from', () => {
  const utf16 = (text) => Buffer.from(text, 'utf16le');
  it.each([
    ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
    ['UTF-8 with a byte order mark', `\ufeff${CLEAN}`],
    ['files with byte order marks joined by cat', `\ufeffkind: Other\n\ufeff---\n${CLEAN}`],
    ['UTF-16 from PowerShell', utf16(`\ufeff${CLEAN.replaceAll('\n', '\r\n')}`)],
    ['big-endian UTF-16', utf16(`\ufeff${CLEAN}`).swap16()],
    ['empty documents', `---\n---\n${CLEAN}---\n# end\n`],
    ['JSON', JSON.stringify(OBJECT, null, '\t')],
    ['a JSON array', JSON.stringify([OBJECT])],
    [
      'a List in a List',
      {
        apiVersion: 'v1',
        kind: 'List',
        items: [null, { kind: 'List', items: [OBJECT] }, { kind: 'List', items: null }],
      },
    ],
    [
      'a typed list',
      { apiVersion: API, kind: 'MachineConfigList', items: [{ ...OBJECT, apiVersion: undefined, kind: undefined }] },
    ],
    [
      'an export with nulls',
      {
        ...OBJECT,
        metadata: { name: '50-cafe', labels: null },
        spec: { ...OBJECT.spec, extensions: null },
        status: null,
      },
    ],
    [
      'among other kinds',
      [{ apiVersion: 'v1', kind: 'Secret', metadata: 7 }, OBJECT, { apiVersion: 'example.com/v1', kind: 'Node' }],
    ],
  ])('%s', async (_, contents) => {
    expect(await read(contents)).toMatchObject({ configs: [OBJECT], nodes: [], diagnostics: [] });
  });
});

describe('a problem has its code, file and line:', () => {
  const policy = (actions) => ({
    apiVersion: 'operator.openshift.io/v1',
    kind: 'MachineConfiguration',
    metadata: { name: 'cluster' },
    spec: { nodeDisruptionPolicy: { sshkey: { actions } } },
  });
  it.each([
    ['broken YAML', `${CLEAN} oops: 1`, 'error', 'syntax-error', 14],
    ['a name that is a number', CLEAN.replace('50-cafe', '50'), 'error', 'wrong-type', 4],
    [
      'a label that is a boolean',
      CLEAN.replace('metadata:', 'metadata:\n  labels:\n    a.b/c: yes'),
      'error',
      'wrong-type',
      5,
    ],
    ['a name that no server takes', CLEAN.replace('50-cafe', '50_cafe'), 'error', 'invalid-name', 4],
    ['a misspelt kind', CLEAN.replace('MachineConfig', 'Machineconfig'), 'error', 'unknown-kind', 2],
    ['a kind with a stray character', CLEAN.replace('MachineConfig', 'MachineConfig.'), 'error', 'unknown-kind', 2],
    ['another version', CLEAN.replace('/v1', '/v2'), 'error', 'unknown-kind', 1],
    ['no kind', CLEAN.replace('kind: MachineConfig\n', ''), 'error', 'not-an-object', 1],
    ['plain text', 'hello', 'error', 'not-an-object', 1],
    ['a restart with no service', policy([{ type: 'Restart' }]), 'error', 'invalid-value', 9],
    ['a legacy encoding', Buffer.from(CLEAN, 'latin1'), 'error', 'bad-encoding', 13],
    ['a legacy encoding in a comment', latin1(`# café\n${ASCII}`), 'warning', 'bad-encoding', 1],
    [
      'a legacy encoding after a # in a value',
      latin1(`# é\n${ASCII}          A=a#café\n`),
      'error',
      'bad-encoding',
      15,
    ],
    ['a legacy encoding in JSON', latin1('{"kind": "A",\n"b": "#é"}'), 'error', 'bad-encoding', 2],
    ['a legacy encoding in a key', latin1(`${ASCII}"#é": 1`), 'error', 'bad-encoding', 14],
    ['half a character of UTF-16', Buffer.from(`\ufeff${ASCII}a: "\ud800"`, 'utf16le'), 'error', 'bad-encoding', 14],
    ['UTF-16 with no byte order mark', Buffer.from(ASCII, 'utf16le'), 'error', 'syntax-error', 1],
    ['an archive', gzipSync(CLEAN), 'error', 'bad-encoding', 1],
    [
      'a kind that the API does not have',
      CLEAN.replace('MachineConfig', 'MachineConfigs'),
      'warning',
      'unknown-kind',
      2,
    ],
    ['a key outside spec', `${CLEAN}kernelArguments: [a]`, 'warning', 'unknown-key', 14],
    ['a misspelt key of metadata', CLEAN.replace('metadata:', 'metadata:\n  label: {}'), 'warning', 'unknown-key', 4],
    [
      'a misspelt key of a pool',
      { ...OBJECT, kind: 'MachineConfigPool', spec: { pause: true } },
      'warning',
      'unknown-key',
      6,
    ],
    [
      'a soak with no unit',
      { ...OBJECT, kind: 'MachineConfigPool', spec: { rollout: { soak: '10' } } },
      'error',
      'invalid-value',
      7,
    ],
    ['a MachineOSConfig', `${CLEAN}---\napiVersion: ${API}\nkind: MachineOSConfig\n`, 'warning', 'not-evaluated', 15],
    ['two configs of one name', [OBJECT, { ...OBJECT, spec: {} }], 'warning', 'repeated-name', 18],
  ])('%s', async (_, contents, severity, code, line) => {
    const { diagnostics } = await read(contents);
    expect(diagnostics).toMatchObject([{ severity, code, file: expect.stringMatching(/in\.yaml$/) }]);
    expect(diagnostics[0].line).toBe(line);
  });
});

it('keeps a replacement character that a valid file really holds', async () => {
  const { configs, diagnostics } = await read(`${CLEAN}          # \ufffd\n`);
  expect([configs[0].spec.config.systemd.units[0].contents, diagnostics]).toEqual(['[Café]\n# \ufffd\n', []]);
});

it('warns when a missing --- makes one config swallow another', async () => {
  const { configs, diagnostics } = await read(CLEAN + CLEAN.replace('50-cafe', 'second'));
  expect(namesOf(configs)).toEqual(['second']);
  expect(diagnostics[0]).toMatchObject({ code: 'repeated-key', line: 14 });
});

it('finds the line of a diagnostic inside a List', async () => {
  const input = await read({ kind: 'List', items: [named('a'), named('b')] });
  expect(input.locate({ config: 'b', path: 'spec.config.systemd.units[0].contents' }).line).toBe(27);
});

it('reads a directory by name, recursing only when asked, past hidden entries and link loops', async () => {
  const directory = scratchFiles({
    'b.yml': named('b'),
    'a.json': JSON.stringify(named('a')),
    'notes.txt': ':',
    'in/c.yaml': named('c'),
    '.git/d.yaml': ':',
  });
  symlinkSync(directory, join(directory, 'loop'));
  expect(namesOf((await loadInput({ filename: [directory] })).configs)).toEqual(['a', 'b']);
  expect(namesOf((await loadInput({ filename: [directory], recursive: true })).configs)).toEqual(['a', 'b', 'c']);
});

it('refuses a missing file, a directory with nothing to read, and input with errors', async () => {
  const directory = scratchFiles({ 'in/bad.yaml': 'a: [' });
  await expect(loadInput({ filename: [join(directory, 'none')] })).rejects.toThrow(/no such file/);
  await expect(loadInput({ filename: [directory] })).rejects.toMatchObject({ hint: expect.stringContaining('-R') });
  await expect(loadInput({ filename: [directory], recursive: true })).rejects.toThrow(/bad\.yaml:2: not valid YAML/);
});

it('refuses a file past the size limit', async () => {
  const file = join(scratchFiles({ 'sparse.yaml': '' }), 'sparse.yaml');
  truncateSync(file, 2 ** 30);
  const { diagnostics } = await readInput({ filename: [file] });
  expect(diagnostics).toMatchObject([{ code: 'input-limit', file }]);
});

it('reads a stream with no end no further than the limit', async () => {
  expect(await readBytes('/dev/zero', 100_000)).toBeUndefined();
});

describe('a dump', () => {
  it('may be a must-gather, of which only what matters is read', async () => {
    const root = 'must-gather.local.1/quay-io-image';
    const core = (kind, name, namespace) => ({ apiVersion: 'v1', kind, metadata: { name, namespace } });
    const dump = await loadDump(
      scratchFiles({
        [`${root}/cluster-scoped-resources/machineconfiguration.openshift.io/machineconfigs/a.yaml`]: named('a'),
        [`${root}/cluster-scoped-resources/machineconfiguration.openshift.io/kubeletconfigs/k.yaml`]: {
          apiVersion: API,
          kind: 'KubeletConfig',
          metadata: { name: 'k' },
        },
        [`${root}/cluster-scoped-resources/core/nodes/n.yaml`]: core('Node', 'n'),
        [`${root}/cluster-scoped-resources/storage.k8s.io/broken.yaml`]: 'a: [',
        [`${root}/namespaces/one/core/pods.yaml`]: {
          apiVersion: 'v1',
          kind: 'PodList',
          items: [core('Pod', 'p', 'one')],
        },
        [`${root}/namespaces/two/pods/p/p.yaml`]: core('Pod', 'p', 'two'),
        [`${root}/namespaces/two/policy/poddisruptionbudgets/b.yaml`]: {
          ...core('PodDisruptionBudget', 'b', 'two'),
          apiVersion: 'policy/v1',
        },
      }),
    );
    expect([dump.configs, dump.nodes, dump.pods, dump.budgets].map(namesOf)).toEqual([['a'], ['n'], ['p', 'p'], ['b']]);
    expect(dump.diagnostics).toEqual([]);
  });

  it.each([
    [{ storage: { files: [{ path: '/a', contents: { _REDACTED: 'This field has been redacted', length: 9 } }] } }],
    [{ storage: { files: [{ path: '/a', contents: { source: 'data:,REDACTED' } }] } }],
    [{ storage: { files: [{ path: '/a', contents: { source: '<redacted>' } }] } }],
    [{ systemd: { units: [{ name: 'a.service', dropins: [{ name: 'x.conf', contents: '<redacted>' }] }] } }],
    [{ passwd: { users: [{ name: 'core', sshAuthorizedKeys: ['REDACTED'] }] } }],
    [{ _REDACTED: 'This field has been redacted' }],
  ])('is known to be redacted from %j', async (config) => {
    const dump = await loadDump(scratchFiles({ 'dump.yaml': [{ ...named('a'), spec: { config } }, named('hidden')] }));
    expect(namesOf([...dump.redacted])).toEqual(['a']);
  });

  it('must hold something of a cluster', async () => {
    await expect(loadDump(scratchFiles({ 'dump.yaml': { kind: 'List', items: [] } }))).rejects.toThrow(UserError);
  });
});
