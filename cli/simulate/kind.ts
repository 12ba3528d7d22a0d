import { runOnKind } from '../../e2e/kind/run.js';
import { Exit } from '../../shared/exit.js';
import { printJson, printLines, printMessages } from '../output/print.js';
import type { SimulateFlags } from './define.js';
import { interruptible } from './interruptible.js';

export async function simulateOnKind({ workdir, output }: SimulateFlags): Promise<void> {
  const result = await interruptible((signal) => runOnKind({ workdir, signal, say: (line) => printMessages([line]) }));
  const passed = result.scenarios.filter((scenario) => scenario.passed).length;
  if (output === 'json') printJson(result);
  else printLines([`${passed} passed, ${result.scenarios.length - passed} failed`]);
  if (!result.passed) process.exitCode = Exit.finding;
}
