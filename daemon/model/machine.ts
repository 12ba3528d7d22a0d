import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { OsSettings } from '../../shared/disk/model.js';
import type { Write } from '../disk/path-state.js';
import type { CommandResult, Host, Run } from '../host/host.js';
import { RootFiles } from '../host/root-files.js';
import { GUARD_SCRIPT } from '../paths.js';
import { KnownConfig, NO_CONFIG, storedForm } from '../records/config.js';
import { packagesOf, STOCK_KERNEL } from '../resources/boot/os-tool.js';
import { GUARD_TIMER } from '../transaction/guard/units.js';
import { bootc } from './bootc.js';
import { type Command, runModel } from './commands.js';
import { connectTo } from './connection.js';
import type { Machine, MachineOptions } from './contract.js';
import { type Deployment, Deployments, ostree } from './deployments.js';
import { returnToEtc, saveEtc } from './etc.js';
import { commandLineOf, Grub, wordsOf } from './grub.js';
import { runGuardProcess } from './guard-process.js';
import { Images } from './images.js';
import { installConfig, installOs, placeText, SYSTEMS, switchUnits } from './install.js';
import { packageCommands } from './packages.js';
import { rpmOstree } from './rpm-ostree.js';
import { Settings } from './settings.js';
import { rm, wrappers } from './small-commands.js';
import { Systemd } from './systemd.js';
import { userCommands } from './users.js';

const STOCK_IMAGE = 'registry.example/os:stock';
const STOCK_ARGUMENTS = ['root=LABEL=root', 'rw'];

const PACKAGE_UNITS: Record<string, string> = { usbguard: 'usbguard.service', libreswan: 'ipsec.service' };
const TOOLS = {
  'rpm-ostree': ['rpm-ostree', 'ostree', 'podman'],
  bootc: ['bootc', 'ostree', 'podman'],
  both: ['rpm-ostree', 'bootc', 'ostree', 'podman'],
  ostree: ['ostree'],
  grub: ['update-grub'],
  none: [],
};

function firstDeployments(os: OsSettings, missingPackages: string[] = []): Deployments {
  return new Deployments({
    image: os.image || STOCK_IMAGE,
    kernelArguments: [...STOCK_ARGUMENTS, ...os.kernelArguments],
    packages: packagesOf(os).filter((name) => !missingPackages.includes(name)),
    removedPackages: os.kernelType === 'default' ? [] : STOCK_KERNEL,
  });
}

/** All that ends with one boot. */
interface Boot {
  systemd: Systemd;
  commands: Map<string, Command>;
  power: AbortController;
  kills: Set<() => void>;
}

class ModelledMachine implements Machine {
  readonly root: string;
  private readonly options: MachineOptions;
  private readonly files: RootFiles;
  private readonly deployments: Deployments;
  private readonly images: Images;
  private readonly settings: Settings;
  private readonly runtime: string;
  private readonly tools: string[];
  /** Only where the daemon has to do with the boot loader. */
  private readonly grub: Grub | undefined;
  /** The deployment whose /etc and /usr the directory holds. */
  private lastUp: Deployment | undefined;
  private commandLine: string[] = [];
  private running: Boot | undefined;
  private caller: 'daemon' | 'guard' = 'daemon';
  /** Only a script that a daemon wrote is run, never one that came with a dump or a hand edit. */
  private guardScript: Buffer | undefined;
  /** Kept only while a guard may roll back to it. */
  private formerEtc: { of: Deployment; saved: Write[] } | undefined;

  constructor(options: MachineOptions) {
    const { root, config, missingPackages } = options;
    const system = SYSTEMS[options.os ?? (options.osTool === 'grub' ? 'debian' : 'coreos')];
    const osTool = options.osTool ?? system.osTool;
    const known = config
      ? new KnownConfig(storedForm(config), system === SYSTEMS.debian ? 'debian' : 'coreos')
      : NO_CONFIG;
    mkdirSync(root, { recursive: true });
    this.root = resolve(root);
    this.options = { ...options, missingUnits: [...system.missingUnits, ...(options.missingUnits ?? [])] };
    this.files = new RootFiles(root);
    this.deployments = firstDeployments(known.disk.os, missingPackages);
    this.images = new Images(this.files, options);
    this.settings = new Settings(this.files);
    this.runtime = system === SYSTEMS.debian ? 'containerd' : 'crio';
    this.tools = TOOLS[osTool];
    installOs(this.files, known.disk, system, this.tools);
    const deployed = (): string[] =>
      this.deployments.entries.map(({ kernelArguments, serial }) => `${kernelArguments.join(' ')} ostree=${serial}`);
    if (osTool === 'grub' || osTool === 'ostree')
      this.grub = new Grub(this.files, osTool === 'ostree' ? deployed : undefined);
    this.grub?.install(this.deployments.booted.kernelArguments);
    switchUnits(this.files, [], this.unitsOf(this.deployments.booted));
    if (config) installConfig(this.files, known);
  }

  get busy(): boolean {
    return this.running?.systemd.busy ?? false;
  }

  connect(): { host: Host; kill(): void } {
    const { files, running } = this;
    const run: Run = async (argv, stdin, environment) =>
      runModel(running?.commands ?? new Map(), argv, { stdin, environment });
    const { host, kill } = connectTo(files, run, (path) => {
      if (path.endsWith('/undo.sh')) this.guardScript = files.read(GUARD_SCRIPT);
    });
    if (!running) kill();
    running?.kills.add(kill);
    const call: Host['call'] = async (socket) => {
      const isUp =
        socket === `/run/${this.runtime}/${this.runtime}.sock` && running?.systemd.isActive(`${this.runtime}.service`);
      return isUp ? this.settings.runtimeStatus() : undefined;
    };
    return { host: { ...host, call }, kill: () => void (running?.kills.delete(kill) && kill()) };
  }

  async shutDown(): Promise<void> {
    if (!this.running) return;
    await this.cutPower();
    const { deployments, files } = this;
    if (!deployments.staged) return;
    this.formerEtc = files.stat(GUARD_TIMER) && { of: deployments.booted, saved: saveEtc(files) };
    deployments.finalize();
  }

  async cutPower(): Promise<void> {
    const { running } = this;
    this.running = undefined;
    for (const kill of running?.kills ?? []) kill();
    running?.power.abort();
    await running?.systemd.halt();
  }

  async boot(): Promise<'up' | 'hung'> {
    await this.cutPower();
    const { deployments, files, formerEtc } = this;
    const before = this.lastUp ?? deployments.booted;
    const words = this.startKernel();
    if (!words) return 'hung';
    this.commandLine = words;
    this.lastUp = deployments.booted;
    // A deployment that was never staged got its copy of /etc when it was made.
    if (this.grub && deployments.booted !== before && deployments.booted !== formerEtc?.of) {
      this.formerEtc = { of: before, saved: saveEtc(files) };
    }
    if (deployments.booted !== before && deployments.booted === formerEtc?.of) returnToEtc(files, formerEtc.saved);
    if (deployments.booted !== before) switchUnits(files, this.unitsOf(before), this.unitsOf(deployments.booted));

    const run = files.resolve('/run', true);
    mkdirSync(join(this.root, run), { recursive: true });
    for (const name of files.list(run)) rmSync(join(this.root, run, name), { recursive: true, force: true });
    if (this.tools.includes('ostree')) placeText(files, '/run/ostree-booted', '');
    this.show('/proc/cmdline', commandLineOf(words));
    this.show('/proc/sys/kernel/random/boot_id', randomUUID());
    this.settings.boot();
    this.running = this.newBoot();
    await this.running.systemd.startUp();
    return 'up';
  }

  async idle(): Promise<void> {
    await this.running?.systemd.idle();
  }

  bootedKernelArguments(): string[] {
    if (!this.grub) return [...this.deployments.booted.kernelArguments];
    return this.commandLine.filter((word) => !/^(BOOT_IMAGE=|ostree=)/.test(word));
  }

  bootedImage(): string {
    return this.deployments.booted.image;
  }

  /** The arguments of the kernel that came up, if one did. */
  private startKernel(mayRetry = true): string[] | undefined {
    const { deployments, grub } = this;
    const chosen = grub?.boot();
    deployments.boot(deployments.entries.find(({ serial }) => chosen?.includes(`ostree=${serial}`)));
    const words = chosen ?? wordsOf(deployments.booted.kernelArguments.join(' '));
    if (!words.includes('sim.fault=panic')) return words.includes('sim.fault=hang') ? undefined : words;
    if (!mayRetry || !/^panic=-?[1-9]/.test(words.findLast((word) => word.startsWith('panic=')) ?? ''))
      return undefined;
    this.options.onPanic?.();
    return this.startKernel(false);
  }

  private unitsOf({ image, packages }: Deployment): string[] {
    return [...(this.images.describe(image).units ?? []), ...packages.flatMap((name) => PACKAGE_UNITS[name] ?? [])];
  }

  /** In place, so that nobody finds the file missing. */
  private show(path: string, line: string): void {
    if (this.files.stat(path)?.kind === 'file') this.files.overwrite(path, Buffer.from(`${line}\n`));
    else placeText(this.files, path, `${line}\n`);
  }

  private newBoot(): Boot {
    const { files, deployments, images, options } = this;
    const systemd = new Systemd(files, {
      ...options,
      reboot: (finalizes) => {
        if (!finalizes) deployments.staged = undefined;
        options.onReboot(this.caller);
      },
      started: (unit) => this.settings.started(unit),
      runGuard: (args) => this.runGuard(boot, args),
    });
    const tools = Object.entries({
      'rpm-ostree': rpmOstree(deployments, images, options.missingPackages),
      bootc: bootc(deployments, images),
      ostree: ostree(deployments, () => this.grub?.update()),
      podman: images.podman,
    }).filter(([name]) => this.tools.includes(name));
    const commands = {
      ...{ systemctl: systemd.systemctl, rm: rm(files), ...wrappers(() => boot.commands), ...this.grub?.commands },
      ...{ ...userCommands(files), ...packageCommands(files, options.missingPackages) },
    };
    const boot: Boot = {
      systemd,
      commands: new Map([...Object.entries({ ...commands, ...this.settings.commands }), ...tools]),
      power: new AbortController(),
      kills: new Set(),
    };
    return boot;
  }

  private async runGuard({ commands, power }: Boot, args: string[]): Promise<void> {
    if (!this.guardScript || !this.files.read(GUARD_SCRIPT)?.equals(this.guardScript)) return;
    const answer = (argv: string[]): CommandResult => {
      this.caller = 'guard';
      const result = runModel(commands, argv);
      this.caller = 'daemon';
      return result;
    };
    const script = join(this.root, this.files.resolve(GUARD_SCRIPT, true));
    await runGuardProcess({ args: [script, this.root, ...args], answer, signal: power.signal });
  }
}

export async function createMachine(options: MachineOptions): Promise<Machine> {
  const machine = new ModelledMachine(options);
  await machine.boot();
  return machine;
}
