import type { Command } from 'commander';
import { asClusterCommand, fromDump } from '../options.js';
import type { PruneOptions } from './prune.js';

export function definePrune(program: Command): void {
  const command = program
    .command('prune')
    .description('find old rendered configs, and what is left of nodes that are in no pool')
    .option('--confirm', 'remove them; without it, only list them')
    .addOption(fromDump('confirm'))
    .action(async (options: PruneOptions) => (await import('./prune.js')).prune(options));
  asClusterCommand(command, 'mcfg prune', 'mcfg prune --confirm');
}
