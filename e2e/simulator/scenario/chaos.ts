/** Rollouts under faults and administrators' actions that a seed chooses. Once those stop, each must converge. */
import type { KubeObject } from '../../../shared/api/kubernetes.js';
import { API_VERSION, NAMESPACE, NodeAnnotation, ROLE_LABEL } from '../../../shared/api/names.js';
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

function cronJob(name: string, command: string): KubeObject {
  const pod = { restartPolicy: 'Never', containers: [{ name, image: 'registry.example/hook', command: [command] }] };
  const spec = { schedule: '@yearly', suspend: true, jobTemplate: { spec: { template: { spec: pod } } } };
  return { apiVersion: 'batch/v1', kind: 'CronJob', metadata: { name, namespace: NAMESPACE }, spec } as KubeObject;
}
const CRON_JOBS = [cronJob('works', '/bin/true'), cronJob('fails', '/bin/false')];
const HOOKS = ['works', 'works', 'fails', 'missing'].map((cronJob) => [{ cronJob }]);

// In a merge patch, null removes what the seed before set.
const DEFAULTS = { steps: null, soak: null, healthTimeout: null, onFailure: null, drift: 'Repair' };
/** Shorter than a slow boot, so that a good config can halt its pool. */
const HASTY = '5m';
const ROLLOUTS = [
  null,
  DEFAULTS,
  { ...DEFAULTS, steps: [], soak: '0s', healthTimeout: '0s', onFailure: 'Halt' },
  { ...DEFAULTS, steps: [], healthTimeout: '30m', onFailure: 'Halt' },
  { ...DEFAULTS, steps: [1], soak: '300ms' },
  { ...DEFAULTS, steps: [1, '50%'], soak: '10m', healthTimeout: '30m', onFailure: 'Revert' },
  { ...DEFAULTS, steps: [1], healthTimeout: HASTY, onFailure: 'Halt' },
  { ...DEFAULTS, healthTimeout: HASTY, onFailure: 'Revert' },
];
/** A config cannot be told from these, so its pool may rightly halt. A person then resumes it. */
const LOOKS_LIKE_HARM: Fault['type'][] = ['notReady', 'diskPressure', 'failedBoot', 'nodeDeleted'];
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
  { [NodeAnnotation.repairRequested]: 'by hand' },
  { [NodeAnnotation.currentConfig]: 'rendered-worker-forged' },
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
    const hooks = (hooks: object | null): Step => patchPool(pool, { rollout: { hooks } });
    // A master that is removed while it is down counts against quorum until a person says that etcd has dropped it.
    const removal: Step[] =
      role === 'master'
        ? [{ settle: true }, { removeNode: name }, { delete: `MachineConfigNode/${name}` }]
        : [{ removeNode: name }];
    const actions: (() => Disturbance)[] = [
      () => [this.change()],
      () => [this.inSoak(this.change())],
      () => [{ replace: random.pick([`MachineConfigPool/${pool}`, `00-${role}`]) }],
      () => [{ recreate: random.pick([`MachineConfigPool/${pool}`, `00-${role}`]) }],
      () => [{ apply: [{ name, role: pool, ...random.pick(BAD_CONFIGS) }] }, { delete: name }],
      () => [{ apply: [{ name, role, files: { [`/etc/${name}`]: 'x' } }] }, { delete: name }],
      () => [{ pause: pool }, patchPool(pool, { paused: false })],
      () => [windows(CLOSED_WINDOW), windows(null)],
      () => [patchPool(pool, { maxUnavailable: random.pick(BUDGETS) })],
      () => [{ cordon: node }, { uncordon: node }],
      () => [label(!roles.includes('infra')), label(roles.includes('infra'))],
      () => [{ patchNode: { name: node, annotations: random.pick(EDITS) } }],
      () => [{ addNode: { name, roles } }, ...removal],
      () => [{ addNode: { name, roles, tainted: true } }, ...removal],
      () => [{ patchNode: { name: node, annotations: { [NodeAnnotation.rebootRequested]: name } } }],
      () => [hooks({ beforeDrain: random.pick(HOOKS), afterReturn: random.pick(HOOKS) }), hooks(null)],
      () =>
        this.nodes.size > 1 && this.nodes.delete(node)
          ? [{ removeNode: node }, { addNode: { name: node, roles } }]
          : [this.change()],
    ];
    return random.pick([true, false]) ? random.pick(actions)() : this.fault(node);
  }

  /** What real fleets do in a rollout of a good config. None of it may halt a pool. */
  mishaps(): Step[] {
    const { random } = this;
    const node = (): string => random.pick([...this.nodes.keys()]);
    const slowBoots = Array.from({ length: random.between(1, 3) }, () => ({ fault: this.slowBoot(node()) }));
    const flaps = Array.from({ length: random.between(2, 6) }, (): Step => {
      const after = random.pick([`${random.between(0, 400)}ms`, `${random.between(20, 120)}s`]);
      return { after, fault: { type: 'podsNotReady', node: node(), for: `${random.between(1, 15)}s` } };
    });
    const second = random.pick([[], [this.inSoak(this.change())]]);
    return [...slowBoots, this.change(), ...flaps.toSpliced(random.between(0, 2), 0, ...second)];
  }

  /** The clock jumps only once the canary is back, so this falls within the default soak. */
  private inSoak(step: Step): Step {
    return { after: `${this.random.between(20, 100)}s`, ...step };
  }

  private slowBoot(node: string): Fault {
    return { type: 'slowBoot', node, for: `${this.random.between(1, 20)}m` };
  }

  private fault(node: string): Disturbance {
    const { random } = this;
    // Starting the API server again costs as much CPU as the rest of a seed, so it is rare.
    const common = [...NODE_FAULTS, 'controllerKill'] as const;
    const type = random.between(1, 40) === 1 ? 'apiServerRestart' : random.pick(common);
    if (type === 'handEdit')
      return [{ fault: { type, node, path: '/etc/sandbox-role', contents: 'edited by hand\n' } }, { repair: node }];
    if (type === 'slowBoot') return [{ fault: this.slowBoot(node) }];
    const fault: Fault = { type };
    if (NODE_FAULTS.some((name) => name === type)) fault.node = node;
    if (type !== 'failedBoot') fault.for = `${random.between(0, 1500)}ms`;
    return [{ fault }];
  }
}

const later = (random: Random, step: Step, most: number): Step => ({ after: `${random.between(0, most)}ms`, ...step });

function anyTrouble(draw: Draw, random: Random): Step[] {
  const rollouts = draw.pools.map((pool) => ({ pool, rollout: random.pick(ROLLOUTS) }));
  const change = draw.change();
  const disturbances = Array.from({ length: random.between(3, 6) }, () => draw.disturbance());
  const troubles = disturbances.map(([step]) => later(random, step, 400));
  const hasty = rollouts.filter(({ rollout }) => rollout?.healthTimeout === HASTY).map(({ pool }) => pool);
  const mayHalt =
    hasty.length > 0 ||
    troubles.some(({ fault, removeNode }) => removeNode || (fault && LOOKS_LIKE_HARM.includes(fault.type)));
  const resumes = mayHalt ? [...draw.pools, ...draw.pools] : [];
  // An update that is undone takes back the repair that was a part of it, and a person then asks again.
  const repairs = disturbances.flat().filter(({ repair }) => repair);
  return [
    ...rollouts.map(({ pool, rollout }) => patchPool(pool, { maxUnavailable: random.pick(BUDGETS), rollout })),
    // Some troubles are there before the change.
    ...troubles.toSpliced(random.between(0, 1), 0, change),
    ...disturbances.toReversed().flatMap(([, ...undo]) => undo.map((step) => later(random, step, 800))),
    ...hasty.map((pool) => patchPool(pool, { rollout: { healthTimeout: '30m' } })),
    ...resumes.flatMap((resume): Step[] => [{ settle: true }, ...repairs, { resume }]),
  ];
}

export function chaosScenario(seed: number, { workers = WORKERS, goodConfigs }: ChaosShape = {}): Scenario {
  const random = new Random(seed);
  const draw = new Draw(random, seed, workers);
  const steps = goodConfigs
    ? [...draw.pools.map((pool) => patchPool(pool, { maxUnavailable: random.pick(BUDGETS) })), ...draw.mishaps()]
    : anyTrouble(draw, random);
  const infra = [...rolesOfNodes(workers)].filter(([, roles]) => roles.includes('infra'));
  return {
    name: 'chaos',
    description: 'A rollout under faults that the seed chooses',
    cluster: {
      nodes: workers,
      masters: MASTERS,
      objects: [INFRA, ...CRON_JOBS],
      machines: Object.fromEntries(infra.map(([name]) => [name, { labels: { [roleLabel('infra')]: '' } }])),
      bootTime: '100ms',
      workloads: [{ name: 'web', replicas: 4, minAvailable: 2 }],
      daemonSets: ['network'],
    },
    steps: [
      ...steps,
      { expect: { nodes: { '*': { phase: 'idle', config: 'target', cordoned: false } } } },
      { endFaults: true },
    ],
  };
}

interface ChaosShape {
  workers?: number;
  /** Only good configs, under default settings, with slow boots and flapping pods. */
  goodConfigs?: boolean;
}

export interface ChaosOptions extends ChaosShape, Pick<RunOptions, 'timeoutMs'> {
  firstSeed: number;
  runs: number;
  sandbox?: SandboxOptions;
  onResult?: (result: RunResult, sandbox: Sandbox) => void;
}

/** Stops at the first seed that fails, which leaves its logs and disks in the work directory. */
export async function runChaos({
  firstSeed,
  runs,
  timeoutMs,
  onResult,
  ...options
}: ChaosOptions): Promise<RunResult[]> {
  if (options.workers === 0) throw new UserError('a chaos run needs at least one node');
  const results: RunResult[] = [];
  while (results.length < runs && results.every(({ passed }) => passed)) {
    // After an API server restart, kube-controller-manager takes up to half a minute to look at a budget again.
    const sandbox = await startSandbox({
      controllerManager: false,
      ...sandboxOptionsOf(chaosScenario(firstSeed, options)),
      ...options.sandbox,
    });
    try {
      do {
        const seed = firstSeed + results.length;
        const result = await runScenario(
          sandbox,
          chaosScenario(seed, options),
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
