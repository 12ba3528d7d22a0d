import { setTimeout as sleep } from 'node:timers/promises';
import type { DisruptionAction } from '../../shared/api/machine-configuration.js';
import type { UpdatePlan } from '../../shared/update/model.js';
import { UpdateError } from '../contract.js';
import type { Host, Run } from '../host/host.js';
import { mustRun } from './command.js';

const DAEMON_RELOAD = ['systemctl', 'daemon-reload'];
const CA_TRUST_UNIT = 'coreos-update-ca-trust.service';
const RELABEL_BATCH = 200;
const LOOKS = 4;
const LOOK_INTERVAL_MS = 500;

export const reboots = ({ actions }: UpdatePlan): boolean => actions.some(({ type }) => type === 'Reboot');

function commandsFor(action: DisruptionAction): string[][] {
  if (action.type === 'Reload') return [['systemctl', 'reload', '--', action.reload.serviceName]];
  if (action.type === 'Restart') return [['systemctl', 'restart', '--', action.restart.serviceName]];
  if (action.type === 'Special') return [['systemctl', 'reload', '--', 'crio.service']];
  return action.type === 'DaemonReload' ? [DAEMON_RELOAD] : [];
}

/** Each once: Special and a policy may both reload CRI-O. */
export function serviceCommands({ actions, changes }: UpdatePlan): string[][] {
  const commands = actions.flatMap(commandsFor);
  // systemd would otherwise restart a unit as it was before the change.
  const needsReload = commands.length > 0 && changes.some(({ unit }) => unit) && !commands.includes(DAEMON_RELOAD);
  if (needsReload) commands.unshift(DAEMON_RELOAD);
  return [...new Map(commands.map((argv) => [argv.join(' '), argv])).values()];
}

/** A service that says nothing when it is ready counts as started once it has forked, so it is given time to fall over. */
async function confirmRunning(run: Run, unit: string): Promise<void> {
  const show = async (): Promise<string> =>
    (await run(['systemctl', 'show', '--property=Type,ActiveState,SubState', '--', unit])).stdout;
  for (let looks = 0; ; looks++) {
    const shown = await show();
    if (/^(ActiveState=failed|SubState=auto-restart.*)$/m.test(shown)) {
      throw new UpdateError('ServiceActionFailed', `${unit} failed just after its restart`);
    }
    if (looks === LOOKS || !/^Type=(simple|exec|idle)$/m.test(shown)) return;
    await sleep(LOOK_INTERVAL_MS);
  }
}

export async function runServiceCommand(run: Run, argv: string[]): Promise<void> {
  try {
    await mustRun(run, 'ServiceActionFailed', argv);
    if (argv[1] === 'restart') await confirmRunning(run, argv.at(-1) ?? '');
  } catch (error) {
    // Only CoreOS has that unit.
    if (argv.at(-1) !== CA_TRUST_UNIT || (await run(['update-ca-trust'])).exitCode !== 0) throw error;
  }
}

/** A file that was renamed into place has its directory's SELinux label, which may not be the one for its name. */
export async function relabel({ files, run }: Host, paths: string[]): Promise<void> {
  if (!run || paths.length === 0 || !files.stat('/sys/fs/selinux/enforce')) return;
  for (let start = 0; start < paths.length; start += RELABEL_BATCH) {
    await mustRun(run, 'WriteFailed', ['restorecon', '-i', ...paths.slice(start, start + RELABEL_BATCH)]);
  }
}
