import { NodeAnnotation } from '../../../shared/api/names.js';
import { UserError } from '../../../shared/errors.js';
import { sleep } from '../../../shared/runtime/backoff.js';
import { RefusedError } from '../harness/store.js';
import type { RequestCounts } from '../network.js';
import type { SimulatedNode } from '../node.js';
import type { Sandbox, SandboxOptions } from '../sandbox.js';
import type { Outcome } from '../settle.js';
import { unmetExpectations } from './expect.js';
import { Faults, Random } from './faults.js';
import { type Expectation, milliseconds, objectOf, type Scenario, type Step } from './scenario.js';
import { type Checkpoint, type RunResult, summarize, tally } from './summary.js';

export interface RunOptions {
  /** Chooses the nodes of faults that name none. */
  seed?: number;
  /** For each wait. */
  timeoutMs?: number;
  onTitle?: (title: string) => void;
  onCheckpoint?: (checkpoint: Checkpoint) => void;
}

/** What `startSandbox` needs for a scenario's cluster. */
export function sandboxOptionsOf({ cluster: { objects = [], bootTime, ...cluster } }: Scenario): SandboxOptions {
  return { ...cluster, objects: objects.map(objectOf), bootMs: milliseconds(bootTime), settle: false };
}

/** A misspelt name must not show only after minutes, or pass as an expectation about nothing. */
function checkNodeNames(sandbox: Sandbox, { steps }: Scenario): void {
  const names = steps.flatMap(({ when, patchNode, removeNode, cordon, uncordon, repair, fault, expect }) => [
    ...[when?.node, patchNode?.name, removeNode, cordon, uncordon, repair, fault?.node],
    ...Object.keys(expect?.nodes ?? {}).filter((name) => name !== '*'),
  ]);
  const added = steps.map(({ addNode }) => addNode?.name);
  for (const name of names) if (name !== undefined && !added.includes(name)) sandbox.node(name);
}

class ScenarioRun {
  readonly checkpoints: Checkpoint[] = [];
  outcome: Outcome = { converged: false, problems: [] };
  requestsAtRest: RequestCounts | undefined;
  private readonly sandbox: Sandbox;
  private readonly options: RunOptions;
  private readonly faults: Faults;
  private readonly random: Random;
  private counted: number;

  constructor(sandbox: Sandbox, options: RunOptions, firstEvent: number) {
    this.sandbox = sandbox;
    this.options = options;
    this.faults = new Faults(sandbox);
    this.random = new Random(options.seed ?? 1);
    this.counted = firstEvent;
  }

  /** Stops at the first expectation that is not met, since later steps take it for granted. */
  async run(steps: Step[]): Promise<void> {
    const [first] = steps;
    if (first && !first.expect) await this.settle();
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
    if (step.after) await sleep(milliseconds(step.after), this.sandbox.signal);
    try {
      await (step.expect ? this.expect(step.expect) : this.act(step, matched));
    } catch (error) {
      if (!(error instanceof RefusedError)) throw error;
      await this.settle();
      this.outcome = { converged: false, problems: [error.message, ...this.outcome.problems] };
      this.conclude(['a change was refused']);
    }
  }

  private act(step: Step, matched: SimulatedNode | undefined): Promise<unknown> {
    const { sandbox, faults } = this;
    if (step.apply) return sandbox.apply(...step.apply.map(objectOf));
    if (step.delete !== undefined) return sandbox.delete(step.delete);
    if (step.patchPool) return sandbox.patchPool(step.patchPool.name, step.patchPool.spec);
    if (step.patchNode) {
      const { name, ...metadata } = step.patchNode;
      return sandbox.patchNode(name, { metadata });
    }
    if (step.addNode) return sandbox.addNode(step.addNode.name, step.addNode.roles);
    if (step.removeNode) return sandbox.removeNode(step.removeNode);
    if (step.resume) return sandbox.resumePool(step.resume);
    if (step.settle) return this.settle();
    if (step.cordon) return sandbox.patchNode(step.cordon, { spec: { unschedulable: true } });
    if (step.uncordon) return sandbox.patchNode(step.uncordon, { spec: { unschedulable: null } });
    if (step.repair)
      return sandbox.patchNode(step.repair, {
        metadata: { annotations: { [NodeAnnotation.repairRequested]: new Date().toISOString() } },
      });
    return step.fault ? faults.start(step.fault, () => matched?.name ?? this.randomNode()) : faults.endAll();
  }

  private randomNode(): string {
    const names = this.sandbox.nodes.map(({ name }) => name).sort();
    if (names.length === 0) throw new UserError('a fault needs a node, and the cluster has none');
    return this.random.pick(names);
  }

  /** The first node to be in the phase, or none if the cluster settles before one is. */
  private async until({ phase, node }: NonNullable<Step['when']>): Promise<SimulatedNode | undefined> {
    const { sandbox } = this;
    const candidates = node ? [sandbox.node(node)] : sandbox.nodes;
    const over = new AbortController();
    const reached = new Promise<SimulatedNode>((resolve) => {
      const look = (among: SimulatedNode[]): void => {
        const found = among.find((candidate) => candidate.phase === phase);
        if (found) resolve(found);
      };
      const stop = sandbox.history.onEvent((event) =>
        look(candidates.filter(({ name }) => 'node' in event && event.node === name)),
      );
      over.signal.addEventListener('abort', stop);
      look(candidates);
    });
    return Promise.race([reached, this.settle(over.signal).then(() => undefined)]).finally(() => over.abort());
  }

  private async settle(signal?: AbortSignal): Promise<void> {
    this.outcome = await this.sandbox.settle({ timeoutMs: this.options.timeoutMs, signal });
  }

  private async expect(expected: Expectation): Promise<void> {
    await this.settle();
    this.conclude(
      unmetExpectations(this.sandbox, expected, this.outcome, tally(this.sandbox.history.events, this.counted)),
    );
  }

  private conclude(unmet: string[]): void {
    const { history } = this.sandbox;
    const checkpoint = { at: history.now(), ...this.outcome, ...tally(history.events, this.counted), unmet };
    this.counted = history.events.length;
    this.checkpoints.push(checkpoint);
    this.options.onCheckpoint?.(checkpoint);
  }
}

/** Takes a scenario's steps on a sandbox, and judges the history. `firstEvent` leaves an earlier run out of the counts. */
export async function runScenario(
  sandbox: Sandbox,
  scenario: Scenario,
  options: RunOptions = {},
  firstEvent = 0,
): Promise<RunResult> {
  checkNodeNames(sandbox, scenario);
  const run = new ScenarioRun(sandbox, options, firstEvent);
  await run.run(scenario.steps);
  const { checkpoints, outcome, requestsAtRest } = run;
  return summarize(sandbox, {
    scenario: scenario.name,
    seed: options.seed ?? 1,
    firstEvent,
    checkpoints,
    outcome,
    requestsAtRest,
  });
}
