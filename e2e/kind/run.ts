import { randomBytes } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { messageOf } from '../../shared/errors.js';
import { scratchDirectory } from '../simulator/control-plane/processes.js';
import type { KindCluster } from './cluster.js';
import { createCluster } from './create.js';
import { type EngineOptions, findStockEngine } from './engine.js';
import { startLab } from './lab.js';
import { install } from './scenarios/install.js';
import { daemonSetUpdate, uninstall } from './scenarios/lifecycle.js';
import { guardReverts, rebootWithDrain, restartBreaksKubelet } from './scenarios/reboots.js';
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
  signal: AbortSignal;
  say: (line: string) => void;
}

export interface KindResult {
  passed: boolean;
  nodeImage: string;
  /** Up to the first that failed, since each builds on the last. */
  scenarios: { name: string; passed: boolean; seconds: number; detail: string }[];
}

async function runScenarios(cluster: KindCluster, { signal, say }: KindOptions): Promise<KindResult['scenarios']> {
  const results: KindResult['scenarios'] = [];
  for (const { name, run } of SCENARIOS) {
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

async function runIn(options: EngineOptions): Promise<KindResult> {
  const engine = (await findStockEngine(options)) ?? (await startLab(options));
  try {
    const scenarios = await runScenarios(await createCluster(engine, options), options);
    return { passed: scenarios.every(({ passed }) => passed), nodeImage: engine.nodeImage ?? 'stock', scenarios };
  } finally {
    options.say('Removing the cluster');
    await engine.close();
  }
}

/** Builds the image, deploys it on a new kind cluster, runs the scenarios, and removes the cluster. */
export async function runOnKind(options: KindOptions): Promise<KindResult> {
  const name = `mcfg-${randomBytes(3).toString('hex')}`;
  if (options.workdir) {
    await mkdir(options.workdir, { recursive: true });
    return runIn({ ...options, name, workdir: resolve(options.workdir) });
  }
  const scratch = scratchDirectory(join(tmpdir(), 'mcfg-kind-'));
  return runIn({ ...options, name, workdir: scratch.path }).finally(() => scratch.remove());
}
