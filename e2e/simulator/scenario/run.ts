import type { KubeObject } from '../../../shared/api/kubernetes.js';
import { NodeAnnotation } from '../../../shared/api/names.js';
import { UserError } from '../../../shared/errors.js';
import { sleep } from '../../../shared/runtime/backoff.js';
import type { ClusterNode } from '../driver.js';
import { RefusedError } from '../harness/store.js';
import type { RequestCounts } from '../network.js';
import type { AnySandbox, SandboxOptions } from '../sandbox.js';
import type { Outcome, SettleOptions } from '../settle.js';
import { unmetExpectations } from './expect.js';
import { Faults, Random } from './faults.js';
import { ALL, type Expectation, milliseconds, objectOf, type Scenario, type Step, TOUCHED } from './scenario.js';
import { type Checkpoint, type RunResult, summarize, tally } from './summary.js';

const RETRY_MS = 5000;

export interface RunOptions {
  /** Chooses the nodes of faults that name none. */
  seed?: number;
  /** For each wait. */
  timeoutMs?: number;
  /** What the input holds and the scenario does not. It fails the run. */
  leftOut?: string[];
  onTitle?: (title: string) => void;
  /** Told why an expectation does not hold yet. */
  onUnmet?: (unmet: string[]) => void;
  onCheckpoint?: (checkpoint: Checkpoint) => void;
}

/** What `startSandbox` needs for a scenario's cluster. */
export function sandboxOptionsOf({ cluster }: Scenario): SandboxOptions {
  const { objects = [], bootTime, start, defaults: { soak, healthTimeout } = {}, ...rest } = cluster;
  const [soakMs, healthTimeoutMs] = [soak, healthTimeout].map((text) => (text ? milliseconds(text) : undefined));
  const time = { bootMs: milliseconds(bootTime), start: start === undefined ? undefined : Date.parse(start) };
  return { ...rest, ...time, objects: objects.map(objectOf), settle: false, defaults: { soakMs, healthTimeoutMs } };
}

/** A misspelt name must not show only after minutes, or pass as an expectation about nothing. */
function checkNodeNames(sandbox: AnySandbox, { steps }: Scenario): void {
  const names = steps.flatMap(({ when, patchNode, removeNode, cordon, uncordon, repair, run, fault, expect }) => [
    ...[when?.node, patchNode?.name, removeNode, cordon, uncordon, repair, run?.node, fault?.node],
    ...Object.keys(expect?.nodes ?? {}),
  ]);
  const added = [ALL, TOUCHED, ...steps.map(({ addNode }) => addNode?.name)];
  for (const name of names) if (name !== undefined && !added.includes(name)) sandbox.node(name);
}

/** A scenario that needs more than this sandbox has must not pass for want of it. */
function checkAbilities({ nodes, driver }: AnySandbox, { name, steps }: Scenario): void {
  const usesShell = steps.some(
    ({ run, expect }) => run || Object.values(expect?.nodes ?? {}).some((node) => node.commands || node.sshLogin),
  );
  if (steps.some(({ mcfg }) => mcfg) && !driver.mcfg)
    throw new UserError(`${name} runs the CLI in the cluster`, 'Run it with --kind.');
  if (usesShell && nodes.some((node) => !node.run))
    throw new UserError(`${name} runs commands on nodes, which models cannot`, 'Run it with --vm or --kind.');
}

class ScenarioRun {
  readonly checkpoints: Checkpoint[] = [];
  readonly titles: RunResult['titles'] = [];
  /** When its first action was taken. */
  actedAt: number | undefined;
  outcome: Outcome = { converged: false, problems: [] };
  requestsAtRest: RequestCounts | undefined;
  private readonly sandbox: AnySandbox;
  private readonly options: RunOptions;
  private readonly faults: Faults;
  private readonly random: Random;
  private readonly applied: KubeObject[] = [];
  private counted: number;

  constructor(sandbox: AnySandbox, options: RunOptions, firstEvent: number) {
    this.sandbox = sandbox;
    this.options = options;
    this.faults = new Faults(sandbox);
    this.random = new Random(options.seed ?? 1);
    this.counted = firstEvent;
  }

  /** Stops at the first expectation that is not met, since later steps take it for granted. */
  async run(steps: Step[]): Promise<void> {
    const [first] = steps;
    if (first && !first.expect) await this.settleUntil(async () => this.outcome.converged);
    for (const step of steps.at(-1)?.expect ? steps : [...steps, { expect: {} }]) {
      if (!step.expect) this.requestsAtRest ??= this.sandbox.requests();
      if (step.title) this.options.onTitle?.(step.title);
      await this.take(step);
      if (this.checkpoints.at(-1)?.unmet.length) return;
    }
  }

  private async take(step: Step): Promise<void> {
    const matched = step.when && (await this.until(step.when));
    if (step.when && !matched)
      return this.conclude([
        `${step.when.node ?? 'no node'} ${step.when.node ? 'never' : 'ever'} reached the phase ${step.when.phase}`,
      ]);
    if (step.after) await this.sandbox.pass(milliseconds(step.after));
    const at = this.sandbox.history.now();
    if (step.title) this.titles.push({ title: step.title, at });
    if (!step.expect) this.actedAt ??= at;
    try {
      await (step.expect ? this.expect(step.expect) : this.act(step, matched));
    } catch (error) {
      if (!(error instanceof RefusedError)) throw error;
      await this.settle();
      this.outcome = { converged: false, problems: [error.message, ...this.outcome.problems] };
      this.conclude(['a change was refused']);
    }
  }

  private async act(step: Step, matched: ClusterNode | undefined): Promise<unknown> {
    const { sandbox, faults } = this;
    const objects = step.apply?.map(objectOf);
    this.applied.push(...(objects ?? []));
    if (objects) return sandbox.apply(...objects);
    if (step.replace !== undefined) return sandbox.replace(step.replace);
    if (step.recreate !== undefined) return sandbox.replace(step.recreate, { recreate: true });
    if (step.pause) return sandbox.patchPool(step.pause, { paused: true });
    if (step.delete !== undefined) return sandbox.delete(step.delete);
    if (step.patchPool) return sandbox.patchPool(step.patchPool.name, step.patchPool.spec);
    if (step.patchNode) {
      const { name, ...metadata } = step.patchNode;
      return this.patchNode(name, { metadata });
    }
    if (step.addNode) return sandbox.addNode(step.addNode.name, step.addNode.roles, step.addNode);
    if (step.removeNode) return sandbox.removeNode(step.removeNode);
    if (step.resume) return sandbox.resumePool(step.resume);
    if (step.run) return this.runOnNode(step.run);
    if (step.mcfg) return sandbox.driver.mcfg?.(step.mcfg);
    if (step.settle) return this.settle();
    if (step.cordon) return this.patchNode(step.cordon, { spec: { unschedulable: true } });
    if (step.uncordon) return this.patchNode(step.uncordon, { spec: { unschedulable: null } });
    if (step.repair)
      return this.patchNode(step.repair, {
        metadata: { annotations: { [NodeAnnotation.repairRequested]: new Date().toISOString() } },
      });
    return step.fault ? faults.start(step.fault, () => matched?.name ?? this.randomNode()) : faults.endAll();
  }

  /** An administrator who finds a Node gone tries again once it has registered. */
  private async patchNode(name: string, patch: object): Promise<void> {
    await this.sandbox.patchNode(name, patch).catch(async () => {
      await this.faults.registering.get(name);
      await this.sandbox.patchNode(name, patch);
    });
  }

  private async runOnNode({ node, script }: NonNullable<Step['run']>): Promise<void> {
    for (const each of node === ALL ? this.sandbox.nodes : [this.sandbox.node(node)]) {
      const { stdout, stderr, exitCode } = (await each.run?.(script)) ?? {};
      if (exitCode !== 0) return this.conclude([`\`${script.trim()}\` on ${each.name} failed: ${stderr || stdout}`]);
    }
  }

  private randomNode(): string {
    const names = this.sandbox.nodes.map(({ name }) => name).sort();
    if (names.length === 0) throw new UserError('a fault needs a node, and the cluster has none');
    return this.random.pick(names);
  }

  /** The first node to be in the phase, or none if the cluster settles before one is. */
  private async until({ phase, node }: NonNullable<Step['when']>): Promise<ClusterNode | undefined> {
    const { sandbox } = this;
    const candidates = node ? [sandbox.node(node)] : sandbox.nodes;
    const over = new AbortController();
    const reached = new Promise<ClusterNode>((resolve) => {
      const look = (among: ClusterNode[]): void => {
        const found = among.find((candidate) => candidate.phase === phase);
        if (found) resolve(found);
      };
      const stop = sandbox.history.onEvent((event) =>
        look(candidates.filter(({ name }) => 'node' in event && event.node === name)),
      );
      over.signal.addEventListener('abort', stop);
      look(candidates);
    });
    return Promise.race([
      reached,
      this.settleUntil(async () => false, { signal: over.signal, throughWindows: true }).then(() => undefined),
    ]).finally(() => over.abort());
  }

  private async settle(options?: SettleOptions): Promise<void> {
    const { converged, problems } = await this.sandbox.settle({ timeoutMs: this.options.timeoutMs, ...options });
    const refusals = await this.sandbox.refusalsOf(this.applied);
    this.outcome = { converged: converged && refusals.length === 0, problems: [...refusals, ...problems] };
  }

  /** Modelled nodes are at rest when they settle. Real ones may only seem so, and are given the driver's patience. */
  private async settleUntil(holds: () => Promise<boolean>, options?: SettleOptions): Promise<void> {
    const deadline = Date.now() + (this.sandbox.driver.patienceMs ?? 0);
    for (;;) {
      await this.settle(options);
      if ((await holds()) || Date.now() >= deadline) return;
      await sleep(RETRY_MS, options?.signal);
    }
  }

  private async expect(expected: Expectation): Promise<void> {
    const { sandbox } = this;
    let unmet: string[] = [];
    const holds = async (): Promise<boolean> => {
      const counts = tally(sandbox.history.events, this.counted);
      const earlier = unmet.join('; ');
      unmet = await unmetExpectations(sandbox, expected, this.outcome, this.counted);
      // No wait takes these back.
      const isOver =
        unmet.length === 0 ||
        (['reboots', 'touched'] as const).some((key) => counts[key] > (expected[key] ?? counts[key]));
      if (!isOver && unmet.join('; ') !== earlier) this.options.onUnmet?.(unmet);
      return isOver;
    };
    await (expected.atOnce ? holds() : this.settleUntil(holds, { throughWindows: expected.converged !== false }));
    this.conclude(unmet);
  }

  private conclude(unmet: string[]): void {
    const { history } = this.sandbox;
    const checkpoint = {
      at: history.now(),
      ...this.outcome,
      ...tally(history.events, this.counted),
      unmet,
      risks: this.sandbox.risks(),
    };
    this.counted = history.events.length;
    this.checkpoints.push(checkpoint);
    this.options.onCheckpoint?.(checkpoint);
  }
}

/** Takes a scenario's steps on a sandbox, and judges the history. `firstEvent` leaves an earlier run out of the counts. */
export async function runScenario(
  sandbox: AnySandbox,
  scenario: Scenario,
  options: RunOptions = {},
  firstEvent = 0,
): Promise<RunResult> {
  checkNodeNames(sandbox, scenario);
  checkAbilities(sandbox, scenario);
  const run = new ScenarioRun(sandbox, options, firstEvent);
  await run.run(scenario.steps);
  const { checkpoints, outcome, requestsAtRest, titles, actedAt } = run;
  return summarize(sandbox, {
    scenario: scenario.name,
    seed: options.seed ?? 1,
    firstEvent,
    checkpoints,
    outcome,
    requestsAtRest,
    leftOut: options.leftOut ?? [],
    titles,
    actedAt,
    description: scenario.description,
  });
}
