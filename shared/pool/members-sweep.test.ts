import fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { evaluate } from '../pipeline/evaluate.js';
import { check, drained, draining, NOW, node, pool, SEEDED } from '../rollout/testing/objects.js';
import { NodeIndex, snapshotOf } from './snapshot.js';

const rest = vi.hoisted(() => ({ exists: true }));
vi.mock('./node.js', async (original) => {
  const actual = await original();
  return { ...actual, isAtRest: (view) => rest.exists && actual.isAtRest(view) };
});

const AT_REST = [{}, { on: 'B' }, { on: 'C' }, { on: 'B', healthCheck: check({ verdict: 'Healthy', previous: 'C' }) }];
const OTHERS = [
  draining(),
  drained(),
  { desiredConfig: 'B' },
  { cordoned: true },
  { ready: false },
  { on: 'B', pressure: true },
  { on: '', state: '' },
  { state: 'Degraded', reason: 'unexpected on-disk state' },
  { disruptionRequested: 'token' },
  { leftOut: 'keys' },
  { on: 'B', readyDaemonSets: 'default/network' },
  { on: 'B', healthCheck: check({ verdict: 'Failed' }) },
];
const states = fc.oneof({ arbitrary: fc.constantFrom(...AT_REST), weight: 30 }, fc.constantFrom(...OTHERS));
const edits = fc.array(
  fc.record({ index: fc.nat(150), state: fc.option(states, { freq: 20 }), zone: fc.constantFrom('a', 'b') }),
  { maxLength: 250, size: 'max' },
);
const specs = fc.record({
  maxUnavailable: fc.constantFrom(1, 9, '30%'),
  paused: fc.constantFrom(false, false, true),
  rollout: fc.constantFrom(undefined, { steps: [1, '60%'] }, { healthTimeout: '1m', onFailure: 'Revert' }),
});
const target = { configuration: { name: 'B' }, config: { metadata: { name: 'B' }, spec: {} }, diagnostics: [] };
const revisions = ['A', 'C', 'B'].map((name, index) => ({ name, revision: index + 1, sources: [] }));

function nodeOf({ index, state, zone }) {
  return state ? node(`n${index}`, { ...state, labels: { 'topology.kubernetes.io/zone': zone } }) : undefined;
}

function evaluated(nodes, thePool) {
  const snapshot = { ...snapshotOf({ pools: [thePool], configs: [] }), nodes, controllerNodes: new Set(['n1', 'n10']) };
  return evaluate(snapshot, thePool, NOW, { target: { ...target, record: { revisions } } });
}

it('decides the same for a pool, after any edits, as if no two of its nodes were taken to be alike', () => {
  fc.assert(
    fc.property(edits, specs, (changes, spec) => {
      const thePool = pool(spec);
      rest.exists = true;
      const index = new NodeIndex([], [thePool]);
      for (const change of changes) index.set(`n${change.index}`, { node: nodeOf(change) }, [thePool]);
      const result = evaluated(index, thePool);

      rest.exists = false;
      const last = new Map(changes.map((change) => [change.index, nodeOf(change)]));
      const plain = new NodeIndex([...last.values()].filter(Boolean), [thePool]);
      expect(plain.members('worker').active).toHaveLength(plain.all().length);
      expect(result).toEqual(evaluated(plain, thePool));
    }),
    SEEDED,
  );
});

it('reads as many nodes in a pool of 5,000 as in one of 200', () => {
  rest.exists = true;
  const nodesRead = (size) => {
    const thePool = pool({ maxUnavailable: 3, rollout: { steps: [] } });
    const nodes = Array.from({ length: size }, (_, at) => node(`n${at}`, at < 2 ? draining() : { on: 'AB'[at % 2] }));
    const index = new NodeIndex(nodes, [thePool]);
    const read = new Set();
    for (const view of index.all()) {
      for (const [field, value] of Object.entries(view))
        Object.defineProperty(view, field, { get: () => read.add(view) && value });
    }
    expect(evaluated(index, thePool).decision.moves).toHaveLength(1);
    return read.size;
  };
  expect(nodesRead(5000)).toBe(nodesRead(200));
});
