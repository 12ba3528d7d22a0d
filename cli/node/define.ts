import type { Command } from 'commander';
import { withInput } from '../input/options.js';
import { withExamples, withOutput } from '../options.js';

function withRoot(command: Command): Command {
  return withOutput(withInput(command)).requiredOption(
    '--root <directory>',
    "the node's root; with any but /, nothing outside it is touched or run",
  );
}

function defineApply(program: Command): void {
  const command = withRoot(program.command('apply').description("bring one root to a config, as a node's daemon does"))
    .option('--dry-run', 'check and show the update, and change nothing')
    .option('--skip-reboot', 'with --root /, leave the reboot to you')
    .action(async (options) => (await import('./apply.js')).apply(options));
  withExamples(
    command,
    'mcfg render -f machineconfigs/ --pool worker | mcfg apply -f - --root ./node',
    'mcfg apply -f rendered.yaml -f machineconfiguration.yaml --root / --dry-run',
  );
}

function defineVerify(program: Command): void {
  const command = withRoot(program.command('verify').description('list where one root differs from a config')).action(
    async (options) => (await import('./verify.js')).verify(options),
  );
  withExamples(command, 'mcfg verify -f /etc/machine-config-daemon/currentconfig --root /');
}

export function defineNodeCommands(program: Command): void {
  defineApply(program);
  defineVerify(program);
}
