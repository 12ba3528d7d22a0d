/** `mcfg simulate --vm`: each scenario on a cluster of its own. */
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { messageOf, UserError } from '../../shared/errors.js';
import { inParallel } from '../../shared/runtime/parallel.js';
import { loadScenario, shippedScenarioNames } from '../simulator/scenario/load.js';
import type { Scenario } from '../simulator/scenario/scenario.js';
import { runOnOneCluster, type ScenarioResult, type SuiteOptions } from '../simulator/scenario/suite.js';
import { findAccelerator, VmDriver } from './driver.js';
import { findImages, GUEST_SYSTEMS, type GuestSystem, type Images } from './images.js';

function systemOf({ name, cluster: { os = 'debian' } }: Scenario): GuestSystem {
  const system = GUEST_SYSTEMS.find((each) => each === os);
  if (system) return system;
  throw new UserError(
    `${name} needs ${os}, and no virtual machine runs that`,
    `Set cluster.os to one of ${GUEST_SYSTEMS.join(', ')}.`,
  );
}

/** Puts in the public key for which `sshLogin` has the private one. */
function withKey(scenario: Scenario, { keys }: Images): Scenario {
  const key = readFileSync(join(keys, 'rolled-out.pub'), 'utf8').trim();
  return JSON.parse(JSON.stringify(scenario).replace(/\$\{SSH_KEY\}/g, key));
}

export async function runOnVms(options: SuiteOptions): Promise<ScenarioResult[]> {
  const { only = shippedScenarioNames('vm'), workdir, signal } = options;
  const scenarios = options.own ? [options.own] : only.map((name) => loadScenario(name, 'vm'));
  const systems = scenarios.map(systemOf);
  const runs: { scenario: Scenario; images: Images }[] = [];
  for (const [index, scenario] of scenarios.entries()) {
    runs.push({
      scenario,
      images: await findImages(systems[index] as GuestSystem, { signal, onProgress: options.say }),
    });
  }
  const accelerator = findAccelerator();
  options.say(accelerator === 'kvm' ? 'Using KVM' : 'KVM cannot be used here, so each boot takes about a minute');

  const results = new Map<Scenario, ScenarioResult>();
  // An emulated machine keeps one core busy.
  await inParallel(runs, Math.min(4, availableParallelism()), async ({ scenario, images }) => {
    const { name } = scenario;
    const began = Date.now();
    const seconds = (): number => Math.round((Date.now() - began) / 1000);
    const say = (line: string): void => options.say(`[${name} ${seconds()} s] ${line.replace(`${name}: `, '')}`);
    const own = { ...options, say, workdir: workdir && join(workdir, name) };
    const [result] = await runOnOneCluster(new VmDriver(images, accelerator), [withKey(scenario, images)], own).catch(
      (error) => {
        signal.throwIfAborted();
        say(`FAILED: ${messageOf(error)}`);
        return [{ name, passed: false, seconds: 0, detail: messageOf(error) }];
      },
    );
    if (result) results.set(scenario, { ...result, seconds: seconds() });
  });
  return scenarios.flatMap((scenario) => results.get(scenario) ?? []);
}
