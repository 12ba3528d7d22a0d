/** Healthy means that the node can run pods, and the way back works. */
import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:http2';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createNodeHost } from '../../host/node-host.js';
import { config, file, restartPolicy, service } from '../../testing/configs.js';
import { overriding } from '../../testing/power-loss.js';
import { createRig } from '../../testing/rig.js';
import { exists, link, put, STATE_DIRECTORY, scratch } from '../../testing/roots.js';
import { runtimeProblems } from './runtime.js';

const healthOf = async (rig) =>
  (await (await rig.start()).health()).map(({ message, definite }) => (definite ? `${message}!` : message));

/** For `wrap`: systemd shows these properties of these units, over the model's. */
const showing = (units) => (host) => ({
  ...host,
  run: async (argv, ...rest) => {
    const result = await host.run(argv, ...rest);
    if (argv[1] !== 'show') return result;
    const edit = (block, index) =>
      block.replace(/^(\w+)=.*/gm, (line, key) =>
        units[argv[4 + index]]?.[key] ? `${key}=${units[argv[4 + index]][key]}` : line,
      );
    return { ...result, stdout: result.stdout.split('\n\n').map(edit).join('\n\n') };
  },
});
const FAILED = { ActiveState: 'failed' };
const now = () => String(process.hrtime.bigint() / 1000n);

it.for([
  ['/var/lib/kubelet', 4096, ['the filesystem of /var/lib/kubelet is full']],
  ['/var/lib/containerd', 0, ['the filesystem of /var/lib/containerd is full']],
  ['/var/lib/kubelet', 2 ** 21, []],
  ['/var/cache', 0, []],
])('judges a node on which %s has %i bytes free', async ([full, freeBytes, problems]) => {
  const volume = (path) => ({ device: 1, freeBytes: path === full ? freeBytes : 2 ** 30 });
  const rig = await createRig();
  rig.wrap = (host) => ({ ...host, files: overriding(host.files, { volume }) });
  put(rig.root, `${full}/file`, '');
  expect(await healthOf(rig)).toEqual(problems);
});

describe('a unit of the config', () => {
  const withScript = (text) =>
    config(text, {
      files: [file('/usr/local/bin/a', text)],
      units: [{ name: 'a.service', contents: service(), enabled: true }],
    });

  it.for([
    [{}, []],
    [{ ActiveState: 'activating' }, ['the changed unit a.service is still starting']],
    [{ ActiveState: 'inactive', Job: '12' }, ['the changed unit a.service is still starting']],
    [{ ActiveState: 'inactive' }, []],
    [
      { ActiveState: 'activating', SubState: 'auto-restart', NRestarts: '50' },
      ['the changed unit a.service is auto-restart'],
    ],
    [{ NRestarts: '3', ActiveEnterTimestampMonotonic: 'now' }, ['the changed unit a.service is auto-restart']],
    [{ NRestarts: '3', ActiveEnterTimestampMonotonic: '1' }, []],
    [FAILED, ['the changed unit a.service is failed!']],
  ])('that shows %j', async ([properties, expected]) => {
    const rig = await createRig();
    await rig.converge(withScript('one'));
    const isNow = properties.ActiveEnterTimestampMonotonic === 'now';
    rig.wrap = showing({ 'a.service': { ...properties, ...(isNow && { ActiveEnterTimestampMonotonic: now() }) } });
    expect(await healthOf(rig)).toEqual(expected);
  });

  it.for([
    ['counts if the update broke it through another file', false, true, 1],
    ['does not count if it had failed on a config that was found healthy', true, true, 0],
    ['still counts after an unrelated change, if the node was never found healthy', true, false, 1],
  ])('%s', async ([, failsFirst, isConfirmed, count]) => {
    const rig = await createRig();
    await rig.converge(withScript('one'), isConfirmed ? {} : { guard: { attempt: '1', timeoutSeconds: 3600 } });
    if (failsFirst) rig.wrap = showing({ 'a.service': FAILED });
    await rig.converge(withScript('two'));
    rig.wrap = showing({ 'a.service': FAILED });
    expect(await healthOf(rig)).toHaveLength(count);
  });
});

it('a unit that a restart hits counts, and the way back starts it again', async () => {
  const rig = await createRig();
  const options = { configuration: restartPolicy('/etc/a', 'chronyd.service') };
  const dependant = { 'chronyd.service': { RequiredBy: 'multi-user.target b.service' } };
  rig.wrap = showing(dependant);
  await rig.step(config('a', { files: [file('/etc/a', '1')] }), options);
  rig.wrap = showing({ ...dependant, 'b.service': FAILED });
  expect(await healthOf(rig)).toEqual(['the unit b.service is failed!']);
  await rig.step(config('back'), options);
  expect(rig.commands.slice(-3)).toEqual(
    expect.arrayContaining(['systemctl reset-failed -- b.service', 'systemctl start --no-block -- b.service']),
  );
});

it.for([
  [{}, 'the kubelet kubelet.service is auto-restart!'],
  [{ 'crio.service': { ActiveState: 'activating' } }, 'the kubelet kubelet.service is auto-restart'],
])('a kubelet in a crash loop is a definite failure, unless it may be waiting for %j', async ([others, expected]) => {
  const rig = await createRig({
    wrap: showing({ 'kubelet.service': { SubState: 'auto-restart', NRestarts: '5' }, ...others }),
  });
  expect((await healthOf(rig)).at(-1)).toBe(expected);
});

describe('the runtime', () => {
  it('fails at once if it is active and has no CRI', async () => {
    const rig = await createRig({ os: 'debian' });
    const target = config('a', {
      files: [file('/etc/containerd/config.toml', 'config_path = "/x"\n# registry.mirrors\n')],
    });
    await rig.converge(target, { configuration: restartPolicy('/etc/containerd', 'containerd.service') });
    expect(await healthOf(rig)).toEqual([expect.stringMatching(/containerd.sock runs without CRI.*!$/)]);
  });

  const field = (number, value) =>
    Buffer.concat([Buffer.of(number * 8 + 2, (value.length % 128) + 128, value.length >> 7), Buffer.from(value)]);
  const condition = (type, isTrue) =>
    field(
      1,
      Buffer.concat([field(1, type), isTrue ? Buffer.of(16, 1) : field(3, 'NoPlugin'), field(4, 'secret '.repeat(30))]),
    );
  const answer = (isReady) => (stream) => {
    const message = field(1, Buffer.concat([condition('RuntimeReady', true), condition('NetworkReady', isReady)]));
    stream.respond({ ':status': 200 }, { waitForTrailers: true });
    stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': '0' }));
    stream.end(Buffer.concat([Buffer.of(0, 0, 0, message.length >> 8, message.length), message]));
  };
  const unimplemented = (stream) => stream.respond({ ':status': 200, 'grpc-status': '12' }, { endStream: true });

  it.for([
    ['is ready', { 'crio/crio': answer(true) }, []],
    [
      'has no network',
      { 'crio/crio': answer(false) },
      [{ message: 'the container runtime at /run/crio/crio.sock is not NetworkReady (NoPlugin)', definite: false }],
    ],
    ['has no CRI', { 'containerd/containerd': unimplemented }, [{ definite: true }]],
    ['hangs up', { 'crio/crio': (stream) => stream.session.destroy() }, [{ definite: false }]],
    ['is Docker', { 'containerd/containerd': unimplemented, 'cri-dockerd': answer(true) }, []],
  ])('is asked on a real socket, and %s', async ([, servers, expected]) => {
    const root = scratch();
    for (const name of ['crio', 'containerd']) fs.mkdirSync(join(root, 'run', name), { recursive: true });
    for (const [name, respond] of Object.entries(servers)) {
      const server = createServer().on('stream', (stream) => respond(stream.on('error', () => {}).resume()));
      onTestFinished(() => void server.close());
      await once(server.listen(join(root, `run/${name}.sock`)), 'listening');
    }
    expect(await runtimeProblems(createNodeHost(root))).toMatchObject(expected);
  });
});

it("an undo restarts a service that has reached systemd's start limit", async () => {
  const unit = (command) =>
    config(command.slice(5), {
      units: [
        {
          name: 'a.service',
          enabled: true,
          contents: `${service().replace('/bin/true', command)}[Service]\nRestart=always\n`,
        },
      ],
    });
  const rig = await createRig({ config: unit('/bin/true') });
  const actions = [{ type: 'Restart', restart: { serviceName: 'a.service' } }];
  const configuration = { nodeDisruptionPolicy: { units: [{ name: 'a.service', actions }] } };
  await expect(rig.step(unit('/bin/false'), { configuration })).rejects.toThrow('the update was undone');
  const { stdout } = await rig.machine
    .connect()
    .host.run(['systemctl', 'show', '--property=ActiveState', '--', 'a.service']);
  expect(stdout).toBe('ActiveState=active\n');
});

it('the guard asks until the node reboots', async () => {
  const rig = await createRig();
  await rig.converge(config('a', { files: [file('/etc/a', '1')] }), { guard: { attempt: '1', timeoutSeconds: 3600 } });
  put(rig.root, 'run/systemd/inhibit/1', '');
  const fired = rig.fireGuard();
  await expect.poll(() => exists(rig.root, `${STATE_DIRECTORY}/guard/fired`), { timeout: 30_000 }).toBe(true);
  await sleep(300);
  expect(rig.reboots).toEqual(['daemon']);
  fs.rmSync(join(rig.root, 'run/systemd/inhibit/1'));
  await fired;
  expect(rig.reboots).toEqual(['daemon', 'guard']);
});

it('a plain reboot goes through the journal, and the node says when its OS wants one', async () => {
  const current = config('a', { files: [file('/etc/a', '1')] });
  const rig = await createRig({ config: current });
  link(rig.root, 'run/reboot-required', 'x');
  expect((await (await rig.start()).inspect()).rebootRequired).toBe(true);
  await rig.converge(current, { reboot: 'the OS asks for it' });
  expect([rig.reboots, await (await rig.start()).inspect()]).toMatchObject([
    ['daemon'],
    { rebootRequired: false, lastReboot: { cause: 'the OS asks for it' } },
  ]);
});
