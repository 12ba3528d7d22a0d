import { type Command, Option } from 'commander';
import type { PruneOptions } from '../commands/prune.js';
import type { RepairOptions } from '../commands/repair.js';
import type { HistoryOptions } from '../commands/rollout-history.js';
import type { PauseOptions } from '../commands/rollout-pause.js';
import type { UndoOptions } from '../commands/rollout-undo.js';
import type { StatusOptions } from '../commands/status.js';
import type { WaitOptions } from '../commands/wait.js';
import { duration, withConnection, withExamples, withOutput } from './options.js';

const DEFAULT_TIMEOUT_MS = 30 * 60_000;
const POOL = ['<pool>', 'mcp/NAME'] as const;

function finish(command: Command, ...examples: string[]): void {
  withExamples(withOutput(withConnection(command)), ...examples);
}

const fromDump = (...conflicting: string[]): Option =>
  new Option('--from <dump>', 'read a saved cluster or a must-gather directory instead').conflicts(conflicting);

function defineStatus(program: Command): void {
  const command = program
    .command('status')
    .description('show pools, nodes and what each is waiting for; exits 1 if any has failed or drifted')
    .argument('[subject]', 'mcp/NAME, node/NAME or mc/NAME (default: every pool)')
    .option('-w, --watch', 'show each change until interrupted')
    .addOption(fromDump('watch'))
    .action(async (subject: string | undefined, options: StatusOptions) =>
      (await import('../commands/status.js')).status(subject, options),
    );
  finish(
    command,
    'mcfg status -w',
    'mcfg status node/worker-17',
    'mcfg status mc/50-ntp',
    'mcfg status --from must-gather/',
  );
}

function defineWait(program: Command): void {
  const command = program
    .command('wait')
    .description('wait until a MachineConfig is on, or off, every node; exits 1 as soon as it fails')
    .argument('<config>', 'mc/NAME')
    .addOption(new Option('--for <goal>', 'what to wait for').choices(['applied', 'removed']).default('applied'))
    .addOption(
      new Option('--timeout <duration>', 'when to give up; 0 looks once')
        .argParser(duration)
        .default(DEFAULT_TIMEOUT_MS, '30m'),
    )
    .option('--fail-if-paused', 'fail at a paused pool, rather than wait for it to be resumed')
    .option('--progress', 'report ordinary progress too, as on a terminal')
    .action(async (subject: string, options: WaitOptions) =>
      (await import('../commands/wait.js')).wait(subject, options),
    );
  finish(
    command,
    'kubectl apply -f 50-ntp.yaml && mcfg wait mc/50-ntp --for=applied',
    'kubectl delete mc 50-ntp && mcfg wait mc/50-ntp --for=removed --timeout=2h',
  );
}

function definePauseAndResume(rollout: Command): void {
  const descriptions = {
    pause: 'start no more nodes; those under way finish',
    resume: 'lift a pause and a halt, or, when there is neither, release the pin that undo set',
  };
  for (const verb of ['pause', 'resume'] as const) {
    const command = rollout
      .command(verb)
      .description(descriptions[verb])
      .argument(...POOL)
      .option('--confirm', 'accepted, but not needed')
      .action(async (subject: string, options: PauseOptions) =>
        (await import('../commands/rollout-pause.js'))[verb](subject, options),
      );
    finish(command, `mcfg rollout ${verb} mcp/worker`);
  }
}

function defineRollout(program: Command): void {
  const rollout = program.command('rollout').description("pause, resume, list or undo a pool's rollouts");
  withExamples(rollout, 'mcfg rollout history mcp/worker', 'mcfg rollout undo mcp/worker --confirm');
  definePauseAndResume(rollout);

  const history = rollout
    .command('history')
    .description('list the rendered configs that the pool has had, and the sources that changed')
    .argument(...POOL)
    .addOption(fromDump())
    .action(async (subject: string, options: HistoryOptions) =>
      (await import('../commands/rollout-history.js')).history(subject, options),
    );
  finish(history, 'mcfg rollout history mcp/worker');

  const undo = rollout
    .command('undo')
    .description('pin the pool to an earlier rendered config, editing no source')
    .argument(...POOL)
    .option('--to <revision>', 'a number or a rendered config from the history (default: the one before)')
    .option('--confirm', 'pin the pool; without it, only show what would happen')
    .action(async (subject: string, options: UndoOptions) =>
      (await import('../commands/rollout-undo.js')).undo(subject, options),
    );
  finish(undo, 'mcfg rollout undo mcp/worker', 'mcfg rollout undo mcp/worker --to 3 --confirm');
}

function defineRepair(program: Command): void {
  const command = program
    .command('repair')
    .description('put back what has drifted on a node, with the least disruption, keeping the edited copies')
    .argument('<node>', 'node/NAME')
    .option('--confirm', 'ask the node to repair itself; without it, only show what would happen')
    .action(async (subject: string, options: RepairOptions) =>
      (await import('../commands/repair.js')).repair(subject, options),
    );
  finish(command, 'mcfg repair node/worker-17', 'mcfg repair node/worker-17 --confirm');
}

function definePrune(program: Command): void {
  const command = program
    .command('prune')
    .description('find old rendered configs, and what is left of nodes that are in no pool')
    .option('--confirm', 'remove them; without it, only list them')
    .addOption(fromDump('confirm'))
    .action(async (options: PruneOptions) => (await import('../commands/prune.js')).prune(options));
  finish(command, 'mcfg prune', 'mcfg prune --confirm');
}

export function defineClusterCommands(program: Command): void {
  defineStatus(program);
  defineWait(program);
  defineRollout(program);
  defineRepair(program);
  definePrune(program);
}
