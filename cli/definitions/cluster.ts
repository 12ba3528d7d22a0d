import type { Command } from 'commander';

export function defineClusterCommands(_program: Command): void {}
