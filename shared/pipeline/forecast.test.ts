import fc from 'fast-check';
import { expect, it } from 'vitest';
import { SEEDED } from '../rollout/testing/objects.js';
import { forecast } from './forecast.js';
import { Cluster } from './testing/cluster.js';

function forecastOf(sizes, prepare) {
  const cluster = new Cluster(sizes);
  prepare(cluster);
  for (const role of ['worker', 'master', 'arbiter']) cluster.apply(`50-${role}`, 'new', role);
  return forecast(cluster.snapshot, cluster.now);
}
const names = (nodes) => nodes.map(({ name }) => name);

it('counts the waves of each step, through any wait for the clock', () => {
  const holds = (worker, maxUnavailable, step) => {
    const rollout = {
      steps: [1, step],
      soak: '1h',
      settle: '1h',
      maintenanceWindows: [{ start: '01:00', end: '02:00' }],
    };
    const { waves } = forecastOf({ worker }, (cluster) => cluster.patch('worker', { maxUnavailable, rollout }));
    const stages = [1, Math.min(step, worker) - 1, worker - Math.min(step, worker)];
    expect(waves).toHaveLength(stages.reduce((sum, size) => sum + Math.ceil(size / maxUnavailable), 0));
    expect(new Set(waves.flat().map(({ node }) => node)).size).toBe(worker);
  };
  const upTo = (max) => fc.integer({ min: 1, max });
  fc.assert(fc.property(upTo(30), upTo(4), upTo(20), holds), { ...SEEDED, numRuns: 25 });
});

it("starts an inheriting pool after the other's canary, and the arbiter after the masters", () => {
  const pools = ({ waves }) => waves.map((wave) => String(wave.map(({ pool }) => pool)));
  const inheriting = forecastOf({ infra: 1, worker: 2 }, (cluster) =>
    cluster.patch('worker', { rollout: { steps: [1] } }),
  );
  expect(pools(inheriting)).toEqual(['worker', 'infra,worker']);
  expect(pools(forecastOf({ master: 2, arbiter: 1 }, () => undefined))).toEqual(['master', 'master', 'arbiter']);
});

it.each([
  [
    'drifted',
    (cluster) => cluster.report('worker-1', { problem: { reason: 'Drift', message: 'differs', severity: 'Error' } }),
  ],
  ['cordoned', (cluster) => cluster.write('worker-1', { unschedulable: true })],
  ['down', (cluster) => cluster.setCondition('worker-1', 'Ready', 'Unknown')],
])('names the %s node that stops a rollout, or slows one that has room beside it', (_, spoil) => {
  const [stopped, slowed] = [1, 2].map((maxUnavailable) => {
    const { pools } = forecastOf({ worker: 4 }, (cluster) => {
      cluster.patch('worker', { maxUnavailable });
      spoil(cluster);
    });
    const { waves, left, heldBy } = pools.get('worker');
    return [waves, left.length, names(heldBy)];
  });
  expect(stopped).toEqual([0, 4, ['worker-1']]);
  expect(slowed).toEqual([3, 1, ['worker-1']]);
});
