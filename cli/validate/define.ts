import type { Command } from 'commander';
import { withInput } from '../input/options.js';
import { operator, os, release, withExamples, withOutput } from '../options.js';

export function defineValidate(program: Command): void {
  const command = withInput(program.command('validate').description('report every problem in some configs'))
    .option('--strict', 'fail on warnings too')
    .addOption(operator())
    .addOption(release())
    .addOption(os())
    .action(async (options) => (await import('./validate.js')).validate(options));
  withExamples(withOutput(command, ['text', 'json', 'sarif']), 'mcfg validate -R -f machineconfigs/ --strict');

  const schema = program.command('schema').description("print a JSON Schema of mcfg's kinds, for editors");
  schema.action(async () => (await import('./schema.js')).printSchema());
  withExamples(schema, 'mcfg schema > mcfg.schema.json');
}
