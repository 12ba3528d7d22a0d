import { type Command, InvalidArgumentError, Option } from 'commander';
import { DISRUPTION_LEVELS } from '../plan/disruption.js';
import { collect, withConnection, withExamples, withInput, withOutput } from './options.js';

const OBJECT_FORMATS = ['yaml', 'json'];

const osImage = (): Option =>
  new Option('--os-image <image>', 'the default OS image, if no ControllerConfig gives one');
const showSecrets = (): Option => new Option('--show-secrets', 'show what looks like a password, key or token');

function disruptionLevel(text: string): string {
  const level = DISRUPTION_LEVELS.find((name) => name.toLowerCase() === text.toLowerCase());
  if (!level) throw new InvalidArgumentError(`Give one of ${DISRUPTION_LEVELS.join(', ')}.`);
  return level;
}

function defineRender(program: Command): void {
  const command = withInput(program.command('render').description("print a pool's rendered MachineConfig"))
    .option('--pool <name>', 'the pool to render (default: a List of all)')
    .addOption(osImage())
    .action(async (options) => (await import('../commands/render.js')).render(options));
  withExamples(withOutput(command, OBJECT_FORMATS), 'mcfg render -f machineconfigs/ --pool worker');
}

function defineValidate(program: Command): void {
  const command = withInput(program.command('validate').description('report every problem in some configs'))
    .option('--strict', 'fail on warnings too')
    .action(async (options) => (await import('../commands/validate.js')).validate(options));
  withExamples(withOutput(command), 'mcfg validate -R -f machineconfigs/ --strict');
}

function defineConvert(program: Command): void {
  const command = withInput(program.command('convert').description('print configs in another Ignition spec version'))
    .requiredOption('--to <version>', '2.2, or 3.0 to 3.5')
    .action(async (options) => (await import('../commands/convert.js')).convert(options));
  withExamples(withOutput(command, OBJECT_FORMATS), 'mcfg convert -f 50-legacy.yaml --to 3.5');
}

function defineExplain(program: Command): void {
  const command = withInput(
    program.command('explain').description('show which config set something, and whom it overrode'),
  )
    .argument('<target>', 'a path, unit, UNIT/DROP-IN, kernel argument, extension, user, or field such as osImageURL')
    .option('--pool <name>', 'the pool to look in; needed if there are several')
    .addOption(osImage().hideHelp())
    .addOption(showSecrets())
    .action(async (target, options) => (await import('../commands/explain.js')).explain(target, options));
  withExamples(
    withOutput(command),
    'mcfg explain /etc/chrony.conf -f machineconfigs/ --pool worker',
    'kubectl get mc,mcp -o yaml | mcfg explain kubelet.service -f - --pool worker',
  );
}

function defineCat(program: Command): void {
  const command = withInput(program.command('cat').description('print the exact bytes that a node would have'))
    .argument('<path>', 'a path on the node, or the name of a unit')
    .option('--pool <name>', 'the pool to look in; needed if there are several')
    .addOption(osImage().hideHelp())
    .action(async (path, options) => (await import('../commands/cat.js')).cat(path, options));
  withExamples(command, 'mcfg cat /etc/chrony.conf -f machineconfigs/ --pool worker');
}

function defineDiff(program: Command): void {
  const command = withInput(
    program.command('diff').description('compare two configs as decoded files, units and OS settings'),
    { required: false },
  )
    .argument('<old>', 'a file or directory; with -f, the name of a config in it')
    .argument('<new>', 'the same')
    .option('--pool <name>', 'compare what each side renders for this pool')
    .addOption(osImage())
    .addOption(showSecrets())
    .action(async (from, to, options) => (await import('../commands/diff.js')).diff(from, to, options));
  withExamples(
    withOutput(command),
    'mcfg diff old.yaml new.yaml',
    'mcfg diff main/ branch/ --pool worker',
    'kubectl get mc -o yaml | mcfg diff -f - rendered-worker-OLD rendered-worker-NEW',
  );
}

function definePlan(program: Command): void {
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
    .action(async (options) => (await import('../commands/plan.js')).plan(options));
  withExamples(
    withOutput(withConnection(command), ['text', 'json', 'markdown']),
    'mcfg plan -f machineconfigs/',
    'mcfg plan --from prod.yaml -f machineconfigs/ -o markdown --max-disruption Restart',
    'mcfg plan --from must-gather/ --delete 50-ntp',
  );
}

export function defineOfflineCommands(program: Command): void {
  for (const define of [
    defineRender,
    defineValidate,
    defineConvert,
    defineExplain,
    defineCat,
    defineDiff,
    definePlan,
  ]) {
    define(program);
  }
}
