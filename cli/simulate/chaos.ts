import { runChaos } from '../../e2e/simulator/scenario/chaos.js';
import { Exit } from '../../shared/exit.js';
import { printJson, printLines } from '../output/print.js';
import { count } from '../output/text.js';
import { clusterOfFlags, say } from './cluster-flags.js';
import type { SimulateFlags } from './define.js';
import { interruptible } from './interruptible.js';
import { checkReportFile, writeReport } from './report-file.js';
import { chaosLines } from './view.js';

export async function simulateChaos(runs: number, flags: SimulateFlags): Promise<void> {
  const { seed: firstSeed, workdir, report, timeout: timeoutMs, output } = flags;
  const { nodes: workers } = await clusterOfFlags(flags);
  if (report) checkReportFile(report);
  const results = await interruptible((signal) =>
    runChaos({
      firstSeed,
      runs,
      workers,
      timeoutMs,
      sandbox: { workdir, signal, onProgress: say },
      onResult: (result, sandbox) => {
        if (output === 'text') printLines(chaosLines(result));
        if (report && (!result.passed || result.seed === firstSeed + runs - 1))
          writeReport(report, sandbox, result, flags.showSecrets);
      },
    }),
  );
  const failed = results.find(({ passed }) => !passed);
  const violations = results.flatMap((result) => result.violations);
  if (output === 'json')
    printJson({ passed: !failed, converged: results.every(({ converged }) => converged), violations, runs: results });
  else if (!failed) printLines([`Passed: ${count(results.length, 'seed')}, with no budget exceeded and no node lost.`]);
  if (!failed) return;
  process.exitCode = Exit.finding;
  const size = workers === undefined ? '' : ` --nodes ${workers}`;
  say(
    `error: seed ${failed.seed} failed. For the same faults again: mcfg simulate --chaos 1 --seed ${failed.seed}${size}`,
  );
}
