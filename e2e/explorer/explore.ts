/** Visits every state that a small cluster can reach with up to `depth` disturbances, in every order of events. */
import { corrections, disturbances, remedies, resumes } from './actions.js';
import { Controller } from './controller.js';
import { hostSteps } from './daemon.js';
import { BrokenPromise, factsOf, judgeEnd, judgeState, judgeUnattended, type Rule } from './promises.js';
import type { Safeguard } from './safeguards.js';
import { type Setup, stateAtRest } from './setups.js';
import { argumentsOf, caughtUp, nameOf, type State, type Step, stateKey } from './state.js';

/** Far more than any rollout here needs. A loop that counts its rounds never repeats a state, and is caught by this. */
const MAX_STEPS = 200;

export interface ExploreOptions {
  depth: number;
  /** Disturbances that do not count towards the depth. They come first, in this order, at any time that they can. */
  opening?: string[];
  without?: Safeguard;
}

export interface Exploration {
  states: number;
  /** The first that was found. No trace to it has fewer disturbances or, with as many, fewer steps. */
  violation?: { rule: Rule; message: string; trace: string[] };
}

function describe({ members, pools }: State): string {
  const config = (name = ''): string => `[${argumentsOf(name)}]${name.slice(-4)}`;
  const nodes = members.map((member) => {
    const [facts, { host, machine }] = [factsOf(member), member];
    const way = facts.desired === host.config ? '' : `>${config(facts.desired)}`;
    const flags = Object.entries({
      cordoned: facts.cordoned,
      tainted: facts.granted,
      granted: machine.spec.grant,
      NotReady: !facts.ready,
      [`held by ${machine.spec.hold?.rule}`]: machine.spec.hold,
      failed: machine.spec.operation?.check?.verdict === 'Failed',
    }).flatMap(([flag, isSet]) => (isSet ? flag : []));
    return [nameOf(member), config(host.config) + way, facts.state, machine.status?.phase, ...flags].join(' ');
  });
  const halts = pools.filter(({ object }) => object.status?.halt).map(({ object }) => `${object.metadata.name} halted`);
  return [...nodes, ...halts].join(' | ');
}

interface Visit {
  state: State;
  from?: Visit;
  by: string;
  steps: number;
  /** Where it can go with no further disturbance. */
  next?: Visit[];
}

class Explorer {
  readonly visits = new Map<string, Visit>();
  /** What is being tried or judged, for the trace. */
  at: Pick<Visit, 'from' | 'by'> & { state?: State } = { by: 'the setup' };
  private readonly options: ExploreOptions;
  private readonly controller: Controller;
  /** The work that is left, by the number of disturbances and then of steps. */
  private readonly queue: (() => void)[][][];
  private level = 0;

  constructor(options: ExploreOptions) {
    this.options = options;
    this.controller = new Controller(options.without);
    this.queue = Array.from({ length: (options.opening?.length ?? 0) + options.depth + 1 }, () => []);
  }

  search(start: State): void {
    this.visit({ state: start, by: 'at rest', steps: 0 });
    for (const [level, bySteps] of this.queue.entries()) {
      const before = this.visits.size;
      this.level = level;
      for (let steps = 0; steps < bySteps.length; steps++) {
        for (const work of bySteps[steps] ?? []) work();
        bySteps[steps] = [];
      }
      const name = this.options.opening?.[level - 1];
      if (name && this.visits.size === before) throw new Error(`"${name}" never leads to a new state`);
    }
    this.refuseCycles();
  }

  private later(level: number, steps: number, work: () => void): void {
    const bySteps = this.queue[level];
    if (!bySteps) return;
    bySteps[steps] ??= [];
    bySteps[steps].push(work);
  }

  private visit(found: Visit): Visit {
    this.at = found;
    const visit = { ...found, state: judgeState(found.state) };
    const key = stateKey(visit.state);
    const known = this.visits.get(key);
    if (known) return known;
    if (visit.steps > MAX_STEPS) throw new BrokenPromise('convergence', `it has not ended after ${MAX_STEPS} steps`);
    this.visits.set(key, visit);
    this.later(this.level, visit.steps + 1, () => this.carryOn(visit));
    const only = this.options.opening?.[this.level];
    this.later(this.level + 1, visit.steps + 1, () => {
      for (const step of disturbances(visit.state)) if (!only || step.name.startsWith(only)) this.follow(visit, step);
    });
    return visit;
  }

  /** A halt is resumed, free of charge, only once nothing else is left to put right. */
  private carryOn(visit: Visit): void {
    const { state } = visit;
    const follow = (steps: Step[]): Visit[] =>
      steps.map((step) => this.follow(visit, step)).filter((next) => next !== visit);
    const own = state.members.flatMap((member) => hostSteps(state, member, this.options.without));
    const unattended = follow([...own, ...this.controller.steps(state), ...remedies(state)]);
    this.at = visit;
    if (unattended.length === 0) judgeUnattended(state);
    visit.next = [...unattended, ...follow(corrections(state))];
    if (visit.next.length === 0) visit.next = follow(resumes(state));
    this.at = visit;
    if (visit.next.length === 0) judgeEnd(state);
  }

  private follow(from: Visit, step: Step): Visit {
    const { controller, level } = this;
    this.at = { from, by: step.name };
    controller.trail = [];
    const taken = step.take();
    if (taken === from.state) return from;
    const isKillable = level + 1 < this.queue.length && !this.options.opening?.[level];
    // A state that was visited is one in which the controller has nothing to do.
    const known = isKillable ? undefined : this.visits.get(stateKey(taken));
    if (known) return known;
    const [state, steps] = [controller.run(taken), from.steps + 1];
    for (const [index, cut] of isKillable ? controller.trail.slice(0, -1).entries() : []) {
      const by = `${step.name}, and the controller is killed after write ${index + 1}`;
      this.later(level + 1, steps, () => this.visit({ state: killed(cut), from, by, steps }));
    }
    return this.visit({ state, from, by: step.name, steps });
  }

  /** With no cycle, every way from every state leads to an end, and each end has been judged. */
  private refuseCycles(): void {
    const entries = new Map<Visit, number>();
    for (const visit of this.visits.values())
      for (const next of visit.next ?? []) entries.set(next, (entries.get(next) ?? 0) + 1);
    const sorted = [...this.visits.values()].filter((visit) => !entries.has(visit));
    for (const visit of sorted) {
      for (const next of visit.next ?? []) {
        const left = (entries.get(next) ?? 0) - 1;
        if (left > 0) entries.set(next, left);
        else if (entries.delete(next)) sorted.push(next);
      }
    }
    const [stuck] = entries.keys();
    if (!stuck) return;
    this.at = stuck;
    throw new BrokenPromise('convergence', 'the cluster can go round in a circle on the way to this state');
  }
}

const killed = (state: State): State => ({ ...state, controller: 'down', members: state.members.map(caughtUp) });

export function explore(setup: Setup, options: ExploreOptions): Exploration {
  const explorer = new Explorer(options);
  try {
    explorer.search(stateAtRest(setup));
    return { states: explorer.visits.size };
  } catch (error) {
    if (!(error instanceof BrokenPromise)) throw error;
    const trace: string[] = [];
    for (let at: Explorer['at'] | undefined = explorer.at; at; at = at.from)
      trace.unshift(at.state ? `${at.by}: ${describe(at.state)}` : at.by);
    return { states: explorer.visits.size, violation: { rule: error.rule, message: error.message, trace } };
  }
}
