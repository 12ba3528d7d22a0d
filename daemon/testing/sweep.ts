/** Runs one rich update over and over, with a fault at each point, and judges what the node is left with. */
import fs from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { RootFiles } from '../host/root-files.js';
import { saveEtc } from '../model/etc.js';
import { place } from '../model/install.js';
import { config, file, service } from './configs.js';
import { bindMounted, Faults } from './faults.js';
import { overriding, PowerLoss } from './power-loss.js';
import { createRig } from './rig.js';
import { put, read, STATE_DIRECTORY, scratch, snapshot } from './roots.js';

const installed = config('installed', { kernelArguments: ['old'] });

const before = config('before', {
  files: [
    file('/etc/changed', 'one'),
    file('/etc/edited', 'declared'),
    file('/etc/hosts', 'first hosts'),
    file('/etc/packaged', 'ours'),
    file('/etc/swap/inside', 'x'),
  ],
  units: [{ name: 'old.service', contents: service(), enabled: true }],
  keys: ['ssh-ed25519 ONE'],
  kernelArguments: ['old'],
});

const after = config('after', {
  files: [
    file('/etc/changed', 'two', { mode: 0o640, group: { name: 'core' } }),
    file('/etc/edited', 'declared'),
    file('/etc/hosts', 'the second hosts'),
    file('/etc/swap', 'now a file'),
  ],
  directories: [{ path: '/srv', mode: 0o750 }],
  links: [{ path: '/srv/hard', target: '/etc/changed', hard: true }],
  units: [
    { name: 'crio.service', enabled: true, dropins: [{ name: '10.conf', contents: '[Service]\nNice=1\n' }] },
    { name: 'chronyd.service', mask: true },
  ],
  keys: ['ssh-ed25519 TWO'],
  hash: '$6$new',
  kernelArguments: ['new', 'new'],
  osImageURL: 'registry.example/os:2',
  extensions: ['usbguard'],
  baseOSExtensionsContainerImage: 'registry.example/extensions:2',
});

const quiet = {
  nodeDisruptionPolicy: {
    files: [{ path: '/etc', actions: [{ type: 'None' }] }],
    units: [{ name: 'old.service', actions: [{ type: 'None' }] }],
  },
};
const guard = { attempt: '1', timeoutSeconds: 3600 };

/** All of the node, and all that the daemon would need to take the config off again. */
function stateOf({ root, machine }) {
  const files = snapshot(
    root,
    (path) => /^\/(proc|run|var\/cache)$/.test(path) || path === `/${STATE_DIRECTORY}/edited`,
  );
  const { ledger } = JSON.parse(read(root, `${STATE_DIRECTORY}/state.json`));
  const { [`/${STATE_DIRECTORY}/state.json`]: _state, ...rest } = files;
  const keepsEdit = JSON.stringify(snapshot(root, (path) => !/^\/(etc(\/edited)?$|var)/.test(path))).includes(
    'by hand',
  );
  return { ...rest, ledger, keepsEdit, booted: [machine.bootedImage(), ...machine.bootedKernelArguments()] };
}

async function update(rig, target) {
  await rig.converge(target, { guard });
  await (await rig.start()).disarmGuard();
}

/** What a daemon that has the old config as its target again does first: back out if it still can, or else carry on. */
async function settle(rig) {
  for (;;) {
    const node = await rig.start();
    const { pending } = await node.inspect();
    if (!pending || (await node.abandon()) || (await node.resume()) === 'complete') return node.disarmGuard();
    await rig.reboot();
  }
}

export class Sweep {
  directory = scratch();
  /** The update that is swept. */
  subject = { installed, before, after, os: 'coreos' };
  /** Applied to the files under the fault injector, so that a test can take something away from the daemon. */
  sabotage = (host) => host;

  async prepare() {
    const untouched = await this.stage();
    this.whole = { before: stateOf(untouched.rig) };
    await update(untouched.rig, this.subject.after);
    this.points = [...untouched.faults.points];
    this.whole.after = stateOf(untouched.rig);
    return this;
  }

  async stage() {
    const [root, stash] = ['root', 'stash'].map((name) => join(this.directory, name));
    for (const path of [root, stash]) {
      fs.rmSync(path, { recursive: true, force: true });
      fs.mkdirSync(path);
    }
    // Copying extended attributes starts a process, and no file here has any. attributes-sweep.test.ts covers them.
    const plain = (host) => ({ ...host, files: overriding(host.files, { copyExtendedAttributes() {} }) });
    const rig = await createRig({ root, config: this.subject.installed, os: this.subject.os, wrap: plain });
    const files = new RootFiles(root);
    // The way to the first config has no faults and no reboot, so it is taken once and its files are copied.
    for (const { path, state } of this.start ?? []) place(files, path, state);
    if (!this.start) {
      put(root, 'etc/packaged', "the OS's own", 0o604);
      put(root, 'etc/hosts', 'localhost');
      fs.mkdirSync(join(root, 'etc/yum.repos.d'));
      await rig.converge(this.subject.before, { configuration: quiet });
      put(root, 'etc/edited', 'by hand');
      this.start = ['/etc', '/home', '/var'].flatMap((directory) => saveEtc(files, directory));
    }

    const [faults, power] = [new Faults(), new PowerLoss(root, stash)];
    rig.wrap = (host) =>
      faults.wrap(this.sabotage(bindMounted('/etc/hosts')({ ...host, files: power.wrap(plain(host).files) })));
    return { rig, faults, power };
  }

  /**
   * `loss` makes each kill a power cut. The node then either carries on, and must end on the new config, or backs out,
   * and must end on either. `unaided`: a failed update must have undone itself, with no second daemon.
   * Returns what is wrong, if anything, and how many operations there were.
   */
  async trial(planned, { loss, backOut = false, unaided = false } = {}) {
    const { rig, faults, power } = await this.stage();
    faults.planned = planned;
    let failure;
    for (let life = 0; life <= planned.length; life++) {
      const struck = faults.struck.length;
      failure = await (life > 0 && backOut ? settle(rig) : update(rig, this.subject.after)).then(
        () => undefined,
        (error) => error,
      );
      if (faults.struck.length === struck) break;
      if (unaided && failure) return this.verdict(rig, faults, 'before');
      if (loss) power.cut(loss);
      if (loss || rig.rebootAsked) await rig.reboot({ clean: !loss });
    }
    return this.verdict(rig, faults, backOut ? undefined : 'after', failure);
  }

  async verdict(rig, faults, expected, failure) {
    // Anything left staged would show after this boot.
    await rig.reboot();
    const problem = failure?.message ?? this.judge(rig, expected);
    await rig.machine.cutPower();
    return { problem: problem && `${faults.struck.join(', then ')}: ${problem}`, operations: faults.points.length };
  }

  judge(rig, expected) {
    const found = stateOf(rig);
    const name = expected ?? found.ledger.config;
    const keys = Object.keys({ ...found, ...this.whole[name] });
    const wrong = keys.filter((key) => !isDeepStrictEqual(found[key], this.whole[name][key]));
    return wrong.length > 0 ? `not whole on ${name}: ${wrong.join(' ')}` : undefined;
  }

  /** The problems of one trial for each point that `plan` gives faults for. */
  async everywhere(plan, { stopAtFirst = false } = {}) {
    const problems = [];
    for (const [at, point] of this.points.entries()) {
      const { faults, ...options } = plan(at, point) ?? {};
      const { problem } = faults ? await this.trial(faults, options) : {};
      if (problem) problems.push(problem);
      if (problem && stopAtFirst) break;
    }
    return problems;
  }
}
