import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { scratch } from '../../../daemon/testing/roots.js';
import { SYSTEMD_DIRECTORY } from '../../../shared/disk/paths.js';
import { readDisk } from '../../../shared/disk/read.js';
import { unitWarnings } from '../../../shared/disk/unit-loading.js';
import { configWith } from '../../../shared/render/testing/configs.js';

const ANALYZE = '/usr/bin/systemd-analyze';

/** By type, lines that are sound, faulty, or either by their company. `N` stands for the unit's number. */
const LINES = {
  Service: [
    ...['ExecStart=/bin/true', 'ExecStart=/bin/true', 'ExecStart=', 'ExecStart = true \\\n  a', 'execstart=/bin/true'],
    ...[
      'ExecStart=/bin/true ; /bin/true',
      'ExecStart=/bin/sh -c "a ; b" \\;',
      '#ExecStart=/bin/true',
      'ExecStop=/bin/true',
    ],
    ...[
      'Type=oneshot',
      'Type=oneshot',
      'Type=dbus',
      'Type=notify',
      'Type=Oneshot',
      'BusName=a.uN',
      'RemainAfterExit=yes',
    ],
    ...['Restart=always', 'Restart=on-failure', '[Unit]', '[Unit]\nSuccessAction=none\n[Service]', 'ExecStartPre=-./a'],
    '[Unit]\nSuccessAction=exit\n[Service]',
  ],
  Mount: [
    'What=/dev/sdb1',
    'What=/dev/sdb1',
    'What=',
    'Where=/var/uN',
    'Where=/var//uN/',
    'Where=/var-uN',
    'Where=/srv',
  ],
  Automount: ['Where=/var/uN', 'Where=/var/uN/a', 'TimeoutIdleSec=1'],
  Swap: ['What=/var/uN', 'What=/var/swapfile', 'Priority=1'],
  Timer: ['OnCalendar=daily', 'OnBootSec=1min', 'OnCalendar=', 'Persistent=true', 'onCalendar=daily'],
  Socket: ['ListenStream=/run/uN', 'ListenFIFO=/run/fN', 'ListenStream=', 'Accept=no'],
  Path: ['PathChanged=/etc/a', 'DirectoryNotEmpty=/etc', 'PathExists=', 'MakeDirectory=no'],
};
/** In a drop-in, systemd only passes over what follows one of these. */
const FATAL = ['ExecReload=bin/true', 'ExecStartPre=./a', 'ExecStartPost=/bin/sh -c "a', "ExecStop=/bin/echo it's"];

const unit = fc.constantFrom('Service', 'Service', 'Service', 'Service', ...Object.keys(LINES)).chain((section) => {
  const text = (pool) =>
    fc.array(fc.constantFrom(...pool), { maxLength: 4 }).map((lines) => [`[${section}]`, ...lines, ''].join('\n'));
  const own = text(section === 'Service' ? [...LINES.Service, ...LINES.Service, ...FATAL] : LINES[section]);
  return fc.tuple(fc.constant(section.toLowerCase()), own, fc.array(text(LINES[section]), { maxLength: 2 }));
});

it.skipIf(!existsSync(ANALYZE) && !process.env.CI)('warns of just the units that systemd would not load', async () => {
  const samples = fc.sample(unit, { seed: 1873, numRuns: 400 });
  const units = samples.map(([type, contents, dropins], index) => ({
    name: `var-u${index}.${type}`,
    contents: contents.replaceAll(/(?<=[uf])N/g, index),
    dropins: dropins.map((text, order) => ({ name: `${order}.conf`, contents: text.replaceAll(/(?<=[uf])N/g, index) })),
  }));
  const disk = readDisk(configWith('a', { units }));
  const root = scratch();
  for (const { path, contents } of disk.entries.values()) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), contents);
  }
  const directory = join(root, SYSTEMD_DIRECTORY);
  const { all } = await execa(ANALYZE, ['verify', '--man=no', '--generators=no', ...units.map(({ name }) => name)], {
    ...{ cwd: directory, env: { SYSTEMD_UNIT_PATH: directory } },
    ...{ reject: false, all: true },
  });

  const refused = new Set(
    [...all.matchAll(/^Unit (\S+) (?:has a bad unit file setting|failed to load)/gm)].map(([, name]) => name),
  );
  const warned = new Set([...unitWarnings(disk)].map(({ message }) => /load (\S+):/.exec(message)?.[1]));
  const disputed = units.filter(({ name }) => refused.has(name) !== warned.has(name));
  expect(disputed.map((each) => JSON.stringify({ refused: refused.has(each.name), ...each }))).toEqual([]);
  expect(Math.min(refused.size, units.length - refused.size)).toBeGreaterThan(units.length / 5);
});
