#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { errorCode, messageOf, UserError } from '../shared/errors.js';
import { packageVersion } from '../shared/runtime/package.js';
import { defineClusterCommands } from './definitions/cluster.js';
import { defineNodeCommands } from './definitions/node.js';
import { defineOfflineCommands } from './definitions/offline.js';
import { defineServiceCommands } from './definitions/services.js';
import { defineSimulationCommands } from './definitions/simulation.js';
import { Exit } from './exit.js';

// A reader that stops early, such as `head`, is not a failure.
process.stdout.on('error', (error) => {
  if (errorCode(error) !== 'EPIPE') report(error);
  process.exit();
});

// What escapes a command, from a timer or a stream, is still no reason to show a stack trace.
process.on('uncaughtException', (error) => {
  report(error);
  process.exit();
});

function report(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? Exit.ok : Exit.couldNotRun;
    return;
  }
  process.exitCode = Exit.couldNotRun;
  process.stderr.write(`error: ${messageOf(error)}\n`);
  if (error instanceof UserError && error.hint) process.stderr.write(`  ${error.hint}\n`);
  if (process.env.MCFG_DEBUG && error instanceof Error) process.stderr.write(`${error.stack}\n`);
}

const program = new Command('mcfg')
  .description('Keeps the operating system of Kubernetes nodes in a declared state.')
  .version(packageVersion())
  .showSuggestionAfterError()
  .exitOverride();

// Definitions hold only flags and help. Each imports its command when it runs, which keeps start-up short.
defineOfflineCommands(program.commandsGroup('Offline:'));
defineNodeCommands(program.commandsGroup('One node, no cluster:'));
defineSimulationCommands(program.commandsGroup('Simulated clusters:'));
defineClusterCommands(program.commandsGroup('In a cluster:'));
defineServiceCommands(program.commandsGroup('Long-running processes:'));

await program.parseAsync().catch(report);
