import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { machineConfig } from '../../shared/disk/testing/configs.js';
import { loadDump } from './dump.js';
import { scratchFiles } from './testing/scratch.js';

const ROOT = `must-gather.local.1/quay-io-openshift-release-dev-sha256-${'0'.repeat(64)}`;
const CONFIGS = `${ROOT}/cluster-scoped-resources/machineconfiguration.openshift.io/machineconfigs`;
const pod = (name, namespace) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace } });
const FILES = {
  [`${CONFIGS}/a.yaml`]: machineConfig({ name: 'a', role: 'worker', kernelArguments: ['a'] }),
  [`${CONFIGS}/._a.yaml`]: '\0what macOS adds',
  [`${ROOT}/cluster-scoped-resources/core/nodes/n.yaml`]: { apiVersion: 'v1', kind: 'Node', metadata: { name: 'n' } },
  [`${ROOT}/cluster-scoped-resources/core/persistentvolumes/v.yaml`]: 'not: [read',
  [`${ROOT}/namespaces/a/core/pods.yaml`]: pod('listed', 'a'),
  [`${ROOT}/namespaces/a/pods/listed/listed.yaml`]: pod('listed', 'a'),
  [`${ROOT}/namespaces/b/pods/alone/alone.yaml`]: pod('alone', 'b'),
  [`${ROOT}/namespaces/b/pods/alone/logs/current.log`]: 'x'.repeat(100_000),
};

function packed(files, name, ...flags) {
  const archive = join(scratchFiles({}), name);
  execFileSync('tar', ['-caf', archive, ...flags, '-C', scratchFiles(files), '.']);
  return archive;
}

const objectsOf = async (path) => (await loadDump(path)).entries.map(({ object }) => JSON.stringify(object)).sort();

it.each([
  ['a.tar.gz', '--format=gnu'],
  ['a.tgz', '--format=pax'],
  ['a.tar', '--format=gnu'],
])('%s in %s gives what its directory gives', async (name, format) => {
  const unpacked = await objectsOf(scratchFiles(FILES));
  expect([unpacked.length, await objectsOf(packed(FILES, name, format))]).toEqual([4, unpacked]);
});

it('names the file and line of an object that cannot be read', async () => {
  await expect(loadDump(packed({ ...FILES, [`${CONFIGS}/b.yaml`]: 'a: 1\nb: [' }, 'a.tgz'))).rejects.toThrow(
    /a\.tgz\/.*\/b\.yaml:\d/,
  );
});

it.each(['a.tar.gz', 'a.tar'])('refuses %s if it is cut short', async (name) => {
  const archive = packed(FILES, name, '--sort=name');
  const bytes = readFileSync(archive);
  writeFileSync(archive, bytes.subarray(0, bytes.length / 2));
  await expect(loadDump(archive)).rejects.toThrow('cannot read');
});

it('refuses what is no must-gather, and what is no tar', async () => {
  await expect(loadDump(packed({ 'a.yaml': 'a: 1' }, 'a.tgz'))).rejects.toThrow('is no must-gather');
  await expect(loadDump(join(scratchFiles({ 'a.zip': 'PK'.repeat(999) }), 'a.zip'))).rejects.toMatchObject({
    hint: expect.stringContaining('unpack'),
  });
});
