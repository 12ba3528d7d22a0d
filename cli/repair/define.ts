import type { Command } from 'commander';
import { asClusterCommand } from '../options.js';
import type { RepairOptions } from './repair.js';

export function defineRepair(program: Command): void {
  const command = program
    .command('repair')
    .description('put back what has drifted on a node, with the least disruption, keeping the edited copies')
    .argument('<node>', 'node/NAME')
    .option('--confirm', 'ask the node to repair itself; without it, only show what would happen')
    .action(async (subject: string, options: RepairOptions) => (await import('./repair.js')).repair(subject, options));
  asClusterCommand(command, 'mcfg repair node/worker-17', 'mcfg repair node/worker-17 --confirm');
}
