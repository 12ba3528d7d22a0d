/** Random histories of configs, and a node for them to meet on. */
import fs from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { config, file, service } from './configs.js';
import { isRoot, link, put } from './roots.js';

export const RUNS = { seed: Number(process.env.MCFG_SEED ?? 4), numRuns: Number(process.env.MCFG_RUNS ?? 60) };

// Few paths, so that configs meet: on each other's, on the OS's own, above and below them, and through a link.
const PATHS = [
  '/etc/a',
  '/etc/a/b',
  '/etc/a/b/c',
  '/etc/own',
  '/etc/own-link',
  '/etc/empty',
  '/etc/full',
  '/etc/full/new',
  '/opt/x',
  '/var/opt/y',
  '/srv/deep/er',
];
const owner = fc.constantFrom(undefined, { name: 'core' }, ...(isRoot ? [{ id: 77 }] : []));
const entry = fc.record({
  path: fc.constantFrom(...PATHS),
  kind: fc.constantFrom('file', 'file', 'file', 'directory', 'link', 'hard'),
  text: fc.constantFrom('', 'one', 'two', 'original'),
  isPrivate: fc.boolean(),
  target: fc.constantFrom('/etc/own', '../var/opt', '/nowhere', '/etc/a'),
  user: owner,
});
const unit = fc.record(
  {
    name: fc.constantFrom('new.service', 'on.service', 'off.service', 'masked.service', 'each@1.service'),
    contents: fc.constantFrom(service(), service('other.target', 'Alias=alias.service\nAlso=off.service\n')),
    enabled: fc.boolean(),
    mask: fc.constantFrom(true, false, false),
    dropins: fc.constantFrom(
      [{ name: '1.conf', contents: '[Install]\nWantedBy=third.target\n' }],
      [{ name: '1.conf', contents: '' }],
    ),
  },
  { requiredKeys: ['name'] },
);

function configOf({ entries, units, keys, hash, version }, index) {
  const ofKind = (...kinds) => entries.filter(({ kind }) => kinds.includes(kind));
  return config(`config-${index}`, {
    version,
    files: ofKind('file').map(({ path, text, isPrivate, user }) =>
      file(path, text, { user, mode: isPrivate ? 0o600 : 0o755 }),
    ),
    directories: ofKind('directory').map(({ path, isPrivate, user }) => ({
      path,
      user,
      mode: isPrivate ? 0o700 : 0o775,
    })),
    links: ofKind('link', 'hard').map(({ path, kind, target }) => ({ path, target, hard: kind === 'hard' })),
    units,
    keys: keys.length > 0 ? keys : undefined,
    hash,
  });
}

export const history = fc
  .array(
    fc.record({
      version: fc.constantFrom('2.2.0', '3.2.0', '3.5.0'),
      entries: fc.uniqueArray(entry, { selector: ({ path }) => path, maxLength: 4 }),
      units: fc.uniqueArray(unit, { selector: ({ name }) => name, maxLength: 3 }),
      keys: fc.shuffledSubarray(['ssh-rsa A', 'ssh-rsa B', 'ssh-rsa OWN']),
      hash: fc.constantFrom(undefined, '$6$a', '$6$b'),
    }),
    { minLength: 1, maxLength: 5 },
  )
  .map((list) => list.map(configOf));

/** What a node has before any config. */
export function furnish(root) {
  put(root, 'etc/own', 'original', 0o604);
  put(root, 'etc/full/theirs', 'theirs');
  put(root, 'home/core/.ssh/authorized_keys', '# mine\nssh-rsa OWN\n', 0o600);
  for (const path of ['etc/empty', 'var/opt']) fs.mkdirSync(join(root, path), { mode: 0o711 });
  link(root, 'etc/own-link', 'own');
  link(root, 'opt', 'var/opt');
  for (const name of ['on', 'off', 'masked', 'each@']) put(root, `usr/lib/systemd/system/${name}.service`, service());
  link(root, 'etc/systemd/system/multi-user.target.wants/on.service', '/usr/lib/systemd/system/on.service');
  link(root, 'etc/systemd/system/masked.service', '/dev/null');
  return root;
}

/** Whether an error says that a config is invalid, or cannot be on this node. */
export const isRefusal = (error) =>
  /PathConflict|InvalidConfig/.test(error.reason) || /^config-\d: /.test(error.message);
