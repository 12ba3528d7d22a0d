import { type Command, Option } from 'commander';
import { durationOption, withConnection, withExamples, withOutput } from '../options.js';
import type { UninstallOptions } from './uninstall.js';

export function defineUninstall(program: Command): void {
  const command = program
    .command('uninstall')
    .description("remove mcfg from a cluster, leaving the nodes' files and your configs as they are")
    .option('--confirm', 'do it; without this, only list what would go')
    .option('--purge', 'delete the CRDs too, and so every MachineConfig and pool')
    .addOption(
      new Option('--nodes-only', 'stop mcfg and release the nodes, but leave the other objects, as for Helm').conflicts(
        'purge',
      ),
    )
    .addOption(
      durationOption(
        '--timeout <duration>',
        'how long to wait for the controller to stop, then for guards, then for the daemons',
        60,
      ),
    )
    .action(async (options: UninstallOptions) => (await import('./uninstall.js')).uninstall(options));
  withExamples(withOutput(withConnection(command)), 'mcfg uninstall', 'mcfg uninstall --confirm');
}
