/** `npm start`: the default scenario, or, where no control plane can be had, the parts of it that need none. */
import { execa } from 'execa';
import { runWithoutCluster } from '../e2e/simulator/without-cluster.js';
import { messageOf } from '../shared/errors.js';
import { Exit } from '../shared/exit.js';
import { packagePath } from '../shared/runtime/package.js';
import { stopSignal } from '../shared/runtime/stop-signal.js';

// Tests run a bundle of their own, so that they need no build.
const bin = process.env.MCFG_BIN ?? packagePath('dist', 'mcfg.js');
const flags = process.argv.slice(2);
const signal = stopSignal();

const { exitCode = Exit.couldNotRun } = await execa(process.execPath, [bin, 'simulate', ...flags], {
  stdio: 'inherit',
  reject: false,
  cancelSignal: signal,
});
process.exitCode = exitCode;

if (exitCode === Exit.couldNotRun && flags.length === 0 && !signal.aborted) {
  try {
    await runWithoutCluster(bin);
    process.exitCode = Exit.ok;
  } catch (error) {
    console.error(`error: ${messageOf(error)}`);
    process.exitCode = Exit.finding;
  }
}
