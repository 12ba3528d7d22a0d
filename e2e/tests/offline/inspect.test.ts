import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { scratchFiles } from '../../../cli/input/testing/scratch.js';
import { file, machineConfig } from '../../../shared/disk/testing/configs.js';
import { renderPool } from '../../../shared/render/render.js';
import { mcfg } from '../support/cli.js';
import { example, exampleCluster, mcfgJson, written } from '../support/offline.js';

const short = (name) => name.slice(0, -22);

/** The example cluster after `edit` has been rolled out to its workers, with the names of the two rendered configs. */
function afterRollout(edit) {
  const names = {};
  const dump = exampleCluster((named, items) => {
    const pool = named('worker');
    const render = () => {
      const configs = items.filter(({ kind }) => kind === 'MachineConfig');
      const osImage = named('machine-config-controller').spec.baseOSContainerImage;
      const { rendered, sources } = renderPool({ pool, configs, defaults: { osImage } });
      if (!named(rendered.metadata.name)) items.push(rendered);
      return { name: rendered.metadata.name, source: sources.map(({ metadata }) => ({ name: metadata.name })) };
    };
    pool.status = { ...pool.status, configuration: render() };
    edit(named, items);
    pool.spec.configuration = render();
    Object.assign(names, { from: short(pool.status.configuration.name), to: short(pool.spec.configuration.name) });
  });
  return { dump, ...names };
}

const addMotd = (_, items) =>
  items.push(machineConfig({ name: '60-motd', role: 'worker', files: [file('/etc/motd', 'hello\n')] }));
const deleteNtp = (named, items) => items.splice(items.indexOf(named('50-ntp')), 1);

describe('why did it reboot?', () => {
  it('diff gives the action, the policy and the source, by the short names', async () => {
    const { dump, from, to } = afterRollout(addMotd);
    expect(await mcfg(['diff', '--from', dump, from, `mc/${to}`])).toMatchObject({
      exitCode: 1,
      stdout: [
        '+ /etc/motd (60-motd)',
        '  action: Reboot, as no disruption policy covers it',
        '  +hello',
        'Sources: 60-motd added.',
        'Reboot: /etc/motd has no disruption policy.\n',
      ].join('\n'),
    });
  });

  it('diff names a source that has been deleted, and uses the policy given beside the dump', async () => {
    const { dump, from, to } = afterRollout(deleteNtp);
    const { json } = await mcfgJson(['diff', '--from', dump, '-f', example('disruption-policy.yaml'), from, to]);
    expect(json).toMatchObject({
      actions: ['Restart'],
      causes: ['the policy for /etc/chrony.conf is Restart chronyd.service'],
      changes: [{ change: 'removed', setBy: ['50-ntp'], policy: { entry: '/etc/chrony.conf', isDefault: false } }],
    });
  });

  it('cat reads an old rendered config, and explain does not pass off the sources of today as its own', async () => {
    const { dump, from } = afterRollout(deleteNtp);
    const inOld = (...args) => mcfg([...args, '--from', dump, '--config', from]);
    expect((await inOld('cat', '/etc/chrony.conf')).stdout).toContain('old.example.com');
    expect(await inOld('explain', '/etc/chrony.conf')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('have changed since'),
    });
    expect((await inOld('explain', '/etc/sysctl.d/90-tuning.conf')).stdout).toContain('90-worker-sysctl');
  });

  it('a short name that is two configs, or none, lists what it could be', async () => {
    const twins = ['0', '1'].map((last) => machineConfig({ name: `rendered-worker-${'a'.repeat(31)}${last}` }));
    for (const name of ['rendered-worker-aaaaaaaaaa', 'rendered-worker-bbbbbbbbbb']) {
      const { exitCode, stderr } = await mcfg(['cat', '/a', '-f', written(twins), '--config', name]);
      expect([exitCode, stderr]).toEqual([2, expect.stringContaining(twins[1].metadata.name)]);
    }
  });
});

it('explain applies -f to the dump, and points into the file that set the field', async () => {
  const args = ['--from', example('cluster.yaml'), '-f', example('machineconfigs'), '--pool', 'infra'];
  const { json } = await mcfgJson(['explain', '/etc/chrony.conf', ...args]);
  expect(json.fields[0]).toMatchObject({ setBy: '50-ntp', file: example('machineconfigs/50-ntp.yaml') });
});

it('explain points at the line of a Butane file', async () => {
  const butane = [
    'variant: openshift',
    'version: 4.18.0',
    'metadata: { name: 60-motd, labels: { machineconfiguration.openshift.io/role: worker } }',
    'storage:',
    '  files:',
    '    - path: /etc/motd',
    '      mode: 0640',
    '      contents:',
    '        inline: hello',
  ];
  const path = join(scratchFiles({ 'motd.bu': butane.join('\n') }), 'motd.bu');
  const { fields } = (await mcfgJson(['explain', '/etc/motd', '-f', path])).json;
  expect(Object.fromEntries(fields.map(({ field, file, line }) => [field, `${file}:${line}`]))).toMatchObject({
    contents: `${path}:9`,
    mode: `${path}:7`,
  });
});
