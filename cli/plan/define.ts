import { type Command, InvalidArgumentError, Option } from 'commander';
import { DISRUPTION_LEVELS } from '../../shared/update/model.js';
import { withInput } from '../input/options.js';
import {
  collect,
  node,
  nodeTime,
  operator,
  os,
  osImage,
  release,
  show,
  showSecrets,
  start,
  withConnection,
  withExamples,
  withOutput,
} from '../options.js';

function disruptionLevel(text: string): string {
  const level = DISRUPTION_LEVELS.find((name) => name.toLowerCase() === text.toLowerCase());
  if (!level) throw new InvalidArgumentError(`Give one of ${DISRUPTION_LEVELS.join(', ')}.`);
  return level;
}

export function definePlan(program: Command): void {
  const command = withInput(program.command('plan').description('show what a change would do to each pool, and why'), {
    required: false,
  })
    .option('--from <dump>', 'a saved cluster or a must-gather (default: the live cluster)')
    .option(
      '--base <path>',
      'what the repository held before: a file, directory or kustomization. What it loses is deleted; repeats',
      collect,
    )
    .addOption(
      new Option('--no-cluster', 'compare with --base alone (the default where there is no kubeconfig)').conflicts([
        'from',
        'kubeconfig',
        'context',
      ]),
    )
    .option(
      '--delete <name>',
      'a MachineConfig to delete, or mcp/NAME, kubeletconfig/NAME and the like; repeats',
      collect,
    )
    .option(
      '--max-disruption <level>',
      `exit 1 if a pool needs more than this: ${DISRUPTION_LEVELS.join(', ')}`,
      disruptionLevel,
    )
    .option('--accept <digest>', "pass --max-disruption if this is the plan's digest; repeats", collect)
    .option('--strict', 'exit 1 for warnings too, and for a drain that is certain to block')
    .option('--timeline', 'say which node goes when, what is waited for, and when it ends')
    .addOption(start().implies({ timeline: true }))
    .addOption(nodeTime('what the last rollout measured, or else 10m').implies({ timeline: true }))
    .addOption(node().conflicts(['maxDisruption', 'accept']))
    .addOption(operator())
    .addOption(release())
    .addOption(os())
    .addOption(osImage())
    .addOption(show())
    .addOption(showSecrets())
    .action(async (options) => (await import('./command.js')).plan(options));
  withExamples(
    withOutput(withConnection(command), ['text', 'json', 'markdown']),
    'mcfg plan -f machineconfigs/',
    'mcfg plan --from prod.yaml -f machineconfigs/ -o markdown --max-disruption Restart',
    'mcfg plan -k overlays/prod --base ../main/overlays/prod --no-cluster --operator upstream',
    'mcfg plan --from must-gather/ --delete 50-ntp',
    'mcfg plan -f release.yaml --timeline --start 2027-03-05T18:00:00Z',
  );
}
