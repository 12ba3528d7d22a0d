import { GRANT_TAINT, GROUP, NodeAnnotation } from '../../api/names.js';
import { Members } from '../../pool/members.js';
import { viewOf } from '../../pool/node.js';
import { decideRollout } from '../decide.js';

export const SEEDED = { seed: 20_240_601, numRuns: 300 };
/** The settings with which a pool rolls out as upstream's does. */
export const UNGUARDED = { steps: [], healthTimeout: '0s' };
export const NOW = new Date('2026-03-04T12:00:00Z');
export const secondsLater = (seconds) => new Date(NOW.getTime() + seconds * 1000);

/** A Ready node that is Done on `on`. Other options are annotations, by their short names, as a dump has them. */
export function node(
  name,
  { on = 'A', roles = ['worker'], labels, ready = true, pressure, cordoned, granted, created, ...rest } = {},
) {
  const annotations = Object.entries({ currentConfig: on, desiredConfig: on, state: 'Done', ...rest })
    .filter(([, value]) => value)
    .map(([key, value]) => [
      NodeAnnotation[key] ?? `${GROUP}/${key}`,
      typeof value === 'string' ? value : JSON.stringify(value),
    ]);
  return {
    metadata: {
      name,
      uid: `uid-${name}`,
      creationTimestamp: created,
      labels: { ...Object.fromEntries(roles.map((role) => [`node-role.kubernetes.io/${role}`, ''])), ...labels },
      annotations: Object.fromEntries(annotations),
    },
    spec: { unschedulable: cordoned, taints: granted ? [{ key: GRANT_TAINT }] : undefined },
    status: {
      conditions: [
        { type: 'Ready', status: ready ? 'True' : 'False' },
        { type: 'DiskPressure', status: pressure ? 'True' : 'False' },
      ],
    },
  };
}

export const nodes = (count, options, from = 0) =>
  Array.from({ length: count }, (_, index) => node(`n${from + index}`, options));

/** A pool that has completed A and has the target B. */
export function pool({ name = 'worker', target = 'B', annotations, status, ...spec } = {}) {
  return {
    metadata: { name, uid: `uid-${name}`, generation: 1, annotations },
    spec: {
      nodeSelector: { matchLabels: { [`node-role.kubernetes.io/${name}`]: '' } },
      configuration: { name: target },
      ...spec,
    },
    status: { configuration: { name: 'A' }, ...status },
  };
}

export const check = (fields) => ({
  version: 1,
  config: 'B',
  previous: 'A',
  attempt: 'first',
  timeoutSeconds: 60,
  guard: false,
  daemonSets: [],
  ...fields,
});

export const draining = (config = 'B') => ({
  desiredConfig: config,
  state: 'Working',
  desiredDrain: `drain-${config}`,
  cordoned: true,
  granted: true,
});
export const drained = (config = 'B') => ({ ...draining(config), lastAppliedDrain: `drain-${config}` });

export function decide(thePool, theNodes, overrides) {
  const target = thePool.spec.configuration.name;
  return decideRollout({
    pool: thePool,
    target,
    latest: target,
    targetExists: true,
    rollback: false,
    ranWell: false,
    waitFor: () => undefined,
    nodes: new Members(theNodes.map((each) => viewOf(each, [thePool]))),
    partners: [],
    disrupts: () => true,
    problemOf: (facts) => facts.kubeletProblem,
    goLast: new Set(),
    now: NOW,
    ...overrides,
  });
}

/** A decision's moves, as `node>config`. */
export const movesOf = (...args) => decide(...args).moves.map((move) => `${move.node.name}>${move.config}`);
