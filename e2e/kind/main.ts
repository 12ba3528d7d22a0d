/** `npm run e2e:kind [-- --workdir DIR]` */
import { parseArgs } from 'node:util';
import { interruptible } from '../../cli/simulate/interruptible.js';
import { messageOf, UserError } from '../../shared/errors.js';
import { Exit } from '../../shared/exit.js';
import { runOnKind } from './run.js';

try {
  const { workdir } = parseArgs({ options: { workdir: { type: 'string' } } }).values;
  const { passed, scenarios } = await interruptible((signal) => runOnKind({ workdir, signal, say: console.log }));
  const failed = scenarios.filter((scenario) => !scenario.passed).length;
  console.log(`${scenarios.length - failed} passed, ${failed} failed`);
  process.exitCode = passed ? Exit.ok : Exit.finding;
} catch (error) {
  console.error(`error: ${messageOf(error)}`);
  if (error instanceof UserError && error.hint) console.error(`  ${error.hint}`);
  process.exitCode = Exit.couldNotRun;
}
