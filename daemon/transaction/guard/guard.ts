/** A timer on the host that undoes an update, unless the daemon comes back to say that the node is healthy. */

import { posix } from 'node:path';
import type { NodeContext } from '../../context.js';
import { type RunOptions, UpdateError } from '../../contract.js';
import { ABSENT, fileState, PRIVATE_DIRECTORY, ROOT, type Write } from '../../disk/path-state.js';
import { writeOwn } from '../../disk/write.js';
import { mustRun } from '../../os/command.js';
import { relabel, secondsSinceStartup } from '../../os/systemd.js';
import { GUARD_DIRECTORY, GUARD_SCRIPT } from '../../paths.js';
import { GUARD_ARMED, GUARD_STAGES, readGuard, writeGuard } from '../../records/guard.js';
import type { Journal } from '../../records/journal.js';
import { EFFECTS } from '../../resources/index.js';
import type { UndoScript } from '../../resources/resource.js';
import { undoScript } from './script.js';
import {
  deadlineDropin,
  GUARD_DEADLINE,
  GUARD_LINKS,
  GUARD_SERVICE,
  GUARD_TIMER,
  guardUnits,
  RESTORE_SERVICE,
} from './units.js';

const COPIES = `${GUARD_DIRECTORY}/files`;

export function guardRunning(): UpdateError {
  return new UpdateError('GuardRunning', 'the guard on the host is undoing the update, and will reboot the node');
}

async function setDeadline({ files, run }: NodeContext, timeoutSeconds: number): Promise<void> {
  const text = deadlineDropin((run ? await secondsSinceStartup(run) : 0) + Math.max(1, timeoutSeconds));
  await writeOwn(files, [{ path: GUARD_DEADLINE, state: fileState(text, 0o644) }]);
}

/** Returns the effects' parts of it. The copies are written before the script that names them. */
export async function writeUndoScript(node: NodeContext, journal: Journal): Promise<UndoScript[]> {
  const parts = EFFECTS.flatMap((effect) => effect.undoScript?.(node, journal) ?? []);
  const { script, copies } = undoScript(journal, node.files.resolve(GUARD_DIRECTORY), parts);
  // The directory comes first and goes last, so that it tells of anything that a crash left.
  await writeOwn(node.files, [
    { path: GUARD_DIRECTORY, state: { kind: 'directory', ...PRIVATE_DIRECTORY } },
    ...[...copies].map(([index, state]) => ({ path: `${COPIES}/${index}`, state })),
    { path: GUARD_SCRIPT, state: fileState(script, 0o700) },
  ]);
  return parts;
}

export async function armGuard(
  node: NodeContext,
  journal: Journal,
  wish: NonNullable<RunOptions['guard']>,
): Promise<void> {
  const { files } = node;
  const guard = readGuard(files);
  if (guard && (guard.stage !== 'armed' || guard.attempt === wish.attempt)) return;
  const units = guardUnits(Math.max(1, Math.ceil(wish.timeoutSeconds)), await writeUndoScript(node, journal));
  // Should anything start the timer before its time, it must not be overdue.
  await setDeadline(node, wish.timeoutSeconds);
  await writeOwn(files, [
    ...[...units].map(([path, text]) => ({ path, state: fileState(text, 0o644) })),
    ...[...GUARD_LINKS]
      .filter(([unit]) => units.has(unit))
      .map(([target, path]): Write => ({ path, state: { kind: 'link', target, ...ROOT } })),
  ]);
  await relabel(node, [...units.keys()]);
  await writeGuard(files, { config: journal.target, attempt: wish.attempt, previous: journal.from });
}

/** For an update with no reboot. After a boot, systemd starts the timer by itself. */
export async function startGuardTimer(node: NodeContext, wish: RunOptions['guard']): Promise<void> {
  const { files, run } = node;
  if (!run || readGuard(files)?.stage !== 'armed') return;
  if (wish) await setDeadline(node, wish.timeoutSeconds);
  await mustRun(run, 'ServiceActionFailed', ['systemctl', 'daemon-reload']);
  await mustRun(run, 'ServiceActionFailed', ['systemctl', 'restart', '--', posix.basename(GUARD_TIMER)]);
}

/** For a script that a power cut or a kill interrupted. It does nothing while the guard is still at work. */
export async function finishFiring({ run }: NodeContext): Promise<void> {
  await run?.(['systemctl', 'start', '--no-block', '--', posix.basename(GUARD_SERVICE)]);
}

/** Throws if the guard got there first. */
export async function disarmGuard(node: NodeContext): Promise<void> {
  if (!node.files.stat(GUARD_DIRECTORY)) return;
  const disarmed = node.files.remove(GUARD_ARMED);
  if (!disarmed && readGuard(node.files)) throw guardRunning();
  await node.files.sync(GUARD_DIRECTORY);
  await removeGuard(node);
}

export async function removeGuard({ files, run }: NodeContext): Promise<void> {
  if (!files.stat(GUARD_DIRECTORY)) return;
  const removal = (path: string): Write => ({ path, state: ABSENT });
  const absent = (paths: string[]): Promise<void> => writeOwn(files, paths.map(removal));
  const within = (directory: string): string[] => files.list(directory).map((name) => `${directory}/${name}`);
  await absent(GUARD_STAGES.map((stage) => `${GUARD_DIRECTORY}/${stage}`));
  // With none of those files the script does nothing, so a timer that fails to stop is harmless.
  await run?.(['systemctl', 'stop', '--', posix.basename(GUARD_TIMER)]);
  const nested = [...GUARD_LINKS.values(), GUARD_DEADLINE];
  await absent([GUARD_TIMER, GUARD_SERVICE, RESTORE_SERVICE, ...nested, ...nested.map((path) => posix.dirname(path))]);
  await run?.(['systemctl', 'daemon-reload']);
  await absent([...within(COPIES), ...within(GUARD_DIRECTORY), GUARD_DIRECTORY]);
}
