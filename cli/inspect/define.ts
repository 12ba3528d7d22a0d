import { type Command, Option } from 'commander';
import { withInput } from '../input/options.js';
import { node, operator, osImage, release, showSecrets, withExamples, withOutput } from '../options.js';

const DUMP = 'a saved cluster or a must-gather, to which any -f is applied';

/** The flags that say which config to look inside. */
function withSubject(command: Command): Command {
  return withInput(command, { required: false })
    .option('--from <dump>', DUMP)
    .option('--pool <name>', 'the pool to look in; needed if there are several')
    .addOption(new Option('--config <name>', 'the rendered config to look in, as status names it').conflicts('pool'))
    .addOption(node())
    .addOption(osImage().hideHelp());
}

export function defineExplain(program: Command): void {
  const command = withSubject(
    program.command('explain').description('show which config set something, and whom it overrode'),
  )
    .argument(
      '<target>',
      'a path, PATH:LINE of a generated file, unit, UNIT/DROP-IN, kernel argument, extension, user, or field such as osImageURL',
    )
    .addOption(showSecrets())
    .action(async (target, options) => (await import('./explain.js')).explain(target, options));
  withExamples(
    withOutput(command),
    'mcfg explain /etc/chrony.conf -f machineconfigs/ --pool worker',
    'mcfg explain /etc/kubernetes/kubelet.conf:maxPods --from must-gather/ --pool worker',
  );
}

export function defineCat(program: Command): void {
  const command = withSubject(program.command('cat').description('print the exact bytes that a node would have'))
    .argument('<path>', 'a path on the node, or the name of a unit')
    .action(async (path, options) => (await import('./cat.js')).cat(path, options));
  withExamples(
    command,
    'mcfg cat /etc/chrony.conf -f machineconfigs/ --pool worker',
    'mcfg cat /etc/chrony.conf --from must-gather/ --config rendered-worker-3fa1c07b9e',
  );
}

export function defineDiff(program: Command): void {
  const command = withInput(
    program.command('diff').description('compare two configs, and show what a node does to go from one to the other'),
    { required: false },
  )
    .argument('<old>', 'a file or directory; with -f or --from, the name of a config in it')
    .argument('<new>', 'the same')
    .option('--from <dump>', DUMP)
    .option('--pool <name>', 'compare what each side renders for this pool')
    .addOption(operator())
    .addOption(release())
    .addOption(osImage())
    .addOption(showSecrets())
    .action(async (from, to, options) => (await import('./diff.js')).diff(from, to, options));
  withExamples(
    withOutput(command),
    'mcfg diff old.yaml new.yaml',
    'mcfg diff main/ branch/ --pool worker',
    'mcfg diff --from must-gather/ rendered-worker-3fa1c07b9e rendered-worker-81d2e4a6f0',
  );
}
