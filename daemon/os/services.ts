import { setTimeout as sleep } from 'node:timers/promises';
import type { DisruptionAction } from '../../shared/api/machine-configuration.js';
import { NODE_SERVICES } from '../../shared/disk/losses.js';
import { isWithin, SYSTEMD_DIRECTORY } from '../../shared/disk/paths.js';
import type { UpdatePlan } from '../../shared/update/model.js';
import { type FailedService, UpdateError } from '../contract.js';
import type { Host, Run, Tree } from '../host/host.js';
import { commandFailure, mustRun } from './command.js';
import { findUnitFile } from './unit-files.js';

const DAEMON_RELOAD = ['systemctl', 'daemon-reload'];
const CA_TRUST_UNIT = 'coreos-update-ca-trust.service';
/** How many paths or units go on one command line. */
const BATCH = 200;
const LOOKS = 4;
const LOOK_INTERVAL_MS = 500;
const FAILURE = 'ServiceActionFailed';
/** systemctl's exit status for a unit that is not loaded. */
const NOT_LOADED = 5;

const batchesOf = (items: string[]): string[][] =>
  Array.from({ length: Math.ceil(items.length / BATCH) }, (_, at) => items.slice(at * BATCH, (at + 1) * BATCH));

export const reboots = ({ actions }: UpdatePlan): boolean => actions.some(({ type }) => type === 'Reboot');

export const disrupts = ({ actions }: UpdatePlan): boolean =>
  actions.some(({ type }) => type !== 'None' && type !== 'Drain');

/** The unit that an action restarts or reloads. */
export function unitOf(action: DisruptionAction): string | undefined {
  if (action.type === 'Reload') return action.reload.serviceName;
  if (action.type === 'Restart') return action.restart.serviceName;
  return action.type === 'Special' ? 'crio.service' : undefined;
}

/** Whether the plan's changes have deleted or masked a unit, on a disk where they are made. */
export function isTakenAway(tree: Tree, { changes }: UpdatePlan, unit: string): boolean {
  return (
    changes.some(({ path }) => path === `${SYSTEMD_DIRECTORY}/${unit}`) && findUnitFile(tree, unit)?.masked !== false
  );
}

/** Only CoreOS has the unit that rebuilds the trust store, but its relatives have the command. */
export const hasStandIn = (tree: Tree, unit: string): boolean =>
  unit === CA_TRUST_UNIT && tree.stat('/usr/bin/update-ca-trust') !== undefined;

/** Each once: Special and a policy may both reload CRI-O. */
export function serviceCommands(tree: Tree, plan: UpdatePlan): string[][] {
  const commands = plan.actions.flatMap((action): string[][] => {
    const unit = unitOf(action);
    if (!unit) return action.type === 'DaemonReload' ? [DAEMON_RELOAD] : [];
    const verb = isTakenAway(tree, plan, unit) ? 'stop' : action.type === 'Restart' ? 'restart' : 'reload';
    return [['systemctl', verb, '--', unit]];
  });
  // systemd would otherwise restart a unit as it was before the change.
  const changesUnit = plan.changes.some(({ unit, path }) => unit || isWithin(path, SYSTEMD_DIRECTORY));
  if (commands.length > 0 && changesUnit && !commands.includes(DAEMON_RELOAD)) commands.unshift(DAEMON_RELOAD);
  // A unit that goes is stopped first, while systemd still knows its ExecStop.
  const stops = commands.filter(([, verb]) => verb === 'stop');
  return [...new Map([...stops, ...commands].map((argv) => [argv.join(' '), argv])).values()];
}

type Properties = Record<string, string | undefined>;

/** Each unit's properties, in the order asked. With no unit, the manager's own. */
export async function show(run: Run, properties: string[], units: string[]): Promise<Properties[]> {
  const shown = await mustRun(run, FAILURE, [
    'systemctl',
    'show',
    `--property=${properties.join(',')}`,
    '--',
    ...units,
  ]);
  return shown.split('\n\n').map((block) => Object.fromEntries(block.split('\n').map((line) => line.split('='))));
}

export async function isLoaded(run: Run, unit: string): Promise<boolean> {
  const [{ LoadState } = {}] = await show(run, ['LoadState'], [unit]);
  return LoadState !== 'not-found' && LoadState !== 'masked';
}

/** A unit that systemd keeps restarting is never `failed`. */
function failureOf({ LoadState = '', ActiveState, SubState }: Properties): string | undefined {
  if (ActiveState === 'failed') return ActiveState;
  if (SubState?.startsWith('auto-restart')) return 'auto-restart';
  return ['bad-setting', 'error'].includes(LoadState) ? LoadState : undefined;
}

/** A service that says nothing when it is ready counts as started once it has forked, so it is given time to fall over. */
async function confirmRunning(run: Run, unit: string): Promise<void> {
  for (let looks = 0; ; looks++) {
    const [shown = {}] = await show(run, ['Type', 'ActiveState', 'SubState'], [unit]);
    if (failureOf(shown)) throw new UpdateError(FAILURE, `${unit} failed just after its restart`);
    if (looks === LOOKS || !['simple', 'exec', 'idle'].includes(shown.Type ?? '')) return;
    await sleep(LOOK_INTERVAL_MS);
  }
}

export async function runServiceActions(tree: Tree, run: Run, plan: UpdatePlan): Promise<void> {
  const removes = plan.changes.some(({ change }) => change === 'removed');
  for (const argv of serviceCommands(tree, plan)) {
    const [, verb, , unit] = argv;
    const result = await run(argv);
    if (result.exitCode === 0 && verb === 'restart' && unit) await confirmRunning(run, unit);
    if (result.exitCode === 0 || (verb === 'stop' && result.exitCode === NOT_LOADED)) continue;
    if (unit && hasStandIn(tree, unit)) await mustRun(run, FAILURE, ['update-ca-trust']);
    // A generated unit goes with the file that it was made from, and a file may outlast its service.
    else if (unit && removes && !(await isLoaded(run, unit))) await run(['systemctl', 'stop', '--', unit]);
    else throw commandFailure(FAILURE, argv, result);
  }
}

/** A node may have several runtimes installed, and needs one that runs. One that nothing starts is not missed. */
export async function failedServices({ files, run }: Host, changed: string[]): Promise<FailedService[]> {
  const runtimes = NODE_SERVICES['container runtime']?.filter((unit) => findUnitFile(files, unit)) ?? [];
  const units = [...new Set([...runtimes, ...changed])].filter((unit) => !unit.includes('@.'));
  const shown: Properties[] = [];
  for (const batch of batchesOf(units)) {
    if (run) shown.push(...(await show(run, ['LoadState', 'ActiveState', 'SubState', 'UnitFileState'], batch)));
  }
  const hasRuntime = shown
    .slice(0, runtimes.length)
    .some(({ ActiveState = '' }) => /^(active|reloading)$/.test(ActiveState));
  return shown.flatMap((properties, index): FailedService[] => {
    const [unit = '', failure] = [units[index], failureOf(properties)];
    const isEnabled = properties.UnitFileState?.startsWith('enabled');
    if (index >= runtimes.length || hasRuntime) {
      return failure && isEnabled && changed.includes(unit) ? [{ unit, role: 'changed', state: failure }] : [];
    }
    const isMasked = properties.LoadState === 'masked' && changed.includes(unit);
    const state = failure ?? (isMasked ? 'masked' : isEnabled && properties.ActiveState);
    return state ? [{ unit, role: 'runtime', state }] : [];
  });
}

export const hasSelinux = (tree: Tree): boolean => tree.stat('/sys/fs/selinux/enforce') !== undefined;

/** A file that was renamed into place has its directory's SELinux label, which may not be the one for its name. */
export async function relabel({ files, run }: Host, paths: string[]): Promise<void> {
  if (!run || !hasSelinux(files)) return;
  for (const batch of batchesOf(paths)) await mustRun(run, 'WriteFailed', ['restorecon', '-i', ...batch]);
}
