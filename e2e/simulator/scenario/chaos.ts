/** Rollouts under faults and administrators' actions that a seed chooses. Once those stop, each must converge. */
import { API_VERSION, NodeAnnotation, ROLE_LABEL } from '../../../shared/api/names.js';
import type { MachineConfigPool } from '../../../shared/api/pool.js';
import { UserError } from '../../../shared/errors.js';
import { type Sandbox, type SandboxOptions, startSandbox } from '../sandbox.js';
import { roleLabel } from '../setup/blueprint.js';
import { Random } from './faults.js';
import { type RunOptions, runScenario, sandboxOptionsOf } from './run.js';
import { type Fault, NODE_FAULTS, type Scenario, type Step } from './scenario.js';
import type { RunResult } from './summary.js';

const WORKERS = 6;
const MASTERS = 3;
/** One cluster serves this many seeds, which saves starting a control plane for each. */
const SEEDS_PER_CLUSTER = 25;

/** It inherits worker's configs. */
const INFRA: MachineConfigPool = {
  apiVersion: API_VERSION,
  kind: 'MachineConfigPool',
  metadata: { name: 'infra' },
  spec: {
    machineConfigSelector: { matchExpressions: [{ key: ROLE_LABEL, operator: 'In', values: ['worker', 'infra'] }] },
    nodeSelector: { matchLabels: { [roleLabel('infra')]: '' } },
  },
};

// In a merge patch, null removes what the seed before set.
const PLAIN = { steps: [], soak: '0s', healthTimeout: null, onFailure: 'Halt', drift: 'Repair' };
const ROLLOUTS = [
  null,
  PLAIN,
  { ...PLAIN, steps: [1], soak: '300ms' },
  { ...PLAIN, healthTimeout: '10m' },
  { ...PLAIN, steps: [1, '50%'], healthTimeout: '10m', onFailure: 'Revert' },
  // Short enough to pass within a run, so that pools halt.
  { ...PLAIN, steps: [1], healthTimeout: '1s' },
  { ...PLAIN, healthTimeout: '2s', onFailure: 'Revert' },
];
const BUDGETS = [1, 1, 2, 3, '50%'];
/** Open for one minute a week. */
const CLOSED_WINDOW = [{ days: ['Sun'], start: '03:07', end: '03:08' }];
const BAD_CONFIGS = [
  { kernelArguments: ['sim.fault=not-ready'] },
  { kernelArguments: ['sim.fault=crashing-pod'] },
  // Every daemon refuses it and keeps serving: the path leads through a file.
  { files: { '/etc/passwd/chaos': 'x' } },
];
const EDITS: Record<string, string | null>[] = [
  { [NodeAnnotation.desiredConfig]: 'rendered-worker-gone' },
  { [NodeAnnotation.desiredConfig]: null },
  { [NodeAnnotation.desiredDrain]: 'drain-by-hand' },
  { [NodeAnnotation.lastAppliedDrain]: null },
  { [NodeAnnotation.disruptionRequested]: 'forged', [NodeAnnotation.disruptionGranted]: 'forged' },
  { [NodeAnnotation.healthCheck]: '{"version":1' },
];

/** A step, and what puts things right again once the seed's troubles are over. */
type Disturbance = [step: Step, ...undo: Step[]];

const patchPool = (name: string, spec: object): Step => ({ patchPool: { name, spec } });

/** Each node's roles. The last third of the workers are in the custom pool. */
function rolesOfNodes(workers: number): Map<string, string[]> {
  const named = (role: string, count: number): string[] => Array.from({ length: count }, (_, at) => `${role}-${at}`);
  return new Map([
    ...named('master', MASTERS).map((name): [string, string[]] => [name, ['master']]),
    ...named('worker', workers).map((name, at): [string, string[]] => [
      name,
      at < (2 * workers) / 3 ? ['worker'] : ['worker', 'infra'],
    ]),
  ]);
}

/** The choices of one seed. They are about the pools and nodes that its change goes to. */
class Draw {
  readonly pools: string[];
  private readonly role: string;
  private readonly random: Random;
  private readonly seed: number;
  private readonly nodes: Map<string, string[]>;
  private count = 0;

  constructor(random: Random, seed: number, workers: number) {
    this.random = random;
    this.seed = seed;
    this.role = random.pick(['worker', 'worker', 'master']);
    this.pools = this.role === 'master' ? ['master'] : ['worker', 'infra'];
    this.nodes = new Map([...rolesOfNodes(workers)].filter(([, roles]) => roles.includes(this.role)));
  }

  /** A change that reboots. */
  change(): Step {
    const { role } = this;
    const revision = `${this.seed}.${this.count++}`;
    const files = { '/etc/chaos.conf': `${revision}\n` };
    return { apply: [{ name: `50-chaos-${role}`, role, files, kernelArguments: [`chaos=${revision}`] }] };
  }

  disturbance(): Disturbance {
    const { random, role } = this;
    const pool = random.pick(this.pools);
    const [node, roles] = random.pick([...this.nodes]);
    const name = `chaos-${this.seed}-${this.count++}`;
    const label = (isInfra: boolean): Step => ({
      patchNode: { name: node, labels: { [roleLabel('infra')]: isInfra ? '' : null } },
    });
    const windows = (maintenanceWindows: object | null): Step => patchPool(pool, { rollout: { maintenanceWindows } });
    const actions: (() => Disturbance)[] = [
      () => [this.change()],
      () => [{ apply: [{ name, role: pool, ...random.pick(BAD_CONFIGS) }] }, { delete: name }],
      () => [{ apply: [{ name, role, files: { [`/etc/${name}`]: 'x' } }] }, { delete: name }],
      () => [patchPool(pool, { paused: true }), patchPool(pool, { paused: false })],
      () => [windows(CLOSED_WINDOW), windows(null)],
      () => [patchPool(pool, { maxUnavailable: random.pick(BUDGETS) })],
      () => [{ cordon: node }, { uncordon: node }],
      () => [label(!roles.includes('infra')), label(roles.includes('infra'))],
      () => [{ patchNode: { name: node, annotations: random.pick(EDITS) } }],
      () => [{ addNode: { name, roles } }, { removeNode: name }],
      () =>
        this.nodes.size > 1 && this.nodes.delete(node)
          ? [{ removeNode: node }, { addNode: { name: node, roles } }]
          : [this.change()],
    ];
    return random.pick([true, false]) ? random.pick(actions)() : this.fault(node);
  }

  private fault(node: string): Disturbance {
    const { random } = this;
    // Starting the API server again costs as much CPU as the rest of a seed, so it is rare.
    const common = [...NODE_FAULTS, 'controllerKill'] as const;
    const type = random.between(1, 40) === 1 ? 'apiServerRestart' : random.pick(common);
    if (type === 'handEdit')
      return [{ fault: { type, node, path: '/etc/sandbox-role', contents: 'edited by hand\n' } }, { repair: node }];
    const fault: Fault = { type };
    if (NODE_FAULTS.some((name) => name === type)) fault.node = node;
    if (type !== 'failedBoot') fault.for = `${random.between(0, 1500)}ms`;
    return [{ fault }];
  }
}

export function chaosScenario(seed: number, workers = WORKERS): Scenario {
  const random = new Random(seed);
  const draw = new Draw(random, seed, workers);
  const rollouts = new Map(draw.pools.map((pool) => [pool, random.pick(ROLLOUTS)]));
  const settings = [...rollouts].map(([pool, rollout]) =>
    patchPool(pool, { maxUnavailable: random.pick(BUDGETS), rollout }),
  );
  const hasty = draw.pools.filter((pool) => rollouts.get(pool)?.healthTimeout?.endsWith('s'));
  const change = draw.change();
  const disturbances = Array.from({ length: random.between(3, 6) }, () => draw.disturbance());
  const later = (step: Step, most: number): Step => ({ after: `${random.between(0, most)}ms`, ...step });
  const troubles = disturbances.map(([step]) => later(step, 400));
  const undoing = disturbances.toReversed().flatMap(([, ...undo]) => undo.map((step) => later(step, 800)));
  const infra = [...rolesOfNodes(workers)].filter(([, roles]) => roles.includes('infra'));
  return {
    name: 'chaos',
    description: 'A rollout under faults that the seed chooses',
    cluster: {
      nodes: workers,
      masters: MASTERS,
      objects: [INFRA],
      machines: Object.fromEntries(infra.map(([name]) => [name, { labels: { [roleLabel('infra')]: '' } }])),
      bootTime: '100ms',
      workloads: [{ name: 'web', replicas: 4, minAvailable: 2 }],
      daemonSets: ['network'],
    },
    steps: [
      ...settings,
      // Some troubles are there before the change.
      ...troubles.toSpliced(random.between(0, 1), 0, change),
      ...undoing,
      // A fault can make a good config miss a short health timeout. That halt is right, and a person lifts it.
      ...hasty.map((pool) => patchPool(pool, { rollout: { healthTimeout: '10m' } })),
      ...hasty.flatMap((resume): Step[] => [{ settle: true }, { resume }]),
      { expect: { nodes: { '*': { phase: 'idle', config: 'target', cordoned: false } } } },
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
