import { chmodSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { isError } from '../../shared/diagnostic.js';
import { decodeContents, encodeDataUrl } from '../../shared/ignition/data-url.js';
import { checkMachineConfig } from '../../shared/render/check.js';
import { packagePath } from '../../shared/runtime/package.js';
import { readInput } from './load.js';
import { stepsOf } from './origin.js';
import { scratchFiles } from './testing/scratch.js';

const CASES = readFileSync(packagePath('shared/butane/cases.jsonl'), 'utf8').trim().split('\n').map(JSON.parse);
/** The cases that may be refused by name, and are. */
const REFUSED = { 'grub-experimental': '4.23.0-experimental', 'variant-fcos': 'fcos' };
/** Butane's warnings about a merge key and an empty section, which are no faults. */
const QUIRKS = ['storage.files.1.<<', 'systemd'];

/** Node's gzip bytes are not Go's. */
const withGzipDecoded = (config) =>
  JSON.parse(JSON.stringify(config), (_, value) =>
    value?.compression === 'gzip' ? { ...value, source: decodeContents(value).toString('hex') } : value,
  );

it.each(CASES)('gives the answer of Butane 0.29: $name', async ({ name, input, expect: wanted, warnings = [] }) => {
  const files = Object.entries(input.files ?? {}).map(([path, text]) => [`files/${path}`, text]);
  const root = scratchFiles({ 'in.bu': input.text, 'outside.txt': 'x', ...Object.fromEntries(files) });
  mkdirSync(join(root, 'files'), { recursive: true });
  for (const path of input.executable ?? []) chmodSync(join(root, 'files', path), 0o755);
  const { configs, diagnostics } = await readInput({ filename: [join(root, 'in.bu')], filesDir: join(root, 'files') });

  if (!wanted || name in REFUSED) {
    expect(configs).toEqual([]);
    const refusal = diagnostics.find(isError);
    expect(refusal).toMatchObject({ line: expect.any(Number), message: expect.stringContaining(REFUSED[name] ?? '') });
    return;
  }
  expect(configs.map(withGzipDecoded)).toEqual([withGzipDecoded(wanted)]);
  expect(diagnostics.map(({ path }) => stepsOf(path).join('.')).sort()).toEqual(
    warnings.filter((path) => !QUIRKS.includes(path)).sort(),
  );
  expect(checkMachineConfig(configs[0]).filter(isError)).toEqual([]);
});

const LABELS = { 'machineconfiguration.openshift.io/role': 'worker' };
const butane = (storage, name = '99-a') => ({
  variant: 'openshift',
  version: '4.18.0',
  metadata: { name, labels: LABELS },
  storage,
});
const withLocal = (local, name) => butane({ files: [{ path: '/etc/a', contents: { local } }] }, name);

describe('local reads nothing outside the files directory', () => {
  it.each([
    ['a link to a file', withLocal('to-file'), 'outside the files directory'],
    ['a link to a directory', withLocal('to-directory/secret'), 'outside the files directory'],
    ['a directory whose name starts alike', withLocal('../repo-private/secret'), 'outside the files directory'],
    ['a path that does not exist there', withLocal('../none'), 'outside the files directory'],
    ['a tree that is a link', butane({ trees: [{ local: 'to-directory' }] }), 'outside the files directory'],
    ['a link in a tree', butane({ trees: [{ local: '.' }] }), 'not a regular file'],
    ['a unit', { ...butane(), systemd: { units: [{ name: 'a.service', contents_local: 'to-file' }] } }, 'outside'],
    ['keys', { ...butane(), passwd: { users: [{ name: 'core', ssh_authorized_keys_local: ['to-file'] }] } }, 'outside'],
  ])('through %s', async (_, document, why) => {
    const root = scratchFiles({ 'repo/a.bu': document, 'repo-private/secret': 'hunter2' });
    symlinkSync('../repo-private/secret', join(root, 'repo/to-file'));
    symlinkSync(join(root, 'repo-private'), join(root, 'repo/to-directory'));
    expect(await readInput({ filename: [join(root, 'repo')] })).toMatchObject({
      configs: [],
      diagnostics: [{ severity: 'error', message: expect.stringContaining(why) }],
    });
  });

  it('but follows a link that stays inside', async () => {
    const root = scratchFiles({ 'a.bu': withLocal('link'), '..data/a': 'text' });
    symlinkSync('..data/a', join(root, 'link'));
    const { configs } = await readInput({ filename: [root] });
    expect(configs[0].spec.config.storage.files[0].contents.source).toBe('data:,text');
  });
});

describe('beside its generated YAML', () => {
  const yaml = (text) => ({
    apiVersion: 'machineconfiguration.openshift.io/v1',
    kind: 'MachineConfig',
    metadata: { name: '99-a', labels: LABELS },
    spec: {
      config: {
        ignition: { version: '3.2.0' },
        storage: { files: [{ path: '/etc/a', contents: { source: encodeDataUrl(text) } }] },
      },
    },
  });
  const read = (files, rules) => readInput({ filename: [scratchFiles(files)], recursive: true }, rules);

  it.each(['a.yaml', 'z.yaml', '../a.yaml', '../generated/a.yaml'])('the one in %s counts', async (path) => {
    const files = { 'src/m.bu': withLocal('text'), 'src/text': 'new', [join('src', path)]: yaml('new') };
    expect(await read(files)).toMatchObject({ entries: [{ object: yaml('new') }], diagnostics: [] });
  });

  it.each([
    ['other contents', { 'a.bu': withLocal('text'), text: 'new' }, /stale.* \/etc\/a$/],
    ['another name', { 'a.bu': withLocal('text', '99-b'), text: 'old' }, /stale.* metadata.name$/],
    ['a new disk', { 'a.bu': butane({ disks: [{ device: '/dev/sdb' }] }) }, /stale.* storage.disks$/],
    ['an error', { 'a.bu': withLocal('none') }, /may be stale.*no such file/],
  ])('%s in the Butane file is a warning', async (_, files, message) => {
    expect(await read({ ...files, 'a.yaml': yaml('old') })).toMatchObject({
      entries: [{ object: yaml('old') }],
      diagnostics: [{ severity: 'warning', code: 'stale-yaml', message: expect.stringMatching(message) }],
    });
  });

  it('the Butane file counts when that is asked for', async () => {
    const files = { 'a.bu': withLocal('text'), text: 'new', 'a.yaml': yaml('old') };
    expect(await read(files, { preferButane: true })).toMatchObject({ entries: [{ isButane: true }], diagnostics: [] });
  });
});
