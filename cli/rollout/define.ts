import type { Command } from 'commander';
import { asClusterCommand, fromDump, withExamples } from '../options.js';
import type { HistoryOptions } from './history.js';
import type { PauseOptions } from './pause.js';
import type { RebootOptions } from './reboot.js';
import type { UndoOptions } from './undo.js';

const POOL = ['<pool>', 'mcp/NAME'] as const;

function defineHolds(rollout: Command): void {
  const descriptions = {
    pause: 'start no more nodes; those that are out of service finish',
    resume: 'lift a pause and a halt, or, when there is neither, release the pin that undo set',
    unpin: 'release the pin that undo set, and nothing else',
  };
  for (const verb of ['pause', 'resume', 'unpin'] as const) {
    const command = rollout
      .command(verb)
      .description(descriptions[verb])
      .argument(...POOL)
      .option('--confirm', 'accepted, but not needed')
      .action(async (subject: string, options: PauseOptions) => (await import('./pause.js'))[verb](subject, options));
    asClusterCommand(command, `mcfg rollout ${verb} mcp/worker`);
  }
}

export function defineRollout(program: Command): void {
  const rollout = program
    .command('rollout')
    .description("pause, resume, list or undo a pool's rollouts, or reboot its nodes");
  withExamples(rollout, 'mcfg rollout history mcp/worker', 'mcfg rollout undo mcp/worker --confirm');
  defineHolds(rollout);

  const history = rollout
    .command('history')
    .description('list the rendered configs that the pool has had, and the sources that changed')
    .argument(...POOL)
    .addOption(fromDump())
    .action(async (subject: string, options: HistoryOptions) =>
      (await import('./history.js')).history(subject, options),
    );
  asClusterCommand(history, 'mcfg rollout history mcp/worker');

  const undo = rollout
    .command('undo')
    .description('pin the pool to an earlier rendered config, editing no source')
    .argument(...POOL)
    .option('--to <revision>', 'a number or a rendered config from the history (default: the last that nodes ran well)')
    .option('--confirm', 'pin the pool; without it, only show what would happen')
    .action(async (subject: string, options: UndoOptions) => (await import('./undo.js')).undo(subject, options));
  asClusterCommand(undo, 'mcfg rollout undo mcp/worker', 'mcfg rollout undo mcp/worker --to 3 --confirm');

  const reboot = rollout
    .command('reboot')
    .description('reboot each node once, with the canary, drain and health check of an update')
    .argument('<object>', 'mcp/NAME or node/NAME')
    .option('--cancel', 'drop the reboots that have not begun')
    .option('--confirm', 'go ahead; without it, only list the nodes')
    .action(async (subject: string, options: RebootOptions) => (await import('./reboot.js')).reboot(subject, options));
  asClusterCommand(reboot, 'mcfg rollout reboot mcp/worker --confirm', 'mcfg rollout reboot node/worker-3 --confirm');
}
