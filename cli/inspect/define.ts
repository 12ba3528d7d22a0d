import type { Command } from 'commander';
import { osImage, showSecrets, withExamples, withInput, withOutput } from '../options.js';

export function defineExplain(program: Command): void {
  const command = withInput(
    program.command('explain').description('show which config set something, and whom it overrode'),
  )
    .argument('<target>', 'a path, unit, UNIT/DROP-IN, kernel argument, extension, user, or field such as osImageURL')
    .option('--pool <name>', 'the pool to look in; needed if there are several')
    .addOption(osImage().hideHelp())
    .addOption(showSecrets())
    .action(async (target, options) => (await import('./explain.js')).explain(target, options));
  withExamples(
    withOutput(command),
    'mcfg explain /etc/chrony.conf -f machineconfigs/ --pool worker',
    'kubectl get mc,mcp -o yaml | mcfg explain kubelet.service -f - --pool worker',
  );
}

export function defineCat(program: Command): void {
  const command = withInput(program.command('cat').description('print the exact bytes that a node would have'))
    .argument('<path>', 'a path on the node, or the name of a unit')
    .option('--pool <name>', 'the pool to look in; needed if there are several')
    .addOption(osImage().hideHelp())
    .action(async (path, options) => (await import('./cat.js')).cat(path, options));
  withExamples(command, 'mcfg cat /etc/chrony.conf -f machineconfigs/ --pool worker');
}

export function defineDiff(program: Command): void {
  const command = withInput(
    program.command('diff').description('compare two configs as decoded files, units and OS settings'),
    { required: false },
  )
    .argument('<old>', 'a file or directory; with -f, the name of a config in it')
    .argument('<new>', 'the same')
    .option('--pool <name>', 'compare what each side renders for this pool')
    .addOption(osImage())
    .addOption(showSecrets())
    .action(async (from, to, options) => (await import('./diff.js')).diff(from, to, options));
  withExamples(
    withOutput(command),
    'mcfg diff old.yaml new.yaml',
    'mcfg diff main/ branch/ --pool worker',
    'kubectl get mc -o yaml | mcfg diff -f - rendered-worker-OLD rendered-worker-NEW',
  );
}
