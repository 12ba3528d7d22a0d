/** The restarts and reloads that a disruption policy asks for. */

import { setTimeout as sleep } from 'node:timers/promises';
import type { DisruptionAction } from '../../../shared/api/machine-configuration.js';
import { isWithin, SYSTEMD_DIRECTORY } from '../../../shared/disk/paths.js';
import type { UpdatePlan } from '../../../shared/update/model.js';
import type { NodeContext } from '../../context.js';
import { UpdateError } from '../../contract.js';
import type { CommandResult, Run, Tree } from '../../host/host.js';
import { commandFailure, mustRun } from '../../os/command.js';
import { failureOf, isLoaded, show } from '../../os/systemd.js';
import { findUnitFile } from '../../os/unit-files.js';

const DAEMON_RELOAD = ['systemctl', 'daemon-reload'];
const CA_TRUST_UNIT = 'coreos-update-ca-trust.service';
const LOOKS = 4;
const LOOK_INTERVAL_MS = 500;
const FAILURE = 'ServiceActionFailed';
/** systemctl's exit status for a unit that is not loaded. */
const NOT_LOADED = 5;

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

/** A service that says nothing when it is ready counts as started once it has forked, so it is given time to fall over. */
async function confirmRunning(run: Run, unit: string): Promise<void> {
  for (let looks = 0; ; looks++) {
    const [shown = {}] = await show(run, ['Type', 'ActiveState', 'SubState'], [unit]);
    if (failureOf(shown)) throw new UpdateError(FAILURE, `${unit} failed just after its restart`);
    if (looks === LOOKS || !['simple', 'exec', 'idle'].includes(shown.Type ?? '')) return;
    await sleep(LOOK_INTERVAL_MS);
  }
}

/** A unit that crashed on an earlier config may have reached systemd's start limit, which refuses any start. */
export async function runAfresh(run: Run, argv: string[]): Promise<CommandResult> {
  if (argv[1] === 'restart' || argv[1] === 'start') await run(['systemctl', 'reset-failed', ...argv.slice(-2)]);
  return run(argv);
}

/** For an undo, which a unit that still fails must not hold up. */
export async function runEach({ run, log }: NodeContext, commands: string[][]): Promise<void> {
  for (const argv of commands) {
    const { exitCode } = run ? await runAfresh(run, argv) : {};
    if (exitCode !== 0) log.warn({ command: argv.join(' '), exitCode }, 'failed on the restored files too');
  }
}

export async function runServiceActions(tree: Tree, run: Run, plan: UpdatePlan): Promise<void> {
  const removes = plan.changes.some(({ change }) => change === 'removed');
  for (const argv of serviceCommands(tree, plan)) {
    const [, verb, , unit] = argv;
    const result = await runAfresh(run, argv);
    if (result.exitCode === 0 && verb === 'restart' && unit) await confirmRunning(run, unit);
    if (result.exitCode === 0 || (verb === 'stop' && result.exitCode === NOT_LOADED)) continue;
    if (unit && hasStandIn(tree, unit)) await mustRun(run, FAILURE, ['update-ca-trust']);
    // A generated unit goes with the file that it was made from, and a file may outlast its service.
    else if (unit && removes && !(await isLoaded(run, unit))) await run(['systemctl', 'stop', '--', unit]);
    else throw commandFailure(FAILURE, argv, result);
  }
}
