/** The daemon is root, and works in directories that users own. */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { config, file } from '../testing/configs.js';
import { RUNS } from '../testing/histories.js';
import { overriding } from '../testing/power-loss.js';
import { createRig } from '../testing/rig.js';
import {
  applyTo,
  diskOf,
  exists,
  findingsOn,
  isRoot,
  link,
  osRoot,
  put,
  read,
  STATE_DIRECTORY,
  snapshot,
} from '../testing/roots.js';
import { RootFiles } from './root-files.js';

const empty = config('empty');
const inHome = (text) => config(text, { files: [file('/home/core/.app/env', text, { user: { name: 'core' } })] });

/** A home of core's own, and a directory that core must not reach. */
function furnish(root = osRoot()) {
  fs.mkdirSync(join(root, 'home/core/.app'), { recursive: true });
  for (const path of ['home/core', 'home/core/.app']) fs.chownSync(join(root, path), 1000, 1000);
  put(root, 'etc/guarded/env', 'secret', 0o600);
  return root;
}

function swap(root, uid = 1000, target = '/etc/guarded') {
  fs.renameSync(join(root, 'home/core/.app'), join(root, 'home/core/.moved'));
  link(root, 'home/core/.app', target);
  fs.lchownSync(join(root, 'home/core/.app'), uid, uid);
}

const guarded = (root) => snapshot(join(root, 'etc/guarded'));

describe.runIf(isRoot)("a link in a user's directory", () => {
  it.for([1000, 0])('is drift, refuses a repair, and leads no removal elsewhere (owned by %i)', async (uid) => {
    const root = furnish();
    const before = guarded(root);
    await applyTo(root, inHome('a'));
    swap(root, uid);
    expect(await findingsOn(root, inHome('a'))).toEqual(['missing /home/core/.app/env']);
    await expect(applyTo(root, inHome('a'))).rejects.toThrow('/home/core/.app is a link that a user could have made');
    await applyTo(root, empty);
    expect(guarded(root)).toEqual(before);
  });

  it.for([
    ['one that all can write', 0o777, false],
    ['one that a group can write', 0o775, false],
    ["a sticky one, where root's own link is safe", 0o1777, true],
    ["one of root's own", 0o755, true],
  ])('is told by who can write its directory: %s', ([, mode, isFollowed]) => {
    const root = furnish();
    link(root, 'srv/deep/l', '/etc/guarded');
    fs.chmodSync(join(root, 'srv'), mode);
    expect(new RootFiles(root).read('/srv/deep/l/env')?.toString()).toBe(isFollowed ? 'secret' : undefined);
  });

  it('that loops holds up no removal, and the original comes back once it has gone', async () => {
    const root = furnish();
    put(root, 'home/core/.app/env', 'original');
    await applyTo(root, inHome('a'));
    swap(root, 1000, '.app/x');
    expect((await applyTo(root, empty)).warnings.join()).toContain('its original waits');
    fs.rmSync(join(root, 'home/core/.app'));
    fs.mkdirSync(join(root, 'home/core/.app'));
    await applyTo(root, config('later'));
    expect(read(root, 'home/core/.app/env')).toBe('original');
  });

  it.for(['create', 'copyExtendedAttributes', 'rename'])(
    'swapped in just before %s is not followed, and holds up no undo',
    async (call) => {
      const rig = await createRig();
      const { root } = rig;
      const before = guarded(furnish(root));
      put(root, 'home/core/.app/env', 'original');
      await rig.converge(inHome('a'));
      const swapping =
        (files) =>
        (...args) => {
          const isDue =
            args.some((each) => String(each).startsWith('/home/core/.app/')) && !exists(root, 'home/core/.moved');
          // The checks have just been made, and what they found is remembered.
          if (isDue) swap(root, 1000, join(root, 'etc/guarded'));
          return files[call](...args);
        };
      rig.wrap = (host) => ({ ...host, files: overriding(host.files, { [call]: swapping(host.files) }) });
      await expect(rig.step(empty)).rejects.toThrow('the update was undone');
      expect(guarded(root)).toEqual(before);
      await rig.converge(empty);
    },
  );

  it("that is a hard link to root's file does not get that file a new owner", async () => {
    const root = furnish();
    fs.linkSync(join(root, 'etc/guarded/env'), join(root, 'home/core/.app/env'));
    const owned = config('a', { files: [{ path: '/home/core/.app/env', user: { name: 'core' } }] });
    await expect(applyTo(root, owned)).rejects.toThrow('a hard link that a user could have made');
    expect(fs.statSync(join(root, 'etc/guarded/env')).uid).toBe(0);
  });

  it("that comes and goes while the guard's script runs leads it nowhere", async () => {
    const rig = await createRig();
    const { root } = rig;
    const names = Array.from({ length: 12 }, (_, index) => `f${index}`);
    furnish(root);
    for (const name of names)
      for (const directory of ['home/core/.app', 'etc/guarded']) put(root, `${directory}/${name}`, directory);
    const files = names.map((name, index) =>
      index % 2 ? file(`/home/core/.app/${name}`, 'x') : { path: `/home/core/.app/${name}`, mode: 0o600 },
    );
    await rig.converge(config('a', { files: [...files, file('/home/core/.app/env', 'x')] }), {
      guard: { attempt: '1', timeoutSeconds: 3600 },
    });
    for (const name of names) fs.chmodSync(join(root, 'etc/guarded', name), 0o400);
    const before = guarded(root);

    fs.symlinkSync(join(root, 'etc/guarded'), join(root, 'home/core/link'));
    const flip = `const { renameSync: mv } = require('fs'); console.log();
      for (;;) for (const [a, b] of [['.app', 'dir'], ['link', '.app'], ['.app', 'link'], ['dir', '.app']]) try { mv(a, b) } catch {}`;
    const user = spawn(process.execPath, ['-e', flip], { cwd: join(root, 'home/core') });
    onTestFinished(() => void user.kill());
    await once(user.stdout, 'data');
    put(root, `${STATE_DIRECTORY}/guard/fired`, '');
    // In this mode the script only puts the files back, and then calls this stand-in.
    put(root, 'stand-ins/systemctl', '#!/bin/sh\n', 0o755);
    for (let runs = 0; runs < 8; runs++) {
      fs.rmSync(join(root, STATE_DIRECTORY, 'guard/restored'), { force: true });
      const env = { PATH: `${root}/stand-ins:/usr/bin:/bin` };
      expect(
        spawnSync('/bin/sh', [join(root, STATE_DIRECTORY, 'guard/undo.sh'), root, 'after-rollback'], { env }).status,
      ).toBe(0);
    }
    user.kill();
    await once(user, 'exit');
    expect(guarded(root)).toEqual(before);
  });
});

it.runIf(isRoot)(
  'applying and removing a config changes no path that it does not name, and opens none wider than it says',
  async () => {
    const PATHS = [
      '/etc/odd',
      '/etc/odd-link',
      '/etc/private',
      '/etc/private/key',
      '/etc/new/file',
      '/home/core/own',
      '/home/core/.app',
      '/home/core/.app/env',
      '/home/core/out',
      '/home/core/out/env',
      '/home/core/up/guarded/env',
      '/srv/drop/out/env',
    ];
    const entry = fc.record({
      path: fc.constantFrom(...PATHS),
      kind: fc.constantFrom('file', 'bare', 'directory'),
      mode: fc.constantFrom(undefined, 0o600, 0o755),
      user: fc.constantFrom(undefined, { name: 'core' }),
    });
    const entries = fc.uniqueArray(entry, { selector: ({ path }) => path, minLength: 1, maxLength: 3 });
    const bytes = (text) => Buffer.from(text, 'latin1');
    let applied = 0;

    const property = fc.asyncProperty(fc.array(entries, { minLength: 1, maxLength: 3 }), async (history) => {
      const root = furnish();
      put(root, 'etc/odd', bytes('caf\xe9\0\xff'), 0o640);
      fs.symlinkSync(bytes('caf\xe9'), join(root, 'etc/odd-link'));
      put(root, 'etc/private/key', 'key', 0o400);
      fs.chownSync(join(root, 'etc/private'), 0, 77);
      fs.chmodSync(join(root, 'etc/private'), 0o710);
      put(root, 'home/core/own', bytes('\xfe'), 0o600);
      for (const [path, target] of [
        ['home/core/out', '/etc/guarded'],
        ['home/core/up', '../../etc'],
        ['srv/drop/out', '/etc/guarded'],
      ]) {
        link(root, path, target);
        fs.lchownSync(join(root, path), 1000, 1000);
      }
      fs.chmodSync(join(root, 'srv/drop'), 0o1777);
      const first = diskOf(root);

      for (const [index, named] of history.entries()) {
        const ofKind = (...kinds) => named.filter(({ kind }) => kinds.includes(kind));
        const files = ofKind('file', 'bare').map(({ kind, path, ...rest }) =>
          kind === 'file' ? file(path, 'ours', rest) : { path, ...rest },
        );
        const target = config(`config-${index}`, {
          files,
          directories: ofKind('directory').map(({ kind, ...rest }) => rest),
        });
        const before = diskOf(root);
        const refusal = await applyTo(root, target).then(
          () => undefined,
          (error) => error,
        );
        const now = diskOf(root);
        if (refusal) {
          expect(refusal.reason ?? refusal.message).toMatch(/^(PathConflict|InvalidConfig|config-\d: )/);
          expect(now).toEqual(before);
          continue;
        }
        applied++;
        for (const path of Object.keys({ ...first, ...now })) {
          const said = named.find((each) => each.path === path);
          const isParent = named.some((each) => each.path.startsWith(`${path}/`));
          if (!said && (first[path] || !isParent)) {
            expect(now[path], path).toBe(first[path]);
          }
          const [kind, mode, owner, ...contents] = first[path]?.split(' ') ?? [];
          if (!said || !kind || kind !== { bare: 'file', directory: 'directory' }[said.kind]) continue;
          const ids = said.user ? `1000:${owner.split(':')[1]}` : owner;
          expect(now[path], path).toBe([kind, said.mode?.toString(8) ?? mode, ids, ...contents].join(' '));
        }
      }
      await applyTo(root, empty);
      expect(diskOf(root)).toEqual(first);
      expect(fs.readlinkSync(join(root, 'etc/odd-link'), 'latin1')).toBe('caf\xe9');
    });
    await fc.assert(property, RUNS);
    expect(applied).toBeGreaterThan(RUNS.numRuns / 3);
  },
);
