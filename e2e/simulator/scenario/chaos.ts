/** Rollouts under faults that a seed chooses. Once the faults stop, every one of them must converge. */
import type { RolloutSpec } from '../../../shared/api/pool.js';
import { UserError } from '../../../shared/errors.js';
import { type Sandbox, type SandboxOptions, startSandbox } from '../sandbox.js';
import { Random } from './faults.js';
import { type RunOptions, runScenario, sandboxOptionsOf } from './run.js';
import { CLUSTER_FAULTS, type Fault, NODE_FAULTS, type Scenario, type Step } from './scenario.js';
import type { RunResult } from './summary.js';

const WORKERS = 6;
/** One cluster serves this many seeds, which saves starting a control plane for each. */
const SEEDS_PER_CLUSTER = 25;
const FILE = '/etc/chaos.conf';

// The health timeout is long enough never to pass: a halt is right, but is not convergence.
const ROLLOUTS: RolloutSpec[] = [
  { steps: [], soak: '0s', healthTimeout: undefined, onFailure: 'Halt' },
  { steps: [1], soak: '300ms', healthTimeout: undefined, onFailure: 'Halt' },
  { steps: [], soak: '0s', healthTimeout: '10m', onFailure: 'Halt' },
  { steps: [1, '50%'], soak: '0s', healthTimeout: '10m', onFailure: 'Revert' },
];

function randomFault(random: Random, workers: number): Step {
  const type = random.pick([...NODE_FAULTS, ...NODE_FAULTS, ...CLUSTER_FAULTS]);
  const fault: Fault = { type };
  if (NODE_FAULTS.some((name) => name === type)) fault.node = `worker-${random.between(0, workers - 1)}`;
  if (type === 'handEdit') Object.assign(fault, { path: '/etc/sandbox-role', contents: 'edited by hand\n' });
  else if (type !== 'failedBoot') fault.for = `${random.between(0, 1500)}ms`;
  return { after: `${random.between(0, 400)}ms`, fault };
}

export function chaosScenario(seed: number, workers = WORKERS): Scenario {
  const random = new Random(seed);
  const config = (revision: string): Step => ({
    apply: [{ name: '50-chaos', files: { [FILE]: `${revision}\n` }, kernelArguments: [`chaos=${revision}`] }],
  });
  const { healthTimeout, ...rollout } = random.pick(ROLLOUTS);
  // In a merge patch, null removes what the seed before set.
  const spec = {
    maxUnavailable: random.pick([1, 2, 3, '50%']),
    rollout: { ...rollout, drift: 'Repair', healthTimeout: healthTimeout ?? null },
  };
  const trouble = Array.from({ length: random.between(3, 6) }, () => randomFault(random, workers));
  const last = random.pick([`${seed}`, `${seed}b`]);
  if (last !== `${seed}`) trouble.splice(random.between(1, trouble.length), 0, config(last));
  const settled = { phase: 'idle', config: 'target', cordoned: false, files: { [FILE]: `${last}\n` } } as const;
  return {
    name: 'chaos',
    description: 'A rollout under faults that the seed chooses',
    cluster: {
      nodes: workers,
      bootTime: '100ms',
      workloads: [{ name: 'web', replicas: 4, minAvailable: 2 }],
      daemonSets: ['network'],
    },
    steps: [
      { patchPool: { name: 'worker', spec } },
      { expect: {} },
      config(`${seed}`),
      ...trouble,
      { expect: { nodes: { '*': settled } } },
      { endFaults: true },
    ],
  };
}

export interface ChaosOptions extends Pick<RunOptions, 'timeoutMs'> {
  firstSeed: number;
  runs: number;
  workers?: number;
  sandbox?: SandboxOptions;
  onResult?: (result: RunResult, sandbox: Sandbox) => void;
}

/** Stops at the first seed that fails, which leaves its logs and disks in the work directory. */
export async function runChaos({
  firstSeed,
  runs,
  workers,
  timeoutMs,
  onResult,
  ...options
}: ChaosOptions): Promise<RunResult[]> {
  if (workers === 0) throw new UserError('a chaos run needs at least one node');
  const results: RunResult[] = [];
  while (results.length < runs && results.every(({ passed }) => passed)) {
    // After an API server restart, kube-controller-manager takes up to half a minute to look at a budget again.
    const sandbox = await startSandbox({
      controllerManager: false,
      ...sandboxOptionsOf(chaosScenario(firstSeed, workers)),
      ...options.sandbox,
    });
    try {
      do {
        const seed = firstSeed + results.length;
        const result = await runScenario(
          sandbox,
          chaosScenario(seed, workers),
          { seed, timeoutMs },
          sandbox.history.events.length,
        );
        results.push(result);
        onResult?.(result, sandbox);
      } while (results.length < runs && results.length % SEEDS_PER_CLUSTER !== 0 && results.at(-1)?.passed);
    } finally {
      await sandbox.stop();
    }
  }
  return results;
}
