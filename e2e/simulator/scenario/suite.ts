/** Several scenarios on real nodes, as `simulate --kind` and `--vm` run them. */
import { messageOf } from '../../../shared/errors.js';
import type { NodeDriver } from '../driver.js';
import { Sandbox } from '../sandbox.js';
import { runScenario, sandboxOptionsOf } from './run.js';
import type { Scenario } from './scenario.js';
import { failuresOf } from './summary.js';

/** Real nodes cannot skip a soak. */
const REAL_SOAK_MS = 5000;

export interface SuiteOptions {
  /** Kept, with the downloads and images in it for the next run. */
  workdir?: string;
  /** Names of shipped scenarios, or files. Unset, all of the driver's own run. */
  only?: string[];
  /** Runs in place of those. */
  own?: Scenario;
  /** For each wait. */
  timeoutMs?: number;
  signal: AbortSignal;
  say: (line: string) => void;
}

export interface ScenarioResult {
  name: string;
  passed: boolean;
  seconds: number;
  /** What it shows, or why it failed. */
  detail: string;
}

/** Runs them in order on one cluster, which the first describes, up to the first that fails. */
export async function runOnOneCluster(
  driver: NodeDriver,
  scenarios: [Scenario, ...Scenario[]],
  options: SuiteOptions,
): Promise<ScenarioResult[]> {
  const { workdir, timeoutMs, signal, say } = options;
  const cluster = sandboxOptionsOf(scenarios[0]);
  const defaults = { ...cluster.defaults, soakMs: cluster.defaults?.soakMs ?? REAL_SOAK_MS };
  const sandbox = await Sandbox.start(driver, { ...cluster, defaults, workdir, signal, onProgress: say });
  const results: ScenarioResult[] = [];
  try {
    for (const scenario of scenarios) {
      const [began, firstEvent] = [Date.now(), results.length === 0 ? 0 : sandbox.history.events.length];
      const onTitle = (title: string): void => say(`${scenario.name}: ${title}`);
      const onUnmet = (unmet: string[]): void => onTitle(`not yet: ${unmet.join('; ')}`);
      const failures = await runScenario(sandbox, scenario, { timeoutMs, onTitle, onUnmet }, firstEvent).then(
        (result) => (result.passed ? [] : failuresOf(result)),
        (error) => [messageOf(error)],
      );
      signal.throwIfAborted();
      const [passed, seconds] = [failures.length === 0, Math.round((Date.now() - began) / 1000)];
      const detail = passed ? (scenario.description ?? '') : failures.join('\n  ');
      results.push({ name: scenario.name, passed, seconds, detail });
      say(`${passed ? 'ok' : 'FAILED'}: ${scenario.name} (${seconds} s)\n  ${detail}`);
      if (passed) continue;
      if (driver.describe) say(await driver.describe());
      break;
    }
    return results;
  } finally {
    await sandbox.stop();
  }
}
