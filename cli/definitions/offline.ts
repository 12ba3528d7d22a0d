import type { Command } from 'commander';

export function defineOfflineCommands(_program: Command): void {}
