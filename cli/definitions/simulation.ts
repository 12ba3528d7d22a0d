import type { Command } from 'commander';

export function defineSimulationCommands(_program: Command): void {}
