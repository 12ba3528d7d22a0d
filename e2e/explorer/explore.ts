/** Visits every state that a small cluster can reach with up to `depth` disturbances, in every order of events. */
import { API_VERSION, ROLE_LABEL } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import type { GateRules } from '../../shared/rollout/gate.js';
import { applyChange } from '../../shared/rollout/node-change.js';
import { machineConfig } from '../simulator/base-objects.js';
import { type RecordedNode, recordNode } from '../simulator/history.js';
import { roleLabel } from '../simulator/setup/blueprint.js';
import { disturbances, joined, remedies, withSource } from './actions.js';
import { Controller } from './controller.js';
import { machineSteps } from './daemon.js';
import { BrokenPromise, judgeEnd, judgeState, type Rule } from './promises.js';
import { argumentsOf, Parts, type State, type Step } from './state.js';

export interface Setup {
  /** Two pools. Configs are written for the first. */
  pools: Record<string, MachineConfigPool['spec']>;
  /** Each node's roles. */
  nodes: Record<string, string[]>;
}

/** Far more than any rollout here needs. A loop that moves the clock never repeats a state, and is caught by this. */
const MAX_STEPS = 100;
const GATED = { healthTimeout: '10m', drift: 'Repair' } as const;

export const SETUPS = {
  /** As upstream: no rollout settings at all. */
  plain: {
    pools: { worker: { maxUnavailable: 1 }, infra: { maxUnavailable: 1 } },
    nodes: { w0: ['worker'], w1: ['worker'], i0: ['infra'] },
  },
  canary: {
    pools: {
      worker: { maxUnavailable: 2, rollout: { ...GATED, steps: [1], soak: '1m' } },
      infra: { maxUnavailable: 1 },
    },
    nodes: { w0: ['worker'], w1: ['worker'], w2: ['worker'], i0: ['infra'] },
  },
  revert: {
    pools: {
      worker: { maxUnavailable: 1, rollout: { ...GATED, onFailure: 'Revert' } },
      infra: { maxUnavailable: 1, rollout: GATED },
    },
    nodes: { w0: ['worker'], w1: ['worker'], i0: ['infra'] },
  },
  masters: {
    pools: { master: { maxUnavailable: 3, rollout: { drift: 'Repair' } }, worker: { maxUnavailable: 1 } },
    nodes: { m0: ['master'], m1: ['master'], m2: ['master'] },
  },
  /** The control plane's nodes are spread over pools that know nothing of quorum. */
  'split-masters': {
    pools: { worker: { maxUnavailable: 2 }, infra: { maxUnavailable: 1 } },
    nodes: { m0: ['control-plane', 'worker'], m1: ['control-plane', 'worker'], m2: ['control-plane', 'infra'] },
  },
  'one-node': {
    pools: { master: { maxUnavailable: 1, rollout: { ...GATED, onFailure: 'Revert' } }, worker: { maxUnavailable: 1 } },
    nodes: { m0: ['master'] },
  },
} satisfies Record<string, Setup>;

export interface ExploreOptions {
  depth: number;
  /** Names of disturbances that come first, and do not count towards the depth. */
  opening?: string[];
  /** By default, all of the gate's. */
  rules?: GateRules;
}

export interface Exploration {
  states: number;
  /** The first that was found. No trace to it has fewer disturbances or, with as many, fewer steps. */
  violation?: { rule: Rule; message: string; trace: string[] };
}

function newPool(name: string, spec: MachineConfigPool['spec']): MachineConfigPool {
  const values = name === 'infra' ? ['worker', name] : [name];
  const selectors = {
    machineConfigSelector: { matchExpressions: [{ key: ROLE_LABEL, operator: 'In' as const, values }] },
    nodeSelector: { matchLabels: { [roleLabel(name)]: '' } },
  };
  return {
    apiVersion: API_VERSION,
    kind: 'MachineConfigPool',
    metadata: { name, generation: 1 },
    spec: { ...selectors, ...spec },
  };
}

function describe(state: State): string {
  const config = (name: string): string => `[${argumentsOf(state, name)}]${name.slice(-4)}`;
  const flags = (node: RecordedNode): string[] => [
    ...(['cordoned', 'granted'] as const).filter((flag) => node[flag]),
    ...(node.ready ? [] : ['NotReady']),
    ...(node.desiredDrain === node.lastAppliedDrain ? [] : [`asks ${node.desiredDrain.split('-')[0]}`]),
  ];
  const nodes = state.machines.map(({ node, host }) => {
    const recorded = recordNode(node);
    const way = recorded.desired === host.config ? '' : `>${config(recorded.desired)}`;
    return [node.metadata.name, config(host.config) + way, recorded.state, ...flags(recorded)].join(' ');
  });
  const halts = state.pools.filter(({ status }) => status?.halt).map(({ metadata }) => `${metadata.name} halted`);
  return [...nodes, ...halts].join(' | ');
}

interface Visit {
  state: State;
  from?: Visit;
  by: string;
  steps: number;
  /** Where it can go with no further disturbance. */
  next: Visit[];
}

class Explorer {
  readonly visits = new Map<string, Visit>();
  /** What is being tried or judged, for the trace. */
  at: Pick<Visit, 'from' | 'by'> & { state?: State } = { by: 'the setup' };
  private readonly parts = new Parts();
  private controller = new Controller(this.parts);

  /** At rest after one rollout, so that there is a config to delete and an earlier one to go back to. */
  start({ pools, nodes }: Setup, opening: string[], rules: GateRules | undefined): Visit {
    let state: State = {
      configs: [],
      pools: Object.entries(pools).map(([name, spec]) => newPool(name, spec)),
      machines: [],
      controller: 'up',
      tick: 0,
      ran: [],
    };
    for (const role of Object.keys(pools))
      state = withSource(state, `00-${role}`, machineConfig(`00-${role}`, { role }));
    state = this.controller.run(state);
    for (const [name, roles] of Object.entries(nodes)) state = joined(state, name, roles);
    const topology = { controlPlaneTopology: state.machines.length === 1 ? 'SingleReplica' : null };
    const machines = state.machines.map(({ node, host }) => ({
      node: applyChange(node, { annotations: topology }),
      host,
    }));
    state = this.toRest({ ...state, machines, ran: state.configs.map(({ metadata }) => metadata.name) });
    const old = machineConfig('40-old', { role: Object.keys(pools)[0], kernelArguments: ['old'] });
    state = this.toRest(withSource(state, '40-old', old));
    this.controller = new Controller(this.parts, rules);
    for (const name of opening) {
      const step = disturbances(state).find((each) => each.name === name);
      if (!step) throw new Error(`no disturbance is named "${name}"`);
      state = this.controller.run(step.take());
    }
    const visit = { state, by: opening.join(', ') || 'at rest', steps: 0, next: [] };
    this.visits.set(this.parts.key(state), visit);
    return visit;
  }

  /** All that the `earlier` states reach by one more disturbance and any number of other steps, nearest first. */
  level(earlier: Visit[], first: Visit[] = []): Visit[] {
    const found = [...first];
    for (let [disturbed, followed] = [0, 0]; ; ) {
      const [seed, visit] = [earlier[disturbed], found[followed]];
      if (seed && (!visit || seed.steps <= visit.steps)) {
        for (const step of disturbances(seed.state)) this.follow(seed, step, found);
        disturbed++;
      } else if (visit) {
        const steps = [...this.ownSteps(visit.state), ...remedies(visit.state)];
        visit.next = steps.map((step) => this.follow(visit, step, found)).filter((next) => next !== visit);
        this.at = visit;
        if (visit.next.length === 0) judgeEnd(visit.state);
        followed++;
      } else {
        return found;
      }
    }
  }

  /** With no cycle, every way from every state leads to an end, and each end has been judged. */
  refuseCycles(): void {
    const entries = new Map<Visit, number>();
    for (const visit of this.visits.values())
      for (const next of visit.next) entries.set(next, (entries.get(next) ?? 0) + 1);
    const sorted = [...this.visits.values()].filter((visit) => !entries.has(visit));
    for (const visit of sorted) {
      for (const next of visit.next) {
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

  private ownSteps(state: State): Step[] {
    return [...state.machines.flatMap((machine) => machineSteps(state, machine)), ...this.controller.steps(state)];
  }

  private toRest(start: State): State {
    const state = this.controller.run(start);
    const moved = this.ownSteps(state)
      .map((step) => this.controller.run(step.take()))
      .find((next) => this.parts.key(next) !== this.parts.key(state));
    return moved ? this.toRest(moved) : state;
  }

  private follow(from: Visit, step: Step, found: Visit[]): Visit {
    this.at = { from, by: step.name };
    const result = step.take();
    if (result === from.state) return from;
    const taken = this.parts.share(result);
    // A state that was visited is one in which the controller has nothing to do.
    const state = this.visits.has(this.parts.key(taken)) ? taken : this.controller.run(taken);
    const key = this.parts.key(state);
    const known = this.visits.get(key);
    if (known) return known;
    const visit = { state, from, by: step.name, steps: from.steps + 1, next: [] };
    this.visits.set(key, visit);
    found.push(visit);
    this.at = visit;
    judgeState(state);
    if (visit.steps > MAX_STEPS) throw new BrokenPromise('convergence', `it has not ended after ${MAX_STEPS} steps`);
    return visit;
  }
}

export function explore(setup: Setup, { depth, opening = [], rules }: ExploreOptions): Exploration {
  const explorer = new Explorer();
  try {
    let level = explorer.level([], [explorer.start(setup, opening, rules)]);
    for (let used = 0; used < depth; used++) level = explorer.level(level);
    explorer.refuseCycles();
    return { states: explorer.visits.size };
  } catch (error) {
    if (!(error instanceof BrokenPromise)) throw error;
    const trace: string[] = [];
    for (let at: Explorer['at'] | undefined = explorer.at; at; at = at.from)
      trace.unshift(at.state ? `${at.by}: ${describe(at.state)}` : at.by);
    return { states: explorer.visits.size, violation: { rule: error.rule, message: error.message, trace } };
  }
}
