/** The real Ignition as an independent check on what the daemon writes. */
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { config, file, service } from '../../../daemon/testing/configs.js';
import { applyTo, diskOf, findingsOn, isRoot, osRoot } from '../../../daemon/testing/roots.js';
import { convertIgnition } from '../../../shared/ignition/convert.js';
import { parseIgnition } from '../../../shared/ignition/parse.js';
import { corpus, mcfg } from '../support/cli.js';
import { describeIgnition, ignitionApply } from '../support/ignition.js';

/** Ignition leaves a preset file for the first boot where the daemon makes links, and here it writes no keys. */
const comparable = (root) =>
  Object.fromEntries(
    Object.entries(diskOf(root)).filter(([path]) => !/system-preset|\.(wants|requires)|\/\.ssh/.test(path)),
  );

async function expectSameFiles(machineConfig) {
  const [ours, theirs] = [osRoot(), osRoot()];
  const { passwd: _passwd, ...ignition } = machineConfig.spec.config;
  const withoutUsers = { ...machineConfig, spec: { config: ignition } };
  await applyTo(ours, withoutUsers);
  await ignitionApply(convertIgnition(parseIgnition(ignition).config, '3.3.0').config, theirs);
  expect(comparable(ours)).toEqual(comparable(theirs));
  expect(Object.keys(comparable(ours)).length).toBeGreaterThan(15);
  expect(await findingsOn(theirs, withoutUsers)).toEqual([]);
}

describeIgnition('ignition-apply writes what the daemon does', () => {
  // Ignition gives every file an owner, which only root may do.
  it.runIf(isRoot)('for every kind of entry', () =>
    expectSameFiles(
      config('all', {
        files: [
          file('/etc/plain', 'a b%\n'),
          file('/etc/deep/er/secret', 'é', { mode: 0o600, user: { id: 12 }, group: { id: 34 } }),
          file('/etc/empty', ''),
          {
            path: '/etc/zipped',
            contents: { compression: 'gzip', source: `data:;base64,${gzipSync('zipped').toString('base64')}` },
          },
        ],
        directories: [{ path: '/srv/data', mode: 0o750, user: { id: 12 } }],
        links: [
          { path: '/etc/soft', target: '../nowhere' },
          { path: '/etc/with/hard', target: '/etc/plain', hard: true },
        ],
        units: [
          {
            name: 'on.service',
            contents: service(),
            enabled: true,
            dropins: [{ name: '1.conf', contents: '[Unit]\n' }],
          },
          { name: 'off.service', contents: service(), enabled: false },
          { name: 'masked.service', mask: true },
        ],
      }),
    ),
  );

  it.runIf(isRoot && corpus).for(['spec2-cluster.yaml', 'current-cluster.yaml'])(
    'for the workers of %s',
    async (dump) => {
      const { stdout } = await mcfg(['render', '-f', join(corpus, dump), '--pool', 'worker', '-o', 'json']);
      await expectSameFiles(JSON.parse(stdout));
    },
  );
});
