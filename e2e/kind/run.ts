import { randomBytes } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { messageOf, UserError } from '../../shared/errors.js';
import { scratchDirectory } from '../simulator/control-plane/processes.js';
import type { KindCluster } from './cluster.js';
import { createCluster } from './create.js';
import { type EngineOptions, findStockEngine } from './engine.js';
import { startLab } from './lab.js';
import { install } from './scenarios/install.js';
import { daemonSetUpdate, uninstall } from './scenarios/lifecycle.js';
import { guardReverts, rebootWithDrain, restartBreaksKubelet } from './scenarios/reboots.js';
import type { KindScenario } from './scenarios/scenario.js';
import { driftAndRepair, restartByPolicy } from './scenarios/services.js';

const SCENARIOS = [
  install,
  restartByPolicy,
  driftAndRepair,
  rebootWithDrain,
  guardReverts,
  restartBreaksKubelet,
  daemonSetUpdate,
  uninstall,
];

export interface KindOptions {
  /** Kept, with the downloads in it for the next run. Without one, nothing is left behind. */
  workdir?: string;
  /** The ids of the scenarios to run. Unset, all run. */
  only?: string[];
  signal: AbortSignal;
  say: (line: string) => void;
}

export interface KindResult {
  passed: boolean;
  nodeImage: string;
  /** Up to the first that failed, since each builds on the last. */
  scenarios: { name: string; passed: boolean; seconds: number; detail: string }[];
}

/** The named scenarios and those that they need, in the order of a whole run. */
export function chooseScenarios(only: string[] | undefined): KindScenario[] {
  const ids = SCENARIOS.map(({ id }) => id);
  const unknown = only?.find((id) => !ids.includes(id));
  if (unknown !== undefined)
    throw new UserError(`there is no kind scenario named "${unknown}"`, `The names are: ${ids.join(', ')}.`);
  const chosen = new Set([install.id, ...(only ?? ids)]);
  for (const { id, needs = [] } of SCENARIOS.toReversed())
    if (chosen.has(id)) for (const need of needs) chosen.add(need);
  return SCENARIOS.filter(({ id }) => chosen.has(id));
}

async function runScenarios(
  cluster: KindCluster,
  chosen: KindScenario[],
  { signal, say }: KindOptions,
): Promise<KindResult['scenarios']> {
  const results: KindResult['scenarios'] = [];
  for (const { name, run } of chosen) {
    const started = Date.now();
    const outcome = await run(cluster).then(
      (detail) => ({ passed: true, detail }),
      (error) => ({ passed: false, detail: messageOf(error) }),
    );
    signal.throwIfAborted();
    const seconds = Math.round((Date.now() - started) / 1000);
    results.push({ name, seconds, ...outcome });
    say(`${outcome.passed ? 'ok' : 'FAILED'}: ${name} (${seconds} s)\n  ${outcome.detail}`);
    if (outcome.passed) continue;
    say(await cluster.describe());
    break;
  }
  return results;
}

async function runIn(chosen: KindScenario[], options: EngineOptions): Promise<KindResult> {
  const engine = (await findStockEngine(options)) ?? (await startLab(options));
  try {
    const scenarios = await runScenarios(await createCluster(engine, options), chosen, options);
    return { passed: scenarios.every(({ passed }) => passed), nodeImage: engine.nodeImage ?? 'stock', scenarios };
  } finally {
    options.say('Removing the cluster');
    await engine.close();
  }
}

/** Builds the image, deploys it on a new kind cluster, runs the scenarios, and removes the cluster. */
export async function runOnKind(options: KindOptions): Promise<KindResult> {
  const chosen = chooseScenarios(options.only);
  const name = `mcfg-${randomBytes(3).toString('hex')}`;
  if (options.workdir) {
    await mkdir(options.workdir, { recursive: true });
    return runIn(chosen, { ...options, name, workdir: resolve(options.workdir) });
  }
  const scratch = scratchDirectory(join(tmpdir(), 'mcfg-kind-'));
  return runIn(chosen, { ...options, name, workdir: scratch.path }).finally(() => scratch.remove());
}
