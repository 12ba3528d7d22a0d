/** What the daemon makes of its own records when one is lost or damaged. */
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { RESERVED_PATHS, reservedReason } from '../../shared/disk/reserved.js';
import { createRootHost } from '../host/node-host.js';
import { openNode } from '../node.js';
import { config, file } from '../testing/configs.js';
import { overriding } from '../testing/power-loss.js';
import { createRig } from '../testing/rig.js';
import { applyTo, exists, log, osRoot, put, read, STATE_DIRECTORY, validateOn, withNode } from '../testing/roots.js';

const RECORDS = 'etc/machine-config-daemon';
const empty = config('empty');
const both = (text) => config(text, { files: [file('/etc/a-replaced', text), file('/etc/a-new', text)] });

function rootWithOriginal() {
  const root = osRoot();
  put(root, 'etc/a-replaced', 'original');
  return root;
}

/** Every copy of `value` with one field, at any depth, set to a type that none has. */
function* spoilt(value) {
  for (const [key, child] of typeof value === 'object' && value ? Object.entries(value) : []) {
    for (const bad of [-1.5, ...spoilt(child)]) yield Object.assign(structuredClone(value), { [key]: bad });
  }
}

describe('a damaged record is named', () => {
  async function midway() {
    const rig = await createRig({ config: config('first', { keys: ['ssh-rsa A'] }) });
    const spec = { files: [file('/etc/a', 'a')], kernelArguments: ['a'], hash: '$6$a', keys: ['ssh-rsa B'] };
    await rig.step(config('second', spec), { guard: { attempt: '1', timeoutSeconds: 3600 } });
    return rig;
  }

  it.for(['state.json', 'journal', 'guard/armed'])('whichever field of %s is wrong', async (name) => {
    const rig = await midway();
    const [path, node] = [`${STATE_DIRECTORY}/${name}`, await rig.start()];
    const [line, ...rest] = read(rig.root, path).split('\n');
    const lines = [
      '',
      '[]',
      'null',
      '{"version":1}',
      ...[...spoilt(JSON.parse(line))].map((each) => JSON.stringify(each)),
    ];
    for (const each of lines) {
      put(rig.root, path, [each, ...rest].join('\n'));
      await expect(node.inspect(), each).rejects.toMatchObject({
        reason: 'StateUnreadable',
        message: expect.stringContaining(path),
      });
    }
  });

  it.for([
    [`${STATE_DIRECTORY}/journal`, (text) => `${text.slice(0, -1)}!`],
    [`${STATE_DIRECTORY}/journal`, (text) => text.slice(0, -1)],
    [`${RECORDS}/currentconfig`, () => '{"version":1}'],
    [`${RECORDS}/currentconfig`, (text) => text.replace('3.4.0', '9')],
  ])('when %s is cut or altered (%#)', async ([path, edit]) => {
    const rig = await midway();
    put(rig.root, path, edit(read(rig.root, path)));
    await expect((await rig.start()).inspect()).rejects.toThrow(`${path} is damaged`);
  });
});

describe("the daemon's own file is never taken for an original", () => {
  it.for([
    [`${RECORDS}/currentconfig`, 'currentconfig is lost', 'original'],
    [`${STATE_DIRECTORY}/state.json`, '', 'original'],
    [`${RECORDS}/noorig/etc/a-new.mcdnoorig`, '', 'original'],
    [`${RECORDS}/orig/etc/a-replaced.mcdorig`, 'a-replaced.mcdorig is lost', undefined],
  ])('when %s is lost', async ([path, warning, restored]) => {
    const root = rootWithOriginal();
    await applyTo(root, both('one'));
    fs.rmSync(join(root, path));
    if (!restored) expect((await validateOn(root, both('one'))).warnings.join()).toContain(warning);
    expect((await applyTo(root, both('two'))).warnings.join()).toContain(warning);
    await applyTo(root, empty);
    expect(exists(root, 'etc/a-new')).toBe(false);
    expect(exists(root, 'etc/a-replaced') ? read(root, 'etc/a-replaced') : undefined).toBe(restored);
  });

  it('when the journal is lost after any write', async () => {
    for (let writes = 1, isCut = true; isCut; writes++) {
      const root = rootWithOriginal();
      await applyTo(root, empty);
      const { files } = createRootHost(root);
      let left = writes;
      const mortal =
        (name) =>
        (...args) => {
          if (left <= 0) throw new Error('killed');
          if (name === 'rename') left--;
          return files[name](...args);
        };
      const calls = { rename: mortal('rename'), remove: mortal('remove'), copyExtendedAttributes() {} };
      const node = await openNode({ files: overriding(files, calls) }, { log });
      isCut = await node.apply(await node.prepare(both('one'))).then(
        () => false,
        () => true,
      );
      await node.close();
      fs.rmSync(join(root, STATE_DIRECTORY, 'journal'), { force: true });
      const isWritten = exists(root, 'etc/a-new') && !read(root, `${RECORDS}/currentconfig`).includes('one');
      if (isWritten) expect((await applyTo(root, empty)).warnings.join()).toContain('a-new.mcdnoorig');
      await applyTo(root, both('two'));
      await applyTo(root, empty);
      expect([read(root, 'etc/a-replaced'), exists(root, 'etc/a-new')]).toEqual(['original', false]);
    }
  });

  it('and an original that was altered is named', async () => {
    const root = rootWithOriginal();
    await applyTo(root, both('one'));
    put(root, `${RECORDS}/orig/etc/a-replaced.mcdorig`, '');
    expect((await applyTo(root, empty)).warnings.join()).toContain('a-replaced.mcdorig is not as it was saved');
  });
});

describe('an original that must wait for a directory', () => {
  it.for([
    ['is emptied', (root) => fs.rmSync(join(root, 'etc/a-replaced/theirs')), 'original'],
    ['is removed', (root) => fs.rmSync(join(root, 'etc/a-replaced'), { recursive: true }), 'original'],
    [
      'is replaced',
      (root) => fs.rmSync(join(root, 'etc/a-replaced'), { recursive: true }) ?? put(root, 'etc/a-replaced', 'mine'),
      'mine',
    ],
  ])('that %s, some updates later', async ([, edit, text]) => {
    const root = rootWithOriginal();
    await applyTo(root, config('directory', { directories: [{ path: '/etc/a-replaced' }] }));
    put(root, 'etc/a-replaced/theirs', 'theirs');
    for (const name of ['b', 'c']) await applyTo(root, config(name));
    expect(read(root, 'etc/a-replaced/theirs')).toBe('theirs');
    edit(root);
    await applyTo(root, empty);
    expect(read(root, 'etc/a-replaced')).toBe(text);
  });
});

describe('the config of a node fresh from its first boot', () => {
  const served = config('rendered', { files: [file('/etc/a', 'a')], kernelArguments: ['a'] });

  it.for([true, false])(
    'is the served one, not the stub that upstream stores (annotations left: %s)',
    async (isNew) => {
      const root = osRoot();
      put(root, 'etc/mcs-machine-config-content.json', JSON.stringify(served));
      put(root, `${RECORDS}/currentconfig`, JSON.stringify(config('rendered', { kernelArguments: ['a'] })));
      if (isNew) put(root, `${RECORDS}/node-annotations.json`, '{}');
      const current = () => withNode(root, async (node) => (await node.inspect()).current);
      expect(await current()).toEqual(served);
      await applyTo(root, config('rendered'));
      expect((await current()).spec).toEqual(config('rendered').spec);
    },
  );
});

it('every path that the daemon writes for itself is reserved', async () => {
  const written = new Set();
  const noting = (host) => ({
    ...host,
    files: overriding(host.files, { rename: (from, to) => written.add(from).add(to) && host.files.rename(from, to) }),
  });
  const spec = { extensions: ['usbguard'], baseOSExtensionsContainerImage: 'r.example/e:1' };
  for (const [osTool, more] of [
    ['rpm-ostree', spec],
    ['grub', {}],
  ]) {
    const rig = await createRig({ osTool, wrap: noting });
    put(rig.root, 'var/lib/kubelet/config.json', '{}');
    await rig.converge(config('a', { kernelArguments: ['a'], ...more }), {
      guard: { attempt: '1', timeoutSeconds: 3600 },
    });
    await (await rig.start()).keepBoot();
  }
  // GRUB's menu is the OS's, and the daemon only has it made anew.
  expect([...written].filter((path) => !reservedReason(path, 'file'))).toEqual(['/boot/grub/grub.cfg']);
  for (const path of RESERVED_PATHS.flatMap((each) => [each, `${each}/below/it`])) {
    await expect(applyTo(osRoot(), config('a', { files: [file(path, 'x')] }))).rejects.toMatchObject({
      reason: 'ReservedPath',
    });
  }
});
