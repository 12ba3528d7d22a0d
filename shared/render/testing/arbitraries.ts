import fc from 'fast-check';
import { encodeDataUrl } from '../../ignition/data-url.js';
import { ignition, machineConfig } from './configs.js';

export const SEEDED = { seed: 1873, numRuns: 200 };

const some = (required, optional = {}) =>
  fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required), noNullPrototype: true });
const few = (item, unique?) =>
  unique ? fc.uniqueArray(item, { maxLength: 3, selector: unique }) : fc.array(item, { maxLength: 4 });

const source = fc.oneof(
  fc.string({ unit: 'grapheme', maxLength: 12 }).map((text) => `data:,${encodeURIComponent(text)}`),
  fc.uint8Array({ maxLength: 12 }).map(encodeDataUrl),
);
const unitText = fc.nat(3).map((n) => `[Service]\nNice=${n}\n[Install]\nWantedBy=multi-user.target\n`);
const owner = fc.constantFrom({ id: 0 }, { id: 1000 });
const mode = fc.constantFrom(0o644, 0o600, 0o755);
const file = some(
  { path: fc.constantFrom('/etc/a', '/etc/b', '/etc/c/d', '/opt/e'), contents: some({ source }) },
  { mode, user: owner, group: owner },
);
const dropin = some({ name: fc.constantFrom('10-a.conf', '20-b.conf'), contents: unitText });
const unit = some(
  { name: fc.constantFrom('a.service', 'b.timer') },
  { contents: unitText, enabled: fc.boolean(), mask: fc.boolean(), dropins: few(dropin, ({ name }) => name) },
);
const user = some(
  { name: fc.constant('core') },
  { sshAuthorizedKeys: fc.subarray(['key-a', 'key-b', 'key-c']), passwordHash: fc.constantFrom('hash-1', 'hash-2') },
);
const links = fc.subarray([{ path: '/etc/link', target: '/etc/a' }]);
const directories = fc.subarray([{ path: '/var/d', mode: 0o750 }]);

/** Valid spec 2 configs, with repeated files, units and users. */
export const spec2Config = fc
  .tuple(
    some({}, { files: few(file), units: few(unit), users: few(user), links, directories }),
    fc.constantFrom('2.0.0', '2.1.0', '2.2.0', '2.4.0'),
  )
  .map(([lists, version]) => ignition(lists, version));

export const spec3Config = fc
  .tuple(
    some(
      {},
      {
        files: few(file, ({ path }) => path),
        units: few(unit, ({ name }) => name),
        users: few(user, ({ name }) => name),
        links,
        directories,
      },
    ),
    fc.constantFrom('3.0.0', '3.2.0', '3.5.0', '3.6.0'),
  )
  .map(([lists, version]) => ignition(lists, version));

const spec = some(
  {},
  {
    config: fc.oneof(spec2Config, spec3Config),
    kernelArguments: few(fc.string().map((text) => text.replaceAll('"', '""'))),
    fips: fc.boolean(),
  },
);

/** Valid sources of the pool `infra`. */
export const sources = fc
  .uniqueArray(fc.tuple(fc.nat(99), spec, fc.constantFrom('worker', 'infra')), { maxLength: 5, selector: ([n]) => n })
  .map((all) => all.map(([n, fields, role]) => machineConfig(`${n}-config`, fields, role)));

/** Any JSON in the shape of a table, with its keys but with values that are often wrong. */
export function looselyShaped(shape) {
  const leaf = fc.oneof(
    fc.constantFrom(
      '',
      '/',
      '/a',
      '/a/b',
      'a.service',
      'a.conf',
      'core',
      'root',
      'gzip',
      'data:,x',
      0,
      1,
      420,
      644,
      true,
      false,
      null,
    ),
    fc.jsonValue({ maxDepth: 1 }),
  );
  const field = ({ type, list }) => {
    const item = typeof type === 'string' ? leaf : looselyShaped(type);
    return fc.oneof({ weight: 8, arbitrary: list ? fc.array(item, { maxLength: 2 }) : item }, leaf);
  };
  return some({}, Object.fromEntries([...shape].map(([name, each]) => [name, field(each)])));
}
