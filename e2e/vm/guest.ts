/** One virtual machine under qemu, reached over ssh on loopback. It has no route out. */
import { existsSync, readFileSync, statSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { UserError } from '../../shared/errors.js';
import { sleep } from '../../shared/runtime/backoff.js';
import { type OwnedProcess, startProcess } from '../simulator/control-plane/processes.js';
import type { CommandResult } from '../simulator/driver.js';

/** The first address of the cluster's service range. Like the guest's others, it exists only inside qemu. */
export const API_ADDRESS = '198.51.100.1';
const CONSOLE_POLL_MS = 250;
const READY_LINE = 'lab-ready';

export type Accelerator = 'kvm' | 'emulation';

const CPUS: Record<Accelerator, string[]> = {
  kvm: ['-accel', 'kvm', '-cpu', 'host'],
  // A large cache keeps qemu from translating the same code again and again.
  emulation: ['-accel', 'tcg,tb-size=1024', '-cpu', 'qemu64,-svm'],
};

export interface GuestOptions {
  /** Receives the disk, the console's text and qemu's log. */
  directory: string;
  image: string;
  /** The private key that root accepts. */
  key: string;
  /** The API server's port on loopback. */
  apiPort: number;
  accelerator: Accelerator;
}

/** `up`: it has booted as far as sshd. `down`: it restarted by itself, on request or after a panic. */
export type PowerEvent = 'up' | 'down';

async function freePort(): Promise<number> {
  const server = createServer();
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export class Guest {
  private readonly options: GuestOptions;
  private readonly sshPort: number;
  private readonly listeners = new Set<(event: PowerEvent) => void>();
  private qemu: OwnedProcess | undefined;
  private ssh: OwnedProcess | undefined;
  private booting: Promise<void> = Promise.resolve();

  private constructor(options: GuestOptions, sshPort: number) {
    this.options = options;
    this.sshPort = sshPort;
  }

  /** A machine that is switched off, with a fresh copy-on-write disk over the image. */
  static async create(options: GuestOptions): Promise<Guest> {
    await mkdir(options.directory, { recursive: true });
    await writeFile(join(options.directory, 'console'), '');
    await execa('qemu-img', [
      'create',
      '-q',
      '-f',
      'qcow2',
      '-F',
      'raw',
      '-b',
      options.image,
      join(options.directory, 'disk'),
    ]);
    return new Guest(options, await freePort());
  }

  onPower(listener: (event: PowerEvent) => void): void {
    this.listeners.add(listener);
  }

  /** Resolves once it is up, or its power has been cut. It may never resolve: a boot can hang. */
  powerOn(): Promise<void> {
    if (!this.qemu) this.booting = this.boot();
    return this.booting;
  }

  /** What the guest has synced is kept, and what is still in its page cache is lost. */
  async cutPower(): Promise<void> {
    const { qemu } = this;
    if (!qemu) return;
    this.qemu = undefined;
    await Promise.all([qemu.kill(), this.ssh?.kill()]);
  }

  /** Runs a shell script as root. The exit code is 255 if the machine cannot be reached. */
  run(script: string, input: string | Buffer = ''): Promise<CommandResult> {
    // With no open connection it fails at once: one that is begun during a boot slows that boot.
    return this.overSsh(['-S', this.path('ssh'), '-oProxyCommand=false', 'root@127.0.0.1', script], input);
  }

  /** Whether a new ssh connection with that private key is let in. */
  async canLogIn(user: string, key: string): Promise<boolean> {
    const { exitCode, stderr } = await this.overSsh(['-i', key, '-l', user, '127.0.0.1', 'true'], '');
    if (exitCode !== 0 && !stderr?.includes('Permission denied')) throw new UserError(`ssh failed: ${stderr}`);
    return exitCode === 0;
  }

  private path(name: string): string {
    return join(this.options.directory, name);
  }

  private emit(event: PowerEvent): void {
    for (const listener of this.listeners) listener(event);
  }

  private sshFlags(): string[] {
    const settings = {
      BatchMode: 'yes',
      IdentitiesOnly: 'yes',
      LogLevel: 'ERROR',
      StrictHostKeyChecking: 'no',
      UserKnownHostsFile: '/dev/null',
      KexAlgorithms: 'curve25519-sha256',
      ConnectTimeout: 120,
    };
    return [
      '-F',
      'none',
      '-p',
      `${this.sshPort}`,
      ...Object.entries(settings).map(([name, value]) => `-o${name}=${value}`),
    ];
  }

  private async overSsh(words: string[], input: string | Buffer): Promise<CommandResult> {
    const {
      stdout,
      stderr,
      exitCode = 255,
    } = await execa('ssh', [...this.sshFlags(), ...words], { input, reject: false });
    return { stdout, stderr, exitCode };
  }

  /** A reboot is a new qemu: one that keeps its translated code through a reset takes twice as long to boot. */
  private qemuFlags(): string[] {
    const { accelerator, apiPort } = this.options;
    const file = (name: string): string => this.path(name).replaceAll(',', ',,');
    const network = (id: string, range: string, forward: string): string[] => [
      ...['-netdev', `user,id=${id},restrict=on,ipv6=off,net=${range},${forward}`],
      ...['-device', `virtio-net-pci,netdev=${id},romfile=`],
    ];
    return [
      ...CPUS[accelerator],
      ...['-machine', 'q35,smm=off,sata=off,smbus=off', '-m', '1536', '-no-reboot', '-nodefaults', '-display', 'none'],
      ...['-chardev', `file,id=console,path=${file('console')},append=on`, '-serial', 'chardev:console'],
      ...['-drive', `file=${file('disk')},format=qcow2,if=virtio`, '-device', 'virtio-rng-pci'],
      ...network('lab', '192.0.2.0/24', `hostfwd=tcp:127.0.0.1:${this.sshPort}-192.0.2.15:22`),
      ...network('cluster', '198.51.100.0/24', `guestfwd=tcp:${API_ADDRESS}:443-cmd:socat - TCP:127.0.0.1:${apiPort}`),
    ];
  }

  private async boot(): Promise<void> {
    const start = (program: string, flags: string[]): OwnedProcess =>
      startProcess(program, flags, { logFile: this.path('log'), env: { PATH: process.env.PATH } });
    const printedBefore = statSync(this.path('console')).size;
    const qemu = start('qemu-system-x86_64', this.qemuFlags());
    this.qemu = qemu;
    let failure: string | undefined;
    const ended = qemu.ended.then(async (why) => {
      if (this.qemu !== qemu) return;
      await this.ssh?.kill();
      this.qemu = undefined;
      failure = why;
      if (why) return;
      this.emit('down');
      void this.powerOn().catch(() => undefined);
    });

    while (this.qemu === qemu && !readFileSync(this.path('console')).includes(READY_LINE, printedBefore)) {
      await Promise.race([sleep(CONSOLE_POLL_MS), ended]);
    }
    if (failure) throw new UserError(failure);
    if (this.qemu !== qemu) return this.qemu && this.booting;
    // One connection serves every command, since a key exchange takes seconds under emulation.
    await rm(this.path('ssh'), { force: true });
    this.ssh = start('ssh', [
      ...this.sshFlags(),
      '-MN',
      '-S',
      this.path('ssh'),
      '-i',
      this.options.key,
      'root@127.0.0.1',
    ]);
    while (this.qemu === qemu && !existsSync(this.path('ssh'))) await sleep(CONSOLE_POLL_MS);
    if (this.qemu === qemu) this.emit('up');
  }
}
