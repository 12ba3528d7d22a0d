import { posix } from 'node:path';
import { GUARD_LINKS, GUARD_SERVICE, GUARD_TIMER, RESTORE_SERVICE } from '../../../daemon/guard/units.js';
import type { Files } from '../../../daemon/host/host.js';
import { findUnitFile } from '../../../daemon/os/unit-files.js';
import { GUARD_SCRIPT } from '../../../daemon/paths.js';
import { timerDelay } from '../../../shared/runtime/backoff.js';
import { type Command, FLAG, parse, subcommands, TEXT } from './commands.js';
import type { MachineOptions } from './contract.js';

const UNIT_NAME = /^[\w:.@\\-]+\.(service|socket|target|timer|path|mount|automount|swap|slice|scope|device)$/;

interface Hooks extends Pick<MachineOptions, 'onServiceAction'> {
  reboot(): void;
  /** Runs the guard's script with the arguments that follow the root. */
  runGuard(args: string[]): Promise<void>;
}

/** systemd for one boot. Of all units only the guard's are run: a config's own would run on the real machine. */
export class Systemd {
  private readonly files: Files;
  private readonly hooks: Hooks;
  private timer: NodeJS.Timeout | undefined;
  private guard: Promise<void> | undefined;
  private stopping = false;
  private knowsGuard = false;

  constructor(files: Files, hooks: Hooks) {
    this.files = files;
    this.hooks = hooks;
  }

  async startUp(): Promise<void> {
    if (!this.loadGuard()) return;
    const isEnabled = (unit: string): boolean => this.files.read(GUARD_LINKS.get(unit) ?? unit) !== undefined;
    const condition = this.setting(RESTORE_SERVICE, 'ConditionPathExists');
    if (condition && isEnabled(RESTORE_SERVICE) && this.files.stat(condition)) await this.runService(RESTORE_SERVICE);
    if (isEnabled(GUARD_TIMER)) this.startTimer();
  }

  async halt(): Promise<void> {
    clearTimeout(this.timer);
    await this.idle();
  }

  async idle(): Promise<void> {
    await this.guard;
  }

  readonly systemctl: Command = subcommands({
    'daemon-reload': (args) => {
      parse(args, {});
      // One that only shows systemd the guard coming or going is no action of a policy.
      return this.loadGuard() ? '' : this.serviceAction('daemon-reload', undefined);
    },
    show: (args) => {
      parse(args, { property: TEXT }, 1);
      return 'Type=notify\nActiveState=active\nSubState=running\n';
    },
    reload: (args) => this.serviceAction('reload', this.unitIn(args)),
    restart: (args) => {
      const unit = this.unitIn(args);
      return unit === posix.basename(GUARD_TIMER) ? this.startTimer() : this.serviceAction('restart', unit);
    },
    start: (args) => {
      if (this.unitIn(args) === posix.basename(GUARD_SERVICE)) this.startGuard();
      return '';
    },
    stop: (args) => {
      if (this.unitIn(args) === posix.basename(GUARD_TIMER)) clearTimeout(this.timer);
      return '';
    },
    'is-system-running': (args) => {
      parse(args, {});
      return this.stopping ? { exitCode: 1, stdout: 'stopping\n', stderr: '' } : 'running\n';
    },
    reboot: (args) => {
      parse(args, { message: TEXT });
      if (this.stopping) return '';
      this.stopping = true;
      this.hooks.reboot();
      return '';
    },
  });

  /** A real OS has many more units than this one, so any name passes unless it is masked. */
  private unitIn(args: string[]): string {
    const [unit = ''] = parse(args, { 'no-block': FLAG }, 1).positionals;
    if (!UNIT_NAME.test(unit)) throw new Error(`Invalid unit name "${unit}"`);
    if (findUnitFile(this.files, unit)?.masked) throw new Error(`Unit ${unit} is masked.`);
    return unit;
  }

  /** Whether the guard's units have come or gone since systemd last looked. */
  private loadGuard(): boolean {
    const knew = this.knowsGuard;
    this.knowsGuard = this.files.stat(GUARD_TIMER) !== undefined;
    return this.knowsGuard !== knew;
  }

  private serviceAction(action: 'restart' | 'reload' | 'daemon-reload', unit: string | undefined): string {
    this.hooks.onServiceAction?.(action, unit);
    return '';
  }

  private setting(unitFile: string, key: string): string | undefined {
    return new RegExp(`^${key}=(.*)$`, 'm').exec(this.files.read(unitFile)?.toString() ?? '')?.[1];
  }

  private startTimer(): string {
    const seconds = /^(\d+)s$/.exec(this.setting(GUARD_TIMER, 'OnActiveSec') ?? '')?.[1];
    if (!seconds || !this.knowsGuard) throw new Error(`Unit ${posix.basename(GUARD_TIMER)} not found.`);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.startGuard(), timerDelay(Number(seconds) * 1000)).unref();
    return '';
  }

  private startGuard(): void {
    this.guard ??= this.runService(GUARD_SERVICE).finally(() => {
      this.guard = undefined;
    });
  }

  private async runService(unitFile: string): Promise<void> {
    const [shell, script, root, ...args] = this.setting(unitFile, 'ExecStart')?.split(' ') ?? [];
    if (shell === '/bin/sh' && script === GUARD_SCRIPT && root === '/') await this.hooks.runGuard(args);
  }
}
