/** Several scenarios on real nodes, as `simulate --kind` and `--vm` run them. */
import { messageOf } from '../../../shared/errors.js';
import type { NodeDriver } from '../driver.js';
import { type AnySandbox, Sandbox } from '../sandbox.js';
import { runScenario, sandboxOptionsOf } from './run.js';
import type { Scenario } from './scenario.js';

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

async function failuresOf(
  sandbox: AnySandbox,
  scenario: Scenario,
  firstEvent: number,
  { timeoutMs, say }: SuiteOptions,
): Promise<string[]> {
  const onTitle = (title: string): void => say(`${scenario.name}: ${title}`);
  const { passed, checkpoints, violations, problems } = await runScenario(
    sandbox,
    scenario,
    { timeoutMs, onTitle, onUnmet: (unmet) => onTitle(`not yet: ${unmet.join('; ')}`) },
    firstEvent,
  );
  return passed
    ? []
    : [...checkpoints.flatMap(({ unmet }) => unmet), ...violations.map(({ message }) => message), ...problems];
}

/** Runs them in order on one cluster, which the first describes, up to the first that fails. */
export async function runOnOneCluster(
  driver: NodeDriver,
  scenarios: [Scenario, ...Scenario[]],
  options: SuiteOptions & {
    /** What a person would look at first after a failure. */ describe?: () => Promise<string>;
  },
): Promise<ScenarioResult[]> {
  const { workdir, signal, say, describe } = options;
  const cluster = sandboxOptionsOf(scenarios[0]);
  const defaults = { ...cluster.defaults, soakMs: cluster.defaults?.soakMs ?? REAL_SOAK_MS };
  const sandbox = await Sandbox.start(driver, { ...cluster, defaults, workdir, signal, onProgress: say });
  const results: ScenarioResult[] = [];
  try {
    for (const scenario of scenarios) {
      const [began, firstEvent] = [Date.now(), results.length === 0 ? 0 : sandbox.history.events.length];
      const failures = await failuresOf(sandbox, scenario, firstEvent, options).catch((error) => [messageOf(error)]);
      signal.throwIfAborted();
      const [passed, seconds] = [failures.length === 0, Math.round((Date.now() - began) / 1000)];
      const detail = passed ? (scenario.description ?? '') : failures.join('\n  ');
      results.push({ name: scenario.name, passed, seconds, detail });
      say(`${passed ? 'ok' : 'FAILED'}: ${scenario.name} (${seconds} s)\n  ${detail}`);
      if (passed) continue;
      if (describe) say(await describe());
      break;
    }
    return results;
  } finally {
    await sandbox.stop();
  }
}
