/** The small clusters that are explored. */
import { API_VERSION, ROLE_LABEL } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { firstRecord } from '../../shared/pool/record.js';
import { applyChange } from '../../shared/rollout/node-change.js';
import { roleLabel } from '../simulator/setup/blueprint.js';
import { joined, withSource } from './actions.js';
import { Controller } from './controller.js';
import { hostSteps } from './daemon.js';
import { shared } from './parts.js';
import { changed, type Pool, type State, sharedPool, stateKey, withPast } from './state.js';

export interface Setup {
  /** Two pools. Configs are written for the first. */
  pools: Record<string, MachineConfigPool['spec']>;
  /** Each node's roles. */
  nodes: Record<string, string[]>;
}

/** As the Machine Config Operator rolls out. */
const UPSTREAM = { steps: [], healthTimeout: '0s' };
const [worker, master] = [['worker'], ['master']];

export const SETUPS = {
  'one-node': { pools: { master: {}, worker: {} }, nodes: { m0: master } },
  defaults: { pools: { worker: {}, infra: {} }, nodes: { w0: worker, w1: worker } },
  hooks: {
    pools: {
      worker: { rollout: { hooks: { beforeDrain: [{ cronJob: 'a' }], afterReturn: [{ cronJob: 'b' }] } } },
      infra: {},
    },
    nodes: { w0: worker, w1: worker },
  },
  inherit: { pools: { worker: {}, infra: {} }, nodes: { w0: worker, i0: ['infra'] } },
  /** The second pool has a canary of its own, and so does not wait for the first. */
  'side-by-side': {
    pools: { worker: { rollout: { steps: [], onFailure: 'Halt' } }, infra: { rollout: { steps: [1] } } },
    nodes: { w0: worker, i0: ['infra'] },
  },
  upstream: {
    pools: { worker: { rollout: UPSTREAM }, infra: { rollout: UPSTREAM } },
    nodes: { w0: worker, w1: worker },
  },
  canary: {
    pools: { worker: { maxUnavailable: 2, rollout: { onFailure: 'Halt', drift: 'Repair' } }, infra: {} },
    nodes: { w0: worker, w1: worker, w2: worker },
  },
  masters: {
    pools: { master: { maxUnavailable: 3, rollout: { drift: 'Repair' } }, worker: {} },
    nodes: { m0: master, m1: master, m2: master },
  },
  /** The control plane's nodes are spread over pools that know nothing of quorum. */
  'split-masters': {
    pools: { worker: { rollout: UPSTREAM }, infra: { rollout: UPSTREAM } },
    nodes: { m0: ['control-plane', 'worker'], m1: ['control-plane', 'worker'], m2: ['control-plane', 'infra'] },
  },
} satisfies Record<string, Setup>;

function newPool([name, spec]: [string, MachineConfigPool['spec']]): Pool {
  const values = name === 'infra' ? ['worker', name] : [name];
  const selectors = {
    machineConfigSelector: { matchExpressions: [{ key: ROLE_LABEL, operator: 'In' as const, values }] },
    nodeSelector: { matchLabels: { [roleLabel(name)]: '' } },
  };
  const metadata = { name, uid: name, generation: 1 };
  const object = { apiVersion: API_VERSION, kind: 'MachineConfigPool', metadata, spec: { ...selectors, ...spec } };
  return sharedPool({ object, record: firstRecord(object) });
}

function toRest(start: State): State {
  const controller = new Controller();
  const state = controller.run(start);
  for (const step of [...state.members.flatMap((member) => hostSteps(state, member)), ...controller.steps(state)]) {
    const next = step.take();
    if (stateKey(next) !== stateKey(state)) return toRest(next);
  }
  return state;
}

/** After one rollout, so that there is a config to delete and an earlier one to go back to. */
export function stateAtRest({ pools, nodes }: Setup): State {
  const past = shared({ proven: [], failed: {}, harmed: [] });
  let state: State = { configs: [], pools: Object.entries(pools).map(newPool), members: [], departed: [], past };
  for (const role of Object.keys(pools)) state = withSource(state, `00-${role}`, { role });
  state = toRest(state);
  for (const [name, roles] of Object.entries(nodes)) state = joined(state, name, roles);
  const annotations = { controlPlaneTopology: state.members.length === 1 ? 'SingleReplica' : null };
  const members = state.members.map((each) => changed(each, { node: applyChange(each, { annotations }).node }));
  state = toRest(withPast({ ...state, members }, { proven: members.map(({ host }) => host.config ?? '') }));
  return toRest(withSource(state, '40-old', { kernelArguments: ['old'] }));
}
