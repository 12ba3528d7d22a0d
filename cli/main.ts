#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { errorCode, messageOf, UserError } from '../shared/errors.js';
import { Exit } from '../shared/exit.js';
import { packageVersion } from '../shared/runtime/package.js';
import { defineCat, defineDiff, defineExplain } from './inspect/define.js';
import { defineNodeCommands } from './node/define.js';
import { printable } from './output/text.js';
import { definePlan } from './plan/define.js';
import { definePrune } from './prune/define.js';
import { defineConvert, defineGenerate, defineRender } from './render/define.js';
import { defineRepair } from './repair/define.js';
import { defineRollout } from './rollout/define.js';
import { defineServiceCommands } from './services/define.js';
import { defineSimulationCommands } from './simulate/define.js';
import { defineStatus, defineWait } from './status/define.js';
import { defineUninstall } from './uninstall/define.js';
import { defineValidate } from './validate/define.js';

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
  // A message indents its own further lines. Any other line break came from a user's text.
  const lines = [
    ...messageOf(error).split('\n  '),
    ...(error instanceof UserError && error.hint ? error.hint.split('\n  ') : []),
  ];
  process.stderr.write(`error: ${lines.map(printable).join('\n  ')}\n`);
  if (process.env.MCFG_DEBUG && error instanceof Error) process.stderr.write(`${error.stack}\n`);
}

const program = new Command('mcfg')
  .description('Keeps the operating system of Kubernetes nodes in a declared state.')
  .version(packageVersion())
  .showSuggestionAfterError()
  .exitOverride();

// Each folder's define.ts holds only flags and help, and imports its command when it runs, which keeps start-up short.
const GROUPS = {
  'Offline:': [
    defineRender,
    defineValidate,
    defineConvert,
    defineGenerate,
    defineExplain,
    defineCat,
    defineDiff,
    definePlan,
  ],
  'One node, no cluster:': [defineNodeCommands],
  'Simulated clusters:': [defineSimulationCommands],
  'In a cluster:': [defineStatus, defineWait, defineRollout, defineRepair, definePrune, defineUninstall],
  'Long-running processes:': [defineServiceCommands],
};
for (const [heading, commands] of Object.entries(GROUPS)) {
  for (const define of commands) define(program.commandsGroup(heading));
}

program.parseAsync().catch(report);
