import type { Command } from 'commander';

export function defineServiceCommands(_program: Command): void {}
