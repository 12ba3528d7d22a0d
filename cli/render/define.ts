import type { Command } from 'commander';
import { withInput } from '../input/options.js';
import { osImage, withExamples, withOutput } from '../options.js';

const OBJECT_FORMATS = ['yaml', 'json'];

export function defineRender(program: Command): void {
  const command = withInput(program.command('render').description("print a pool's rendered MachineConfig"))
    .option('--pool <name>', 'the pool to render (default: a List of all)')
    .addOption(osImage())
    .action(async (options) => (await import('./render.js')).render(options));
  withExamples(withOutput(command, OBJECT_FORMATS), 'mcfg render -f machineconfigs/ --pool worker');
}

export function defineConvert(program: Command): void {
  const command = withInput(program.command('convert').description('print configs in another Ignition spec version'))
    .requiredOption('--to <version>', '2.2, or 3.0 to 3.5')
    .action(async (options) => (await import('./convert.js')).convert(options));
  withExamples(withOutput(command, OBJECT_FORMATS), 'mcfg convert -f 50-legacy.yaml --to 3.5');
}

export function defineGenerate(program: Command): void {
  const description = 'print the MachineConfigs made from Butane files, KubeletConfigs, mirror sets and the like';
  const command = withInput(program.command('generate').description(description))
    .option('--from <dump>', 'a saved cluster or a must-gather directory, for its pools and base configs')
    .action(async (options) => (await import('./generate.js')).generate(options));
  withExamples(
    withOutput(command, OBJECT_FORMATS),
    'mcfg generate -f 99-worker-chrony.bu | kubectl apply -f -',
    'mcfg generate -f kubeletconfig.yaml --from prod.yaml',
  );
}
