/** A node with a real systemd and kubelet, on which the shipped DaemonSet runs: a kind container or a virtual machine. */
import { posix } from 'node:path';
import { quoted } from '../../daemon/os/command.js';
import { findCondition } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { isDone } from '../../shared/api/node-state.js';
import { Nodes } from '../../shared/api/resources.js';
import { messageOf, UserError } from '../../shared/errors.js';
import { sleep } from '../../shared/runtime/backoff.js';
import { declaredBy, splitArguments } from './checker/declared.js';
import { type Found, type NodeDisk, pathsToCompare } from './checker/disk.js';
import { isEvictable, keyOf } from './cluster/pod.js';
import { ClusterNode, type CommandResult } from './driver.js';
import { versionOf } from './harness/observer.js';
import { persist, type World } from './harness/world.js';
import type { RebootEvent } from './history.js';
import type { HandEdit } from './node-files.js';
import type { PlannedMachine } from './setup/blueprint.js';

export interface RealMachine {
  /** Runs a POSIX shell script as root, with `set -e`. Scripts may be long, so it should get this one on standard input. */
  run(script: string): Promise<CommandResult>;
  /** Resolves once it is off. It must work on a machine that hangs. */
  cutPower(): Promise<void>;
  /** Resolves once it has been switched on, which is before it has booted. */
  powerOn(): Promise<void>;
  /** `down`: it has begun a reboot of its own, or crashed. `up`: it has booted, and `run` works. */
  onPower(listener: (change: 'down' | 'up') => void): void;
  stop(): Promise<void>;
  /** Whether its sshd lets the user in with the key that scenarios roll out. */
  canLogIn?(user: string): Promise<boolean>;
}

function writeCommand(path: string, contents: Buffer | string): string {
  return `mkdir -p ${quoted(posix.dirname(path))}; echo ${Buffer.from(contents).toString('base64')} | base64 -d >${quoted(path)}`;
}

/** Leaves a disk as upstream's daemon would have, on a config that has no OS settings or keys. */
function installScript(config: MachineConfig): string {
  const { entries, enabled } = declaredBy(config);
  const writes = [...entries].map(([path, entry]) => {
    if (entry.kind === 'link')
      return `mkdir -p ${quoted(posix.dirname(path))}; ln ${entry.hard ? '-f' : '-sfn'} -- ${quoted(entry.target)} ${quoted(path)}`;
    const make = entry.kind === 'file' ? writeCommand(path, entry.contents) : `mkdir -p ${quoted(path)}`;
    return `${make}; chmod ${entry.mode.toString(8)} ${quoted(path)}`;
  });
  const units = [...enabled].map(([unit, on]) => `systemctl ${on ? 'enable' : 'disable'} -- ${quoted(unit)}`);
  return [
    ...writes,
    ...units,
    writeCommand('/etc/machine-config-daemon/currentconfig', JSON.stringify(config)),
    'sync',
  ].join('\n');
}

/** Prints one line for a path: nothing, or its kind, mode, inode, and its contents or target in base64. */
const LOOK = `look() {
  if [ -L "$1" ]; then echo link 0 0 "$(printf %s "$(readlink "$1")" | base64 -w0)"
  elif [ -d "$1" ]; then stat -c 'directory %a %i' "$1"
  elif [ -f "$1" ]; then echo file "$(stat -c '%a %i' "$1")" "$(base64 -w0 "$1")"
  else echo none; fi
}`;

function parseLook(line = 'none'): Found | undefined {
  const [kind, mode = '0', inode, data = ''] = line.split(' ');
  if (kind !== 'file' && kind !== 'link' && kind !== 'directory') return undefined;
  return { kind, mode: Number.parseInt(mode, 8), inode: Number(inode), data: Buffer.from(data, 'base64') };
}

export class RealNode extends ClusterNode {
  private readonly machine: RealMachine;
  private readonly bootMs: number;
  private wentDownAt = 0;
  /** The daemon has said that it is about to reboot, and no reboot has come since. */
  private announced = false;

  private constructor(world: World, name: string, machine: RealMachine, bootMs: number) {
    super(world, name);
    this.machine = machine;
    this.bootMs = bootMs;
    machine.onPower((change) => (change === 'down' ? this.wentDown(this.whoRebooted()) : this.cameUp()));
    world.observer.machines.onChange((now, before) => {
      const [is, was] = [now?.status?.phase, before?.status?.phase];
      if (now?.metadata.name === name && is === 'Rebooting' && was !== is) this.announced = true;
    });
  }

  /** `machine` has booted, and its kubelet registers a Node of the planned name. `bootMs` is the most that a boot takes. */
  static async join(
    world: World,
    { node, config }: PlannedMachine,
    machine: RealMachine,
    bootMs: number,
  ): Promise<RealNode> {
    const { name, labels, annotations } = node.metadata;
    const real = new RealNode(world, name, machine, bootMs);
    if (config) await real.output(installScript(config));
    await world.observer.nodes.until(() => world.observer.nodes.get(name));
    // Kubelets register in any order. A rollout goes zone by zone, so this makes it go by name.
    const metadata = { labels: { 'topology.kubernetes.io/zone': name, ...labels }, annotations };
    const patch = { metadata, spec: { unschedulable: node.spec?.unschedulable } };
    world.observer.nodes.observe(await persist(world, () => world.admin.patch(Nodes, name, patch)));
    return real;
  }

  get online(): boolean {
    return !this.poweredOff && findCondition(this.world.observer.nodes.get(this.name), 'Ready')?.status !== 'Unknown';
  }

  get changing(): boolean {
    return this.poweredOff && Date.now() < this.wentDownAt + this.bootMs;
  }

  readonly waiting = false;

  /** An expectation on real nodes is tried until it holds, so none needs to know. */
  hasUnnoticedEdit(): boolean {
    return false;
  }

  async disk(configs: MachineConfig[]): Promise<NodeDisk> {
    const paths = pathsToCompare(configs);
    const script = [LOOK, 'cat /proc/cmdline', ...paths.map((path) => `look ${quoted(path)}`)];
    const [commandLine = '', ...lines] = (await this.output(script.join('\n'))).split('\n');
    const found = new Map(paths.map((path, index) => [path, parseLook(lines[index])]));
    return { look: (path) => found.get(path), bootedKernelArguments: splitArguments(commandLine), bootedImage: '' };
  }

  async read(path: string): Promise<string | undefined> {
    const { stdout, exitCode } = await this.run(`base64 -w0 ${quoted(path)}`);
    return exitCode === 0 ? Buffer.from(stdout, 'base64').toString() : undefined;
  }

  async edit(path: string, { contents, mode, remove }: HandEdit): Promise<void> {
    const commands = [
      remove && `rm ${quoted(path)}`,
      contents !== undefined && writeCommand(path, contents),
      mode !== undefined && `chmod ${mode.toString(8)} ${quoted(path)}`,
    ];
    await this.output(commands.filter(Boolean).join('\n'));
    this.fault(`${path} edited by hand`);
  }

  async cutPower({ downMs = 0 }: { downMs?: number } = {}): Promise<void> {
    this.fault('power cut');
    this.wentDown('power-cut');
    await this.machine.cutPower();
    await sleep(downMs, this.world.signal);
    if (!this.world.signal.aborted) await this.machine.powerOn();
  }

  override run(script: string): Promise<CommandResult> {
    return this.machine.run(script).catch((error) => ({ stdout: '', stderr: messageOf(error), exitCode: 255 }));
  }

  override canLogIn(user: string): Promise<boolean> {
    if (!this.machine.canLogIn) throw new UserError(`${this.name} has no sshd`);
    return this.machine.canLogIn(user);
  }

  /** Its daemon is the DaemonSet's to start. */
  async start(): Promise<void> {}

  stop(): Promise<void> {
    return this.machine.stop();
  }

  private async output(script: string): Promise<string> {
    const { stdout, stderr, exitCode } = await this.run(script);
    if (exitCode !== 0) throw new UserError(`a command on ${this.name} failed: ${stderr || stdout}`);
    return stdout;
  }

  /** In mid-update, a reboot that the daemon did not announce is the host's own way back: the guard, or a failed trial boot. */
  private whoRebooted(): RebootEvent['by'] {
    const node = this.world.observer.nodes.get(this.name);
    return this.announced || !node || isDone(node) ? 'daemon' : 'guard';
  }

  private wentDown(by: RebootEvent['by']): void {
    const { history, observer } = this.world;
    const pods = observer.pods.list().filter((pod) => pod.spec?.nodeName === this.name && isEvictable(pod));
    if (by !== 'power-cut') this.reboots++;
    this.poweredOff = true;
    this.announced = false;
    this.wentDownAt = Date.now();
    const cordoned = observer.nodes.get(this.name)?.spec?.unschedulable === true;
    history.record({
      type: 'reboot',
      node: this.name,
      by,
      cordoned,
      pods: pods.map((pod) => ({ name: keyOf(pod), placedAt: versionOf(pod) })),
    });
  }

  private cameUp(): void {
    this.poweredOff = false;
    this.world.history.record({ type: 'boot', node: this.name });
  }
}
