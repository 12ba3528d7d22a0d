import { posix } from 'node:path';
import { SYSTEMD_DIRECTORY } from '../../shared/disk/paths.js';
import { type Clock, systemClock } from '../../shared/runtime/clock.js';
import type { Files } from '../host/host.js';
import { filesAmong, findUnitFile } from '../os/unit-files.js';
import { GUARD_SCRIPT } from '../paths.js';
import { GUARD_LINKS, GUARD_SERVICE, GUARD_TIMER, RESTORE_SERVICE } from '../transaction/guard/units.js';
import { type Command, FLAG, parse, subcommands, TEXT } from './commands.js';
import type { MachineOptions } from './contract.js';

const UNIT_NAME = /^[\w:.@\\-]+\.(service|socket|target|timer|path|mount|automount|swap|slice|scope|device)$/;

const FINALIZER = 'ostree-finalize-staged.service';
const TIMER_DROPINS = `/run/systemd/system/${posix.basename(GUARD_TIMER)}.d`;

interface Hooks extends Pick<MachineOptions, 'onServiceAction' | 'missingUnits' | 'clock'> {
  /** `finalizes`: whether the shutdown will make a staged deployment the next to boot. */
  reboot(finalizes: boolean): void;
  started(unit: string): void;
  /** Runs the guard's script with the arguments that follow the root. */
  runGuard(args: string[]): Promise<void>;
}

const monotonicMs = (): number => Number(process.hrtime.bigint() / 1000n) / 1000;

/** systemd for one boot. Of all units only the guard's are run: a config's own would run on the real machine. */
export class Systemd {
  private readonly files: Files;
  private readonly hooks: Hooks;
  private readonly clock: Clock;
  private readonly startedAt: number;
  /** Cancels the guard's timer, while that is waiting. */
  private timer: (() => void) | undefined;
  private guard: Promise<void> | undefined;
  private stopping = false;
  private knowsGuard = false;
  /** The units that have been seen under /etc. Without their file, the OS has none of that name. */
  private readonly local = new Set<string>();
  /** Units that failed with Restart=always, and so reached the start limit. Evidence: a run on kind. */
  private readonly limited = new Set<string>();
  private readonly inactive = new Map<string, 'failed' | 'inactive'>();
  /**
   * Before ostree 2025.2, a path unit starts the finalizer some time after the staging, and here that is never soon
   * enough. Evidence: ostree's pull request 3389, and rebootCommand in upstream's pkg/daemon/daemon.go.
   */
  private finalizes = false;

  constructor(files: Files, hooks: Hooks) {
    this.files = files;
    this.hooks = hooks;
    this.clock = hooks.clock ?? systemClock;
    this.startedAt = this.clock.now();
  }

  get busy(): boolean {
    return this.guard !== undefined;
  }

  async startUp(): Promise<void> {
    this.loadUnits();
    for (const unit of this.local) if (this.fails(unit)) this.inactive.set(unit, 'failed');
    if (!this.loadGuard()) return;
    const isEnabled = (unit: string): boolean => this.files.read(GUARD_LINKS.get(unit) ?? unit) !== undefined;
    const condition = this.setting([RESTORE_SERVICE], 'ConditionPathExists');
    if (condition && isEnabled(RESTORE_SERVICE) && this.files.stat(condition)) await this.runService(RESTORE_SERVICE);
    if (isEnabled(GUARD_TIMER)) this.startTimer();
  }

  isActive(unit: string): boolean {
    return this.propertiesOf(unit).ActiveState === 'active';
  }

  async halt(): Promise<void> {
    this.stopTimer();
    await this.idle();
  }

  async idle(): Promise<void> {
    await this.guard;
  }

  readonly systemctl: Command = subcommands({
    'daemon-reload': (args) => {
      parse(args, {});
      this.loadUnits();
      // A reload works out each waiting timer anew. Evidence: timer_coldplug in systemd's src/core/timer.c.
      if (this.timer && this.files.stat(GUARD_TIMER)) this.startTimer();
      // One that only shows systemd the guard coming or going is no action of a policy.
      return this.loadGuard() ? '' : this.serviceAction('daemon-reload', undefined);
    },
    show: (args) => {
      const { values, positionals } = parse(args, { property: TEXT }, 0, Number.POSITIVE_INFINITY);
      // The daemon subtracts this from its own monotonic time, which a simulated clock does not move.
      const startedAt = monotonicMs() - (this.clock.now() - this.startedAt);
      const manager = { UserspaceTimestampMonotonic: String(Math.floor(startedAt * 1000)) };
      const lines = (properties: Record<string, string>): string =>
        (values.property?.split(',') ?? []).map((name) => `${name}=${properties[name] ?? ''}\n`).join('');
      return positionals.length > 0
        ? positionals.map((unit) => lines(this.propertiesOf(unit))).join('\n')
        : lines(manager);
    },
    reload: (args) => this.serviceAction('reload', this.loadedUnitIn(args)),
    restart: (args) => {
      const unit = this.loadedUnitIn(args);
      if (unit === posix.basename(GUARD_TIMER)) return this.startTimer();
      this.serviceAction('restart', unit);
      if (!this.start(unit))
        throw new Error(`Job for ${unit} failed because the control process exited with error code.`);
      return '';
    },
    'try-restart': (args, input) =>
      this.isActive(this.loadedUnitIn(args)) ? this.systemctl(['restart', ...args], input) : '',
    'reset-failed': (args) => {
      const unit = this.unitIn(args);
      this.limited.delete(unit);
      if (this.inactive.has(unit)) this.inactive.set(unit, 'inactive');
      return '';
    },
    start: (args) => {
      const unit = this.loadedUnitIn(args);
      if (unit === posix.basename(GUARD_SERVICE)) this.startGuard();
      this.finalizes ||= unit === FINALIZER;
      this.start(unit);
      return '';
    },
    stop: (args) => {
      const unit = this.unitIn(args);
      if (unit === posix.basename(GUARD_TIMER)) this.stopTimer();
      this.inactive.set(unit, 'inactive');
      return '';
    },
    'is-system-running': (args) => {
      parse(args, {});
      return this.stopping ? { exitCode: 1, stdout: 'stopping\n', stderr: '' } : 'running\n';
    },
    reboot: (args) => {
      parse(args, { message: TEXT });
      if (this.stopping) return '';
      // logind keeps a file for each inhibitor. Evidence that one binds root too: systemd's pull request 30307.
      if (this.files.list('/run/systemd/inhibit').length > 0) throw new Error('Operation inhibited');
      this.stopping = true;
      this.hooks.reboot(this.finalizes);
      return '';
    },
  });

  private unitIn(args: string[]): string {
    const [unit = ''] = parse(args, { 'no-block': FLAG }, 1).positionals;
    if (!UNIT_NAME.test(unit)) throw new Error(`Invalid unit name "${unit}"`);
    return unit;
  }

  /** No job but a stop is taken for a unit that is not loaded. Evidence: systemd's src/core/transaction.c. */
  private loadedUnitIn(args: string[]): string {
    const unit = this.unitIn(args);
    const state = this.loadStateOf(unit);
    if (state !== 'loaded') throw new Error(`Unit ${unit} ${state === 'masked' ? 'is masked' : 'not found'}.`);
    return unit;
  }

  private loadUnits(): void {
    for (const name of this.files.list(SYSTEMD_DIRECTORY)) {
      const unit = name.replace(/\.d$/, '');
      if (UNIT_NAME.test(unit) && findUnitFile(this.files, unit)?.masked === false) this.local.add(unit);
    }
  }

  private loadStateOf(unit: string): string {
    const file = findUnitFile(this.files, unit);
    if (file) return file.masked ? 'masked' : 'loaded';
    return this.local.has(unit) || this.hooks.missingUnits?.includes(unit) ? 'not-found' : 'loaded';
  }

  private propertiesOf(unit: string): Record<string, string> {
    const LoadState = this.loadStateOf(unit);
    const ActiveState = this.inactive.get(unit) ?? (LoadState === 'loaded' ? 'active' : 'inactive');
    const SubState = { active: 'running', inactive: 'dead', failed: 'failed' }[ActiveState];
    const isEnabled = this.files
      .list(SYSTEMD_DIRECTORY)
      .some((name) => /\.(wants|requires)$/.test(name) && this.files.stat(`${SYSTEMD_DIRECTORY}/${name}/${unit}`));
    return { Type: 'notify', LoadState, ActiveState, SubState, UnitFileState: isEnabled ? 'enabled' : 'disabled' };
  }

  private unitSetting(unit: string, key: string): string | undefined {
    const dropins = filesAmong(this.files, [`${SYSTEMD_DIRECTORY}/${unit}.d`], '.conf');
    return this.setting([findUnitFile(this.files, unit)?.path ?? '/', ...dropins], key);
  }

  private fails(unit: string): boolean {
    return /^(\/usr)?\/bin\/false$/.test(this.unitSetting(unit, 'ExecStart') ?? '');
  }

  private start(unit: string): boolean {
    const fails = this.fails(unit) || this.limited.has(unit);
    if (fails && this.unitSetting(unit, 'Restart') === 'always') this.limited.add(unit);
    if (fails) this.inactive.set(unit, 'failed');
    else this.inactive.delete(unit);
    if (!fails) this.hooks.started(unit);
    return !fails;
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

  /** The last assignment in a unit's file and its drop-ins. */
  private setting(paths: string[], key: string): string | undefined {
    const text = paths.map((path) => this.files.read(path)?.toString() ?? '').join('\n');
    return [...text.matchAll(new RegExp(`^${key}=(.*)$`, 'gm'))].at(-1)?.[1];
  }

  /** Evidence for the two starting points: timer_enter_waiting in systemd's src/core/timer.c. */
  private startTimer(): string {
    const paths = [GUARD_TIMER, ...filesAmong(this.files, [TIMER_DROPINS], '.conf')];
    const [afterStartup, afterNow] = ['OnStartupSec', 'OnActiveSec'].map((key) => this.setting(paths, key));
    const seconds = /^([\d.]+)s$/.exec(afterStartup ?? afterNow ?? '')?.[1];
    if (!seconds || !this.knowsGuard) throw new Error(`Unit ${posix.basename(GUARD_TIMER)} not found.`);
    const due = (afterStartup ? this.startedAt : this.clock.now()) + Number(seconds) * 1000;
    this.stopTimer();
    const fire = (): void => {
      this.stopTimer();
      this.startGuard();
    };
    this.timer = this.clock.at(due, fire);
    return '';
  }

  private stopTimer(): void {
    this.timer?.();
    this.timer = undefined;
  }

  private startGuard(): void {
    this.guard ??= this.runService(GUARD_SERVICE).finally(() => {
      this.guard = undefined;
    });
  }

  private async runService(unitFile: string): Promise<void> {
    const [shell, script, root, ...args] = this.setting([unitFile], 'ExecStart')?.split(' ') ?? [];
    if (shell === '/bin/sh' && script === GUARD_SCRIPT && root === '/') await this.hooks.runGuard(args);
  }
}
