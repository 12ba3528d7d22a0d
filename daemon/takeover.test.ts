import { describe, expect, it } from 'vitest';
import { config, file, service } from './testing/configs.js';
import { createRig } from './testing/rig.js';
import { applyTo, diskOf, exists, findingsOn, link, osRoot, put, read, withNode } from './testing/roots.js';

const UPSTREAM = 'etc/machine-config-daemon';
const WANTS = 'etc/systemd/system/multi-user.target.wants';
const empty = config('empty');

function leftByUpstream(current, files = {}) {
  const root = osRoot();
  put(root, `${UPSTREAM}/currentconfig`, JSON.stringify(current));
  for (const [path, text] of Object.entries(files)) put(root, path, text);
  return root;
}

describe('a node that upstream managed', () => {
  it('goes from spec 2 to the same disk in spec 3 with no change', async () => {
    const contents = { files: [file('/etc/a', 'a')], keys: ['ssh-rsa A'], kernelArguments: ['a'] };
    const units = [
      { name: 'a.service', contents: service(), enabled: true, dropins: [{ name: '1.conf', contents: '' }] },
    ];
    const rig = await createRig({ config: config('old', { version: '2.2.0', ...contents, units }) });
    const before = diskOf(rig.root);
    expect(await rig.step(config('new', { ...contents, units }))).toBe('complete');
    expect(diskOf(rig.root)).toEqual(before);
    expect(rig.commands.filter((command) => !command.startsWith('systemctl show'))).toEqual([]);
  });

  it("gets back upstream's originals, or the OS's own, and loses what had none", async () => {
    const names = ['saved', 'marked', 'shipped', 'unrecorded'];
    const root = leftByUpstream(config('old', { files: names.map((name) => file(`/etc/${name}`, 'ours')) }), {
      ...Object.fromEntries(names.map((name) => [`etc/${name}`, 'ours'])),
      [`${UPSTREAM}/orig/etc/saved.mcdorig`]: 'saved',
      [`${UPSTREAM}/noorig/etc/marked.mcdnoorig`]: '',
      'usr/etc/shipped': 'shipped',
    });
    await applyTo(root, empty);
    const left = names.map((name) => exists(root, `etc/${name}`) && read(root, `etc/${name}`));
    expect(left).toEqual(['saved', false, 'shipped', false]);
    expect(exists(root, `${UPSTREAM}/orig/etc/saved.mcdorig`)).toBe(false);
  });

  it('can be handed back: its files are as upstream would have written them', async () => {
    const root = leftByUpstream(empty, { 'etc/own': 'own' });
    const target = config('new', { files: [file('/etc/own', 'ours'), file('/etc/added', 'ours')] });
    await applyTo(root, target);
    expect(JSON.parse(read(root, `${UPSTREAM}/currentconfig`))).toEqual(target);
    expect(read(root, `${UPSTREAM}/orig/etc/own.mcdorig`)).toBe('own');
    expect(read(root, `${UPSTREAM}/noorig/etc/added.mcdnoorig`)).toBe('');
  });

  it('keeps the certificate that another agent rotates, and shows no drift for it', async () => {
    const withCa = (name, more) => config(name, { files: [file('/etc/kubernetes/kubelet-ca.crt', 'stale'), ...more] });
    const root = leftByUpstream(withCa('old', []), { 'etc/kubernetes/kubelet-ca.crt': 'rotated' });
    expect(await findingsOn(root, withCa('old', []))).toEqual([]);
    await applyTo(root, withCa('new', [file('/etc/x', 'x')]));
    await applyTo(root, empty);
    expect(read(root, 'etc/kubernetes/kubelet-ca.crt')).toBe('rotated');
  });

  it("has a revoked key taken out of the older file, and an admin's own left in", async () => {
    const older = 'home/core/.ssh/authorized_keys';
    const old = config('old', { keys: ['ssh-rsa REVOKED'] });
    const root = leftByUpstream(old, { [older]: '# note\nssh-rsa REVOKED\nssh-rsa OWN\n' });
    await withNode(root, (node) => node.adopt(old));
    expect(await findingsOn(root, old)).toEqual([]);
    await applyTo(root, config('new', { keys: ['ssh-rsa NEW'] }));
    expect(read(root, older)).toBe('# note\nssh-rsa OWN\nssh-rsa NEW\n');
    expect(read(root, `${older}.d/ignition`)).toBe('ssh-rsa NEW\n');
  });

  it('shows no drift for the keys that upstream never minded', async () => {
    const old = config('old', { keys: ['ssh-rsa A'] });
    old.spec.config.passwd.users.push({ name: 'alice', sshAuthorizedKeys: ['ssh-rsa B'] });
    const root = leftByUpstream(old, { 'etc/passwd': 'root:x:0:0::/root:\nalice:x:9:9::/home/alice:\n' });
    expect(await findingsOn(root, old)).toEqual([]);
  });

  it("loses the links of a unit that goes, but not those of the OS's own", async () => {
    const units = [
      { name: 'ours.service', contents: service(), enabled: true },
      { name: 'kubelet.service', enabled: true },
    ];
    const files = { 'etc/systemd/system/ours.service': service(), 'usr/lib/systemd/system/kubelet.service': service() };
    const root = leftByUpstream(config('old', { units }), files);
    for (const path of Object.keys(files)) link(root, `${WANTS}/${path.split('/').at(-1)}`, `/${path}`);
    await applyTo(root, empty);
    expect([exists(root, `${WANTS}/ours.service`), exists(root, `${WANTS}/kubelet.service`)]).toEqual([false, true]);
  });
});

describe('a node that Ignition wrote', () => {
  it('is adopted with no drift, and its preset becomes links', async () => {
    const served = config('served', { units: [{ name: 'a.service', contents: service(), enabled: true }] });
    const root = osRoot();
    put(root, 'etc/systemd/system/a.service', service());
    put(root, 'etc/systemd/system-preset/20-ignition.preset', 'enable a.service\n');
    put(root, 'etc/mcs-machine-config-content.json', JSON.stringify(served));
    put(root, `${UPSTREAM}/node-annotations.json`, '{"a":"b"}');
    expect(await findingsOn(root, served)).toEqual([]);
    await withNode(root, async (node) => {
      const { current, bootstrapAnnotations } = await node.inspect();
      expect([current, bootstrapAnnotations]).toEqual([served, { a: 'b' }]);
      await node.adopt(current);
      expect((await node.inspect()).bootstrapAnnotations).toBeUndefined();
    });
    expect([exists(root, `${WANTS}/a.service`), await findingsOn(root, served)]).toEqual([true, []]);
  });
});

describe("the daemon's own files", () => {
  it.for([
    ['var/lib/machine-config-daemon/state.json', '{"version":2}', 'has format 2'],
    ['var/lib/machine-config-daemon/journal', '{"version":2}\n', 'has format 2'],
    ['var/lib/machine-config-daemon/journal', '{"SECRET', 'is damaged'],
    [`${UPSTREAM}/currentconfig`, '{"SECRET', 'is damaged'],
  ])('are refused clearly when %s holds %j', async ([path, text, words]) => {
    const root = osRoot();
    put(root, path, text);
    const error = await withNode(root, (node) => node.inspect()).catch((thrown) => thrown);
    expect(error).toMatchObject({ reason: 'StateUnreadable', message: expect.stringContaining(`/${path} ${words}`) });
    expect(error.message).not.toContain('SECRET');
  });
});
