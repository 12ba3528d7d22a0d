import { type Command, InvalidArgumentError } from 'commander';
import { collect, osImage, showSecrets, withConnection, withExamples, withInput, withOutput } from '../options.js';
import { DISRUPTION_LEVELS } from './model.js';

function disruptionLevel(text: string): string {
  const level = DISRUPTION_LEVELS.find((name) => name.toLowerCase() === text.toLowerCase());
  if (!level) throw new InvalidArgumentError(`Give one of ${DISRUPTION_LEVELS.join(', ')}.`);
  return level;
}

export function definePlan(program: Command): void {
  const command = withInput(program.command('plan').description('show what a change would do to each pool, and why'), {
    required: false,
  })
    .option('--from <dump>', 'a saved cluster or a must-gather directory (default: the live cluster)')
    .option('--delete <name>', 'a MachineConfig to delete, or mcp/NAME for a pool; repeats', collect)
    .option(
      '--max-disruption <level>',
      `exit 1 if a pool needs more than this: ${DISRUPTION_LEVELS.join(', ')}`,
      disruptionLevel,
    )
    .addOption(osImage())
    .addOption(showSecrets())
    .action(async (options) => (await import('./command.js')).plan(options));
  withExamples(
    withOutput(withConnection(command), ['text', 'json', 'markdown']),
    'mcfg plan -f machineconfigs/',
    'mcfg plan --from prod.yaml -f machineconfigs/ -o markdown --max-disruption Restart',
    'mcfg plan --from must-gather/ --delete 50-ntp',
  );
}
