import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { createRig } from '../../../daemon/testing/rig.js';
import { link, put, scratch } from '../../../daemon/testing/roots.js';
import { renderPool } from '../../../shared/render/render.js';
import { ignition, machineConfig, poolOf } from '../../../shared/render/testing/configs.js';
import { mcfg } from '../support/cli.js';

/** Mostly sound, so that a good share of whole configs pass. */
const mostly = (sound, odd) => fc.oneof({ weight: 5, arbitrary: fc.constantFrom(...sound) }, fc.constantFrom(...odd));
const some = (required, optional = {}) =>
  fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required), noNullPrototype: true });
const rarely = (arbitrary) => fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, arbitrary);
const few = (item) => fc.array(item, { minLength: 1, maxLength: 2 });

const UNITS = '/etc/systemd/system';
const path = mostly(
  ['/etc/a', '/etc/b', '/etc/c/d', '/var/a', '/opt/a', '/usr/local/bin/a', '/home/core/a'],
  [
    ...[
      '/etc',
      '/etc/c',
      '/etc/a/b',
      '/etc/passwd',
      '/etc/passwd/a',
      '/etc/shadow',
      '/var/lib',
      '/var/opt/a',
      '/opt',
      '/a',
    ],
    ...[
      '/usr/bin/a',
      '/usr/local',
      '/run/a',
      '/var/run/a',
      '/proc/a',
      '/sys/a',
      '/etc/.mcfg-tmp/a',
      '/etc/a.mcdorig/b',
    ],
    ...['/home/core/.ssh', '/var/home/core/.ssh/authorized_keys.d/ignition', '/home/core/.ssh/authorized_keys'],
    ...['/etc/machine-config-daemon', '/etc/machine-config-daemon/orig', '/var/run/machine-config-daemon-force'],
    ...[UNITS, `${UNITS}/a.service`, `${UNITS}/a.service.d`, `${UNITS}/multi-user.target.wants/a.service`],
  ],
);
const owner = rarely(
  mostly([{ id: 0 }, { id: 4000 }, { name: 'core' }], [{ id: -1 }, { id: 2 ** 32 }, { name: 'croe' }, { name: 'a:b' }]),
);
const mode = mostly([0o644, 0o755, 0o600], [0, 644, 0o4755]);
const source = mostly(['data:,a', 'data:,'], ['', 'https://files.example/a']);
const file = some({ path, contents: some({ source }) }, { mode, user: owner, group: owner });
const directory = some({ path }, { mode, user: owner });
const links = some(
  { path, target: fc.oneof(path, fc.constantFrom('a', '.', '../a', '/dev/null')) },
  { hard: rarely(fc.constant(true)) },
);
const SERVICE = '[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n';
const unit = some(
  {
    name: mostly(
      ['a.service', 'b@c.service', 'chronyd.service'],
      ['mcfg-guard.service', 'a b.service', 'kubelet.service'],
    ),
  },
  {
    contents: mostly([SERVICE], ['', `${SERVICE}Alias=chronyd.service\nAlso=sshd.service\n`]),
    enabled: fc.boolean(),
    mask: rarely(fc.boolean()),
    dropins: rarely(fc.constantFrom([{ name: 'a.conf' }], [{ name: 'a.conf', contents: '[Unit]\n' }])),
  },
);
const user = some(
  { name: mostly(['core'], ['root', 'alice', '']) },
  {
    sshAuthorizedKeys: fc.constant(['ssh-ed25519 AAAA a']),
    passwordHash: mostly(['$6$a'], ['', 'a:b', 'a\n']),
    shell: rarely(fc.constant('/bin/sh')),
  },
);
const lists = some({
  files: rarely(few(file)),
  directories: rarely(few(directory)),
  links: rarely(few(links)),
  units: rarely(few(unit)),
  users: rarely(few(user)),
});
const spec = some({
  config: fc.tuple(lists, mostly(['3.5.0'], ['2.2.0'])).map(([fields, version]) => ignition(fields, version)),
  kernelArguments: rarely(few(mostly(['a', 'b="c d"'], ['"', 'a\x01', '']))),
  osImageURL: rarely(mostly(['registry.example/os:2'], ['a b', '-a'])),
  extensions: rarely(mostly([['usbguard']], [['emacs']])),
  fips: rarely(mostly([false], [true])),
});

/** The modelled node, with CoreOS's links into /var and its read-only root. */
async function stockNode() {
  const isReadOnly = (place) => !/^\/(?:etc|var|run)(?:\/|$)/.test(place);
  const readOnlyRoot = (files) =>
    Object.assign(Object.create(files), {
      writeError: (place) => (isReadOnly(place) ? 'EROFS' : files.writeError(place)),
    });
  const root = scratch();
  const LINKS = {
    home: 'var/home',
    root: 'var/roothome',
    opt: 'var/opt',
    'usr/local': 'var/usrlocal',
    'var/run': 'run',
  };
  for (const [from, to] of Object.entries(LINKS)) {
    mkdirSync(join(root, to), { recursive: true });
    link(root, from, `/${to}`);
  }
  put(root, `${UNITS}/multi-user.target.wants/.keep`, '');
  const rig = await createRig({ root, wrap: (host) => ({ ...host, files: readOnlyRoot(host.files) }) });
  return rig.start();
}

it('whatever validate --strict accepts, a stock node prepares', async () => {
  // Each case is a pool of its own, so that one run of the CLI judges them all.
  const cases = fc.sample(few(spec), { seed: 1873, numRuns: 300 }).map((specs, index) => ({
    pool: poolOf(`p${index}`),
    configs: specs.map((each, order) =>
      JSON.parse(JSON.stringify(machineConfig(`p${index}-${order}`, each, `p${index}`))),
    ),
  }));
  const input = join(scratch(), 'in.json');
  writeFileSync(input, JSON.stringify(cases.flatMap(({ configs }) => configs)));
  const { diagnostics } = JSON.parse(
    (await mcfg(['validate', '--strict', '--os', 'coreos', '-f', input, '-o', 'json'])).stdout,
  );
  const flagged = new Set(diagnostics.map(({ config }) => config.split('-')[0]));

  const node = await stockNode();
  const outcomes = { accepted: 0, refusedByNode: 0 };
  const missed = [];
  for (const { pool, configs } of cases) {
    const { rendered } = renderPool({
      pool,
      configs,
      defaults: { osImage: '', extensionsImage: 'registry.example/x:1' },
    });
    const refusal = rendered ? await node.prepare(rendered).then(() => undefined, String) : 'it does not render';
    if (flagged.has(pool.metadata.name)) outcomes.refusedByNode += Number(Boolean(rendered && refusal));
    else if (refusal) missed.push(`${refusal} ${JSON.stringify(configs.map((config) => config.spec))}`);
    else outcomes.accepted++;
  }
  expect(missed).toEqual([]);
  expect(outcomes.accepted).toBeGreaterThan(cases.length / 5);
  expect(outcomes.refusedByNode).toBeGreaterThan(cases.length / 20);
});
