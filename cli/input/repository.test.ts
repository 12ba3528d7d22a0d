import { join } from 'node:path';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { machineConfig } from '../../shared/disk/testing/configs.js';
import { inferPools } from '../../shared/render/sources.js';
import { printYaml } from '../../shared/yaml/print.js';
import { readBase, readInput } from './load.js';
import { scratchFiles } from './testing/scratch.js';

beforeEach(() => {
  const notes = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  return () => notes.mockRestore();
});

const ROLE = 'machineconfiguration.openshift.io/role';
const config = (name, role = 'worker', kernelArguments = ['a']) => machineConfig({ name, role, kernelArguments });
const object = (apiVersion, kind, fields = {}) => ({ apiVersion, kind, metadata: { name: 'x' }, ...fields });
const UNRELATED = object('apps/v1', 'Deployment', { spec: { replicas: 1 } });
const POOLS = inferPools(['master', 'worker', 'rt'].map((role) => config('a', role)));

const read = (files, options = {}) => readInput({ filename: [scratchFiles(files)], recursive: true, ...options });
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);
const reachOf = ({ unevaluated }) =>
  unevaluated.map(({ reaches }) => namesOf(POOLS.filter((pool) => reaches(pool, POOLS))).join(' '));
const contentsOf = async (files) => (await read(files)).unevaluated.map(({ id, content }) => [id, content]);

const policy = (...templates) =>
  object('policy.open-cluster-management.io/v1', 'Policy', {
    spec: {
      'policy-templates': [
        {
          objectDefinition: object('policy.open-cluster-management.io/v1', 'ConfigurationPolicy', {
            spec: { 'object-templates': templates.map((each) => ({ complianceType: 'musthave', ...each })) },
          }),
        },
      ],
    },
  });
const template = (parameters, ...objects) => object('template.openshift.io/v1', 'Template', { parameters, objects });
const reference = (name) => `\${${name}}`;

describe('what may change nodes and cannot be evaluated', () => {
  const profile = (spec) => object('performance.openshift.io/v2', 'PerformanceProfile', { spec });
  const tuned = (...recommend) => object('tuned.openshift.io/v1', 'Tuned', { spec: { recommend } });
  const inNamespace = (name, namespace) => ({ metadata: { name, namespace } });
  const ALL = 'master rt worker';

  it.each([
    ['a profile for a custom pool', profile({ nodeSelector: { 'node-role.kubernetes.io/rt': '' } }), 'rt'],
    ['a profile for workers', profile({ nodeSelector: { 'node-role.kubernetes.io/worker': '' } }), 'rt worker'],
    ['a profile for no known pool', profile({ nodeSelector: { a: 'b' } }), ALL],
    ['a profile of nonsense', profile({ nodeSelector: 7, machineConfigPoolSelector: [null] }), ALL],
    ['a Tuned for a role', tuned({ machineConfigLabels: { [ROLE]: 'master' } }), 'master'],
    ['a Tuned that matches nodes too', tuned({ machineConfigLabels: { [ROLE]: 'master' } }, { match: [] }), ALL],
    ['the Proxy', object('config.openshift.io/v1', 'Proxy', { spec: { httpProxy: 'http://a' } }), ALL],
    ['an image policy of another version', object('config.openshift.io/v1alpha1', 'ClusterImagePolicy'), ALL],
    [
      'the APIServer',
      object('config.openshift.io/v1', 'APIServer', { spec: { tlsSecurityProfile: { type: 'Old' } } }),
      ALL,
    ],
    ['the pull secret', object('v1', 'Secret', inNamespace('pull-secret', 'openshift-config')), ALL],
    ["a pool's OS image stream", { ...POOLS[1], spec: { ...POOLS[1].spec, osImageStream: { name: 'a' } } }, 'rt'],
    ['a config in any kind', object('example.com/v1', 'Work', { spec: { manifests: [config('a', 'rt')] } }), 'rt'],
    ['a config as text', object('v1', 'ConfigMap', { data: { a: printYaml(config('a')) } }), ALL],
    ['a config as JSON text', object('batch/v1', 'Job', { spec: { args: [JSON.stringify(config('a'))] } }), ALL],
    ['a config in base64', object('v1', 'Secret', { data: { a: btoa(printYaml(config('a'))) } }), ALL],
    ['a policy that deletes', policy({ complianceType: 'mustnothave', objectDefinition: config('a', 'rt') }), 'rt'],
    ['a policy with a lookup', policy({ objectDefinition: config('a', 'rt', ['{{hub .X hub}}']) }), 'rt'],
    ['a policy for part of a pool', policy({ objectDefinition: { ...POOLS[0], spec: { paused: true } } }), ALL],
    ['a profile in a policy', policy({ objectDefinition: profile({ machineConfigLabel: { [ROLE]: 'rt' } }) }), 'rt'],
    ['a Template with no value', template([{ name: 'ROLE' }], config('a', reference('ROLE'))), ALL],
    [
      'a Template that swells',
      template([{ name: 'A', value: 'a'.repeat(9999) }], config('a', 'rt', [reference('A').repeat(99)])),
      'rt',
    ],
    [
      'a Butane file to fill in',
      { variant: 'openshift', version: '4.18.0', metadata: config('99-$role').metadata },
      ALL,
    ],
    ['Helm values', { extraObjects: [config('a')] }, ALL],
    [
      'a mirror to fill in',
      object('config.openshift.io/v1', 'ImageTagMirrorSet', {
        spec: { imageTagMirrors: [{ mirrors: ['<host:443>/a'] }] },
      }),
      ALL,
    ],
    ['a status to wait for', { ...POOLS[0], spec: undefined, status: { conditions: [] } }, ALL],
    ['a name to fill in', config('99-$mcp'), ALL],
  ])('%s', async (_, document, pools) => {
    const input = await read({ 'in.yaml': document });
    expect(reachOf(input)).toEqual([pools]);
    expect(input).toMatchObject({ configs: [], diagnostics: [{ severity: 'warning', code: 'not-evaluated' }] });
  });

  it('is no ordinary object, nor one that only refers to node configuration', async () => {
    const owner = { apiVersion: config('a').apiVersion, kind: 'MachineConfig', name: 'a' };
    const documents = [
      { ...UNRELATED, metadata: { name: 'a', ownerReferences: [owner] } },
      object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', { spec: { names: { kind: 'MachineConfig' } } }),
      object('rbac.authorization.k8s.io/v1', 'ClusterRole', { rules: [{ resources: ['machineconfigs'] }] }),
      object('v1', 'Secret', inNamespace('pull-secret', 'shop')),
      object('example.com/v1', 'Proxy'),
      policy({ objectDefinition: UNRELATED }),
      template([{ name: 'A' }], { ...UNRELATED, spec: reference('A') }),
    ];
    expect(await read({ 'in.yaml': documents })).toMatchObject({ unevaluated: [], diagnostics: [], passedOver: [] });
  });

  it('has the same content whatever a server added, and other content if any copy of it differs', async () => {
    const proxy = (httpProxy, fields) => object('config.openshift.io/v1', 'Proxy', { spec: { httpProxy }, ...fields });
    const stored = proxy('a', { metadata: { name: 'x', uid: '1' }, status: { a: 1 } });
    expect(await contentsOf({ 'b.yaml': stored })).toEqual(await contentsOf({ 'a.yaml': proxy('a') }));
    expect(await contentsOf({ 'a.yaml': proxy('a'), 'z.yaml': proxy('z') })).not.toEqual(
      await contentsOf({ 'a.yaml': proxy('b'), 'z.yaml': proxy('z') }),
    );
  });
});

describe('a complete config', () => {
  it('is taken from a Policy, with its lines', async () => {
    const input = await read({ 'in.yaml': policy({ objectDefinition: config('50-a') }) });
    expect(input).toMatchObject({ configs: [config('50-a')], unevaluated: [], diagnostics: [] });
    expect(input.entries.at(-1).embeddedIn.kind).toBe('Policy');
    expect(input.locate({ config: '50-a', path: 'metadata.name' }).line).toBe(19);
  });

  it("is taken from a Template with its defaults and labels, and keeps a script's variables", async () => {
    const parameters = [
      { name: 'N', value: 'a' },
      { name: 'FIPS', value: 'true' },
    ];
    const written = config(`50-${reference('N')}`, 'worker', [reference('HOME')]);
    written.spec.fips = reference('{FIPS}');
    const { configs, unevaluated } = await read({
      'in.yaml': { ...template(parameters, written), labels: { a: 'b' } },
    });
    expect([configs, unevaluated]).toMatchObject([
      [{ metadata: { name: '50-a', labels: { a: 'b' } }, spec: { fips: true, kernelArguments: [reference('HOME')] } }],
      [],
    ]);
  });
});

describe('a kustomization given with -f', () => {
  const repository = (patch, base = ['a']) => ({
    'base/kustomization.yaml': { resources: ['mc.yaml'] },
    'base/mc.yaml': config('50-a', 'worker', base),
    'prod/kustomization.yaml': { resources: ['../base'], patches: [{ path: 'patch.yaml' }] },
    'prod/patch.yaml': { ...config('50-a'), spec: { kernelType: patch } },
    'shop/kustomization.yaml': { resources: ['app.yaml'] },
    'shop/app.yaml': UNRELATED,
    'remote/kustomization.yaml': { resources: ['https://example.com/base'] },
  });

  it('is not evaluated unless it cannot concern nodes, and its patches are no objects', async () => {
    const { configs, unevaluated, diagnostics } = await read(repository('realtime'));
    expect(configs).toEqual([config('50-a')]);
    expect(unevaluated.map(({ id }) => id)).toEqual(
      ['base', 'prod', 'remote'].map((folder) => `file ${folder}/kustomization.yaml`),
    );
    expect(diagnostics).toMatchObject([{ code: 'not-evaluated', hint: expect.stringContaining('-k') }]);
  });

  it('changes with whatever it refers to, also outside the input', async () => {
    const contentOf = async (files) =>
      (await readInput({ filename: [join(scratchFiles(files), 'prod')] })).unevaluated[0].content;
    const versions = [repository('realtime'), repository('realtime'), repository(''), repository('realtime', ['b'])];
    const contents = await Promise.all(versions.map(contentOf));
    expect(contents.map((content) => content === contents[0])).toEqual([true, true, false, false]);
  });
});

describe('templates and fragments', () => {
  const chart = (values) => ({
    'chart/Chart.yaml': { apiVersion: 'v2', name: 'chart' },
    'chart/values.yaml': values,
    'chart/templates/mc.yaml': printYaml(config('50-NAME')).replace('NAME', '{{ .Values.name }}'),
    'chart/templates/app.yaml': '{{- if .Values.app }}\nkind: Deployment\n{{- end }}\n',
    'chart/templates/plain.yaml': config('50-plain'),
  });

  it('give one warning for all that hold node configuration, and no error', async () => {
    const { configs, diagnostics, passedOver } = await read({
      ...chart({ variant: 'openshift', ignition: { enabled: true } }),
      'vars.yaml': { ignition: { enabled: true } },
      'jinja.yaml': `{% for role in roles %}\n${printYaml(config('a'))}{% endfor %}\n`,
      'playbook.yaml': '- hosts: all\n- 7\n',
      'fcos.bu': 'variant: fcos\nversion: 1.5.0\n',
      'repeats.yaml': `${printYaml(UNRELATED)}spec: {}\n`,
    });
    expect(namesOf(configs)).toEqual(['50-plain']);
    expect(diagnostics).toMatchObject([{ code: 'not-evaluated', message: expect.stringContaining('jinja.yaml') }]);
    expect(passedOver).toHaveLength(6);
  });

  it("change with a chart's values", async () => {
    expect(await contentsOf(chart({ name: 'a' }))).toEqual(await contentsOf(chart({ name: 'a' })));
    expect(await contentsOf(chart({ name: 'a' }))).not.toEqual(await contentsOf(chart({ name: 'b' })));
  });

  it('do not excuse a mistake in a manifest that has braces in its contents', async () => {
    const text = printYaml(machineConfig({ units: [{ name: 'a.service', contents: 'a\npodman ps -f {{.ID}}\n' }] }));
    expect((await read({ 'a.yaml': `${text} oops: 1\n` })).diagnostics).toMatchObject([{ code: 'syntax-error' }]);
  });

  it('are errors in a file that was named', async () => {
    const filename = [join(scratchFiles({ 'a.yaml': config('99-$mcp') }), 'a.yaml')];
    expect((await readInput({ filename })).diagnostics).toMatchObject([{ severity: 'error', code: 'invalid-name' }]);
  });
});

describe('--exclude', () => {
  const FILES = { 'a.yaml': config('a'), 'old/b.yaml': config('b'), 'x/old/c.yml': config('c') };
  it.each([
    ['old', 'a'],
    ['old/', 'a'],
    ['old/**', 'a c'],
    ['./old', 'a c'],
    ['**/old/*.yml', 'a b'],
    ['*.yml', 'a b'],
    ['ROOT/x', 'a b'],
  ])('%s leaves %s, in the base too', async (glob, names) => {
    const root = scratchFiles(FILES);
    const options = { filename: [root], recursive: true, exclude: [glob.replace('ROOT', root)] };
    for (const { configs } of [await readInput(options), await readBase([scratchFiles(FILES)], options)]) {
      expect(namesOf(configs).join(' ')).toBe(names);
    }
  });
});

describe('input with no objects', () => {
  it.each(['', '# nothing\n---\n', '{"kind": "List", "items": []}'])('is an error, as %j is', async (text) => {
    const filename = [join(scratchFiles({ 'a.yaml': text }), 'a.yaml')];
    await expect(readInput({ filename }, { mayBeEmpty: true })).rejects.toThrow('holds no objects');
  });

  it('is an error in a pipe beside other input', async () => {
    const filename = [scratchFiles({ 'a.yaml': config('a') }), '/dev/null'];
    await expect(readInput({ filename })).rejects.toThrow('/dev/null holds no objects');
  });

  it('may be an emptied directory where that is allowed, and any base', async () => {
    const filename = [scratchFiles({})];
    await expect(readInput({ filename })).rejects.toThrow('holds no');
    expect((await readInput({ filename }, { mayBeEmpty: true })).entries).toEqual([]);
    expect((await readBase([filename[0]], {})).entries).toEqual([]);
  });
});
