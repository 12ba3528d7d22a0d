/** Known files: the host's own check before the drain, and the action Apply, for the kinds that the table says all about. */

import { knownFile } from '../../../shared/known-files/lookup.js';
import { FILE_ARGUMENT, type KnownFile } from '../../../shared/known-files/model.js';
import { combineActions } from '../../../shared/update/actions.js';
import type { Change, UpdatePlan } from '../../../shared/update/model.js';
import { UpdateError } from '../../contract.js';
import { fileState } from '../../disk/path-state.js';
import { writeOwn } from '../../disk/write.js';
import { type CommandResult, type Host, NOT_FOUND, type Tree } from '../../host/host.js';
import { commandFailure, mustRun, quoted } from '../../os/command.js';
import { findUnitFile } from '../../os/unit-files.js';
import type { EffectRecords, Journal } from '../../records/journal.js';
import { changesOf, type Effect, type Planning, wasActivated } from '../resource.js';
import { runEach, runServiceActions, serviceCommands } from '../services/actions.js';
import { appliesTo, knownOn } from './known.js';
import { readBack } from './read-back.js';

/** Under /run, where no config can name it. */
const STAGED = '/run/mcfg-check';
const FAILURE = 'ServiceActionFailed';

const effectsOf = (tree: Tree, paths: string[] = []): NonNullable<KnownFile['effect']>[] => [
  ...new Set(paths.flatMap((path) => knownOn(tree, path)?.effect ?? [])),
];

/** A boot does not run these, so they run with the writes, whatever the policy. */
function writeCommands(tree: Tree, { settings }: Journal): string[][] {
  const paths = settings?.changed.filter((path) => knownOn(tree, path)?.ignoredAtBoot);
  return effectsOf(tree, paths).flatMap(({ command }) => (command ? [command] : []));
}

/** What Apply does. Sysctls and modules are left to their own effects, which can also take a setting away. */
function stepsOf(tree: Tree, journal: Journal): { first: string[][]; plan: UpdatePlan; last: string[][] } {
  const effects = effectsOf(tree, journal.settings?.applied).filter(({ undoesRemoval }) => undoesRemoval);
  const done = writeCommands(tree, journal);
  const units = new Set(effects.flatMap(({ restartIfRunning = [] }) => restartIfRunning));
  return {
    first: effects.flatMap(({ command }) => (command && !done.includes(command) ? [command] : [])),
    plan: { ...journal.plan, actions: combineActions(effects.map(({ actions = [] }) => actions)) },
    last: [...units].flatMap((unit) =>
      findUnitFile(tree, unit)?.masked === false ? [['systemctl', 'try-restart', '--', unit]] : [],
    ),
  };
}

async function plan(planning: Planning): Promise<EffectRecords> {
  const { node, draft } = planning;
  if (!node.run) return {};
  const changes = changesOf(planning).filter(({ path }) => knownFile(path));
  const applied = changes.filter((change) => appliesTo(planning, change));
  const unknown = applied.find(({ path, change }) => change !== 'removed' && !knownOn(draft, path)?.effect);
  if (unknown) {
    throw new UpdateError(
      'UnsupportedChange',
      `the policy for ${unknown.path} is Apply, which does not know this file on this OS`,
      {
        hint: "Give it another policy, in the MachineConfiguration's spec.nodeDisruptionPolicy.",
      },
    );
  }
  const pathsOf = (some: Change[]): string[] => [...new Set(some.map(({ path }) => path))];
  return changes.length > 0 ? { settings: { changed: pathsOf(changes), applied: pathsOf(applied) } } : {};
}

async function runChecker(
  { files, run }: Host,
  checker: string[],
  contents: Buffer | string,
): Promise<CommandResult | undefined> {
  await writeOwn(files, [{ path: STAGED, state: fileState(contents, 0o600) }]);
  return run?.(checker.map((word) => (word === FILE_ARGUMENT ? STAGED : word))).finally(() => files.remove(STAGED));
}

/** What the checker says can quote the file, so only its line number is passed on. */
async function check({ node, draft, options }: Planning, { changes }: UpdatePlan): Promise<void> {
  for (const { path } of node.run && !options.force ? changes.filter(({ change }) => change !== 'removed') : []) {
    const checker = knownOn(draft, path)?.checker;
    const contents = checker && draft.read(path);
    // A file that names another of this update cannot be judged until both are in place.
    if (
      !contents ||
      changes.some((other) => other.path !== path && other.path.startsWith('/') && contents.includes(other.path))
    )
      continue;
    const result = await runChecker(node, checker, contents);
    if (!result || result.exitCode === 0) continue;
    // The host lacks the checker, or it cannot work here, or the file is no worse than it was.
    if ((await runChecker(node, checker, node.files.read(path) ?? ''))?.exitCode !== 0) continue;
    const line = /(?:line |row[ =]|mcfg-check:)(\d+)/.exec(result.stderr + result.stdout)?.[1];
    throw new UpdateError(
      'InvalidConfig',
      `the node's ${checker[0]} refuses the new ${path}${line ? `, at line ${line}` : ''}`,
      {
        hint: `To see why, run this on a node with a copy of the file: ${checker.join(' ').replace(FILE_ARGUMENT, 'FILE')}`,
      },
    );
  }
}

export const settings: Effect = {
  ...{ plan, check, readBack },
  async apply({ files, run }, journal) {
    for (const argv of writeCommands(files, journal)) {
      const result = await run?.(argv);
      // Without the command, nothing on the node reads the file, and reading it back says so.
      if (result && result.exitCode !== 0 && result.exitCode !== NOT_FOUND) throw commandFailure(FAILURE, argv, result);
    }
  },
  async activate({ files, run }, journal) {
    if (!run) return;
    const { first, plan, last } = stepsOf(files, journal);
    for (const argv of first) await mustRun(run, FAILURE, argv);
    await runServiceActions(files, run, plan);
    for (const argv of last) await mustRun(run, FAILURE, argv);
  },
  async undo(node, journal) {
    await runEach(node, writeCommands(node.files, journal));
    const { first, plan, last } = stepsOf(node.files, journal);
    if (wasActivated(node, journal)) await runEach(node, [...first, ...serviceCommands(node.files, plan), ...last]);
  },
  undoScript({ files }, journal) {
    const commands = [...writeCommands(files, journal), ...stepsOf(files, journal).first];
    return { commands: commands.map((argv) => `${argv.map(quoted).join(' ')}\n`).join('') };
  },
};
