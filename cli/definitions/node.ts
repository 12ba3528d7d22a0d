import type { Command } from 'commander';

export function defineNodeCommands(_program: Command): void {}
