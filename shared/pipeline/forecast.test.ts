import fc from 'fast-check';
import { expect, it } from 'vitest';
import { groupBy } from '../lists.js';
import { SEEDED } from '../rollout/testing/objects.js';
import { forecast } from './forecast.js';
import { Cluster } from './testing/cluster.js';

function forecastOf(sizes, prepare, options) {
  const cluster = new Cluster(sizes);
  prepare(cluster);
  for (const role of ['worker', 'master', 'arbiter']) cluster.apply(`50-${role}`, 'new', role);
  return forecast(cluster.snapshot, new Date('2027-03-05T18:00:00Z'), options);
}
const wavesOf = ({ pools }) => [
  ...groupBy(
    [...pools.values()].flatMap(({ turns }) => turns).sort((a, b) => a.wave - b.wave),
    ({ wave }) => wave,
  ).values(),
];
const names = (nodes) => nodes.map(({ name }) => name);

it('counts the waves of each step, through any wait for the clock', () => {
  const holds = (worker, maxUnavailable, step) => {
    const rollout = {
      steps: [1, step],
      soak: '1h',
      settle: '1h',
      maintenanceWindows: [{ start: '01:00', end: '02:00' }],
    };
    const waves = wavesOf(forecastOf({ worker }, (cluster) => cluster.patch('worker', { maxUnavailable, rollout })));
    const stages = [1, Math.min(step, worker) - 1, worker - Math.min(step, worker)];
    expect(waves).toHaveLength(stages.reduce((sum, size) => sum + Math.ceil(size / maxUnavailable), 0));
    expect(new Set(waves.flat().map(({ node }) => node)).size).toBe(worker);
  };
  const upTo = (max) => fc.integer({ min: 1, max });
  fc.assert(fc.property(upTo(30), upTo(4), upTo(20), holds), { ...SEEDED, numRuns: 25 });
});

it("starts an inheriting pool after the other's canary, and the arbiter while no master is out", () => {
  const pools = (result) => wavesOf(result).map((wave) => String(wave.map(({ pool }) => pool)));
  const inheriting = forecastOf({ infra: 1, worker: 2 }, (cluster) =>
    cluster.patch('worker', { rollout: { steps: [1] } }),
  );
  expect(pools(inheriting)).toEqual(['worker', 'infra,worker']);
  expect(pools(forecastOf({ master: 2, arbiter: 1 }, () => undefined))).toEqual(['master', 'arbiter', 'master']);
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
    const { left, heldBy } = pools.get('worker');
    return [wavesOf({ pools }).length, left.length, names(heldBy)];
  });
  expect(stopped).toEqual([0, 4, ['worker-1']]);
  expect(slowed).toEqual([3, 1, ['worker-1']]);
});

/** Each turn and wait, with times from the day of the month on. The start is on Friday the 5th, at 18:00. */
function story(sizes, specs, options) {
  const prepare = (cluster) => Object.entries(specs).map(([name, spec]) => cluster.patch(name, spec));
  const { nodes, waits, end } = forecastOf(sizes, prepare, options).timeline;
  const short = (time) => time?.slice(8, 16);
  const lines = [...nodes, ...waits].map(
    ({ name, pool, reason, start, end }) => `${short(start)} ${short(end)} ${name ?? `${pool} ${reason}`}`,
  );
  return [...lines.sort(), short(end)];
}
const on = (day, start, end) => [{ days: [day], start, end }];

it('waits out a settle time, a soak and a window that closes on the way', () => {
  const rollout = { settle: '7h', soak: '20m', maintenanceWindows: on('Sat', '00:00', '01:35') };
  expect(story({ worker: 3 }, { worker: { rollout } })).toEqual([
    '05T18:00 06T01:00 worker Settling',
    '06T01:00 06T01:10 worker-0',
    '06T01:10 06T01:30 worker Soaking',
    '06T01:30 06T01:40 worker-1',
    '06T01:40 13T00:00 worker OutsideWindow',
    '13T00:00 13T00:10 worker-2',
    '13T00:10',
  ]);
});

it("starts a pool in its own window, after the soak of another pool's only node", () => {
  const specs = {
    worker: { rollout: { soak: '48h' } },
    infra: { rollout: { maintenanceWindows: on('Sat', '01:00', '02:00') } },
  };
  expect(story({ infra: 1, worker: 1 }, specs)).toEqual([
    '05T18:00 05T18:10 worker-0',
    '05T18:00 07T18:10 infra WaitingForCanary',
    '07T18:10 13T01:00 infra OutsideWindow',
    '13T01:00 13T01:10 infra-0',
    '13T01:10',
  ]);
});

it('has no end for paused pools whose windows take turns, nor behind a blocked drain', () => {
  const paused = (day) => ({ paused: true, rollout: { maintenanceWindows: on(day, '01:00', '02:00') } });
  expect(story({ master: 1, worker: 1 }, { master: paused('Sat'), worker: paused('Sun') })).toEqual([
    '05T18:00 undefined master Paused',
    '05T18:00 undefined worker Paused',
    undefined,
  ]);
  expect(story({ worker: 3 }, {}, { blocked: new Set(['worker-1']) })).toEqual([
    '05T18:00 05T18:10 worker-0',
    '05T18:10 05T18:12 worker Soaking',
    '05T18:12 undefined worker DrainBlocked',
    undefined,
  ]);
});
