/** Extended attributes, ACLs and file capabilities, set and read by Python, which shares nothing with the daemon. */
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { config, file } from '../testing/configs.js';
import { Faults } from '../testing/faults.js';
import { answering, createRig } from '../testing/rig.js';
import { isRoot, put, read, scratch } from '../testing/roots.js';

const ATTRIBUTES = {
  'user.note': '6869',
  // u::rw-, u:77:r--, g::r--, m::r--, o::---
  'system.posix_acl_access': '0200000001000600ffffffff020004004d00000004000400ffffffff10000400ffffffff20000000ffffffff',
  // cap_net_raw=ep
  ...(isRoot && { 'security.capability': '0100000200200000000000000000000000000000' }),
};

const python = (code, ...args) =>
  spawnSync('python3', ['-c', `import os, sys, json\n${code}`, ...args], { encoding: 'utf8' });
const give = (path) =>
  python(
    'for k, v in json.loads(sys.argv[2]).items(): os.setxattr(sys.argv[1], k, bytes.fromhex(v))',
    path,
    JSON.stringify(ATTRIBUTES),
  );
const attributesOf = (path) =>
  JSON.parse(
    python('p = sys.argv[1]\nprint(json.dumps({k: os.getxattr(p, k).hex() for k in os.listxattr(p)}))', path).stdout,
  );

function canTest() {
  const directory = fs.mkdtempSync(join(tmpdir(), 'mcfg-test-'));
  const { status } = give(directory);
  fs.rmSync(directory, { recursive: true });
  return status === 0;
}

describe.skipIf(!canTest())('an original comes back with its attributes', () => {
  const empty = config('empty');
  const ours = (text, fields) => config(text, { files: [file('/etc/tool', text, fields)] });

  async function rigWithOriginal(make = (root) => put(root, 'etc/tool', 'original', 0o640)) {
    const rig = await createRig({ root: scratch(tmpdir()) });
    make(rig.root);
    give(join(rig.root, 'etc/tool'));
    return { rig, attributes: () => attributesOf(join(rig.root, 'etc/tool')) };
  }

  it.for([
    ['two versions of a file', [ours('one'), ours('two')]],
    ['a file with its very bytes', [ours('one'), ours('original', { mode: 0o640 })]],
    ['a link', [config('link', { links: [{ path: '/etc/tool', target: 'x' }] })]],
    ['a directory', [config('directory', { directories: [{ path: '/etc/tool' }] })]],
  ])('after %s, which has none of them', async ([, configs]) => {
    const { rig, attributes } = await rigWithOriginal();
    for (const each of configs) await rig.converge(each);
    if (configs.length > 1) expect(attributes()).toEqual({});
    await rig.converge(empty);
    expect([read(rig.root, 'etc/tool'), attributes()]).toEqual(['original', ATTRIBUTES]);
  });

  it('when it was a directory', async () => {
    const { rig, attributes } = await rigWithOriginal((root) => fs.mkdirSync(join(root, 'etc/tool'), 0o640));
    for (const each of [ours('one'), empty]) await rig.converge(each);
    expect(attributes()).toEqual(ATTRIBUTES);
  });

  it('after an update that fails, in either direction', async () => {
    const { rig, attributes } = await rigWithOriginal();
    for (const target of [ours('one'), empty]) {
      rig.wrap = answering(/^systemctl reboot/, { exitCode: 1 });
      await expect(rig.step(target)).rejects.toMatchObject({ reason: 'RebootFailed' });
      if (target !== empty) expect(attributes()).toEqual(ATTRIBUTES);
      rig.wrap = (host) => host;
      await rig.converge(target);
    }
    expect(attributes()).toEqual(ATTRIBUTES);
  });

  it("after the guard's script", async () => {
    const { rig, attributes } = await rigWithOriginal();
    await rig.converge(ours('one'), { guard: { attempt: '1', timeoutSeconds: 3600 } });
    await rig.machine.connect().host.run(['systemctl', 'start', 'mcfg-guard.service']);
    await vi.waitFor(() => expect(rig.reboots.at(-1)).toBe('guard'), { timeout: 60_000 });
    expect(attributes()).toEqual(ATTRIBUTES);
  });

  it('after a kill at each copy of them, and at each rename', async () => {
    const run = async (planned) => {
      const { rig, attributes } = await rigWithOriginal();
      const faults = Object.assign(new Faults(), { planned });
      rig.wrap = faults.wrap;
      const configuration = { nodeDisruptionPolicy: { files: [{ path: '/etc', actions: [{ type: 'None' }] }] } };
      for (const each of [ours('one'), empty])
        await rig.converge(each, { configuration }).catch(() => rig.converge(each, { configuration }));
      expect(attributes(), faults.struck.join()).toEqual(ATTRIBUTES);
      return faults.points;
    };
    for (const [at, point] of (await run([])).entries()) {
      if (/^(copy|rename \/etc|remove \/etc)/.test(point)) await run([{ at, kind: 'kill' }]);
    }
  });
});
