import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { findCondition } from '../api/kubernetes.js';
import { haltOf } from '../pool/state.js';
import { poolsThatWillTake } from '../rollout/cross-pool.js';
import { SEEDED, UNGUARDED } from '../rollout/testing/objects.js';
import { Cluster } from './testing/cluster.js';

const canary = { steps: [1], soak: '1m', healthTimeout: '1m' };
const join = (cluster, pool, ...names) => {
  for (const name of names) cluster.write(name, { labels: { [`node-role.kubernetes.io/${pool}`]: '' } });
};

it('with no settings, a bad config reaches one node, which goes back, and a good one soaks on it for two minutes', () => {
  const cluster = new Cluster({ worker: 4, infra: 2 });
  cluster.patch('worker', { maxUnavailable: 3 });
  cluster.apply('50-x', 'bad');
  cluster.finish();
  expect([cluster.boots, cluster.progress('infra').reason]).toEqual([['worker-0:bad', 'worker-0:'], 'SourceHalted']);
  cluster.apply('50-x', 'good');
  for (const seconds of [0, 119]) cluster.run(seconds);
  expect(cluster.bootedWith('good')).toEqual(['worker-0']);
  cluster.finish();
  expect(cluster.bootedWith('good')).toHaveLength(6);
});

describe('a config is proven only by a node that ran it', () => {
  it.each([
    ['has steps from the start', canary],
    ['gets its steps later', undefined],
  ])('so an empty pool that %s gives it to one of the nodes that join', (_, rollout) => {
    const cluster = new Cluster({ worker: 4 });
    cluster.apply('50-bad', 'bad', 'infra');
    cluster.addPool('infra', { maxUnavailable: 3, rollout });
    cluster.run(3600);
    expect(cluster.pool('infra').status.revisions).toMatchObject([{ ran: false }]);
    cluster.patch('infra', { rollout: canary });
    join(cluster, 'infra', 'worker-0', 'worker-1', 'worker-2');
    cluster.run();
    expect(cluster.bootedWith('bad')).toEqual(['worker-0']);
  });

  it('so nodes that join one by one wait for the soak of the first', () => {
    const cluster = new Cluster({ worker: 3 });
    cluster.apply('50-new', 'new', 'infra');
    cluster.addPool('infra', { maxUnavailable: 3, rollout: canary });
    for (const name of ['worker-0', 'worker-1', 'worker-2']) {
      join(cluster, 'infra', name);
      cluster.run();
    }
    expect([cluster.bootedWith('new'), cluster.progress('infra').reason]).toEqual([['worker-0'], 'Soaking']);
    cluster.run(60);
    expect(cluster.bootedWith('new')).toHaveLength(3);
  });

  it('so of several failed nodes only one tries the correction, and the others go back', () => {
    const cluster = new Cluster({ worker: 4 });
    cluster.patch('worker', { maxUnavailable: 3, rollout: { steps: [], onFailure: 'Halt' } });
    cluster.apply('50-x', 'bad');
    cluster.run();
    cluster.patch('worker', { rollout: canary });
    cluster.apply('50-x', 'better');
    cluster.run();
    expect(cluster.boots.slice(3).sort()).toEqual(['worker-0:better', 'worker-1:', 'worker-2:']);
  });

  it('and the history says which ran and which failed', () => {
    const cluster = new Cluster({ worker: 2 });
    cluster.patch('worker', { rollout: { healthTimeout: '1m' } });
    for (const [argument, paused] of [
      ['skipped', true],
      ['bad', false],
      ['good', false],
    ]) {
      cluster.patch('worker', { paused });
      cluster.apply('50-x', argument);
      cluster.run();
    }
    expect(cluster.pool('worker').status.revisions.map(({ ran, failed }) => [ran, failed?.node])).toEqual([
      [true, undefined],
      [false, undefined],
      [false, 'worker-0'],
      [true, undefined],
    ]);
  });
});

describe('a pool that inherits a change', () => {
  function inheriting(sizes = { infra: 2, worker: 3 }) {
    const cluster = new Cluster(sizes);
    cluster.patch('worker', { rollout: canary });
    return cluster;
  }

  it.each([3, 1])('waits for the canary of a pool of %i to soak, for an addition and for a removal', (worker) => {
    const cluster = inheriting({ infra: 2, worker });
    for (const change of [() => cluster.apply('50-x', 'new'), () => cluster.delete('50-x')]) {
      cluster.boots = [];
      change();
      cluster.run();
      expect(cluster.bootedWith('')).toEqual(['worker-0']);
      expect(cluster.progress('infra')).toMatchObject({
        reason: 'WaitingForCanary',
        message: 'The change to 50-x starts here once it has passed the canary steps of pool worker',
      });
      cluster.run(60);
      expect([cluster.boots.length, cluster.progress('infra').reason]).toEqual([1 + worker, 'Soaking']);
      cluster.run(120);
      expect(cluster.boots).toHaveLength(2 + worker);
    }
  });

  it('does not wait with a change of its own, with a rollout of its own, or for a pool with no nodes', () => {
    const [own, independent, alone] = [inheriting(), inheriting(), inheriting({ infra: 2, worker: 0 })];
    own.apply('50-x', 'new', 'infra');
    independent.patch('infra', { rollout: {} });
    for (const cluster of [independent, alone]) cluster.apply('50-x', 'new');
    for (const cluster of [own, independent, alone]) {
      cluster.run();
      expect(cluster.bootedWith('new')).toContain('infra-0');
    }
  });

  it('ends its own soak before the pool that was paused gives the change a second canary', () => {
    const cluster = new Cluster({ worker: 2, infra: 1 });
    cluster.patch('worker', { paused: true });
    cluster.apply('50-x', 'new');
    cluster.run();
    cluster.patch('worker', { paused: false });
    cluster.run(119);
    expect([cluster.bootedWith('new'), cluster.progress('worker').reason]).toEqual([['infra-0'], 'WaitingForCanary']);
    cluster.run(1);
    expect(cluster.bootedWith('new')).toEqual(['infra-0', 'worker-0']);
  });

  it('is named when the other is paused, and takes the change unless it waits for a canary', () => {
    const cluster = new Cluster({ worker: 1, infra: 2, master: 1 });
    const others = () => poolsThatWillTake(cluster.snapshot, cluster.pool('worker'));
    cluster.patch('worker', { paused: true });
    cluster.apply('50-x', 'new');
    cluster.control();
    expect(others()).toEqual([{ name: 'infra' }]);
    cluster.patch('worker', { rollout: canary });
    expect(others()).toMatchObject([{ name: 'infra', waitsFor: { pool: 'worker' } }]);
    cluster.patch('worker', { rollout: undefined });
    cluster.finish();
    expect([cluster.bootedWith('new'), others()]).toEqual([['infra-0', 'infra-1'], []]);
  });
});

describe('a source that halted one pool', () => {
  function halted() {
    const cluster = new Cluster({ worker: 2, infra: 2 });
    cluster.patch('worker', { rollout: { healthTimeout: '1m', onFailure: 'Revert' } });
    cluster.patch('infra', { paused: true, rollout: { steps: [1] } });
    cluster.apply('50-x', 'bad');
    cluster.run();
    cluster.patch('infra', { paused: false });
    cluster.run();
    return cluster;
  }

  it('starts in no other, whatever else changes, until it is corrected', () => {
    const cluster = halted();
    cluster.patch('worker', { paused: true });
    cluster.apply('60-other', 'other');
    cluster.run();
    expect([cluster.bootedWith('bad'), haltOf(cluster.pool('worker')).node]).toEqual([['worker-0'], 'worker-0']);
    expect(cluster.progress('infra')).toMatchObject({
      reason: 'SourceHalted',
      message: expect.stringContaining('50-x halted pool worker'),
    });
    cluster.apply('50-x', 'fixed');
    cluster.finish();
    expect(cluster.bootedWith('fixed')).toEqual(['infra-0', 'infra-1']);
  });

  it('starts once that pool is resumed', () => {
    const cluster = halted();
    cluster.resume('worker');
    cluster.patch('worker', { paused: true });
    cluster.run();
    expect(cluster.bootedWith('bad')).toEqual(['worker-0', 'infra-0']);
  });
});

it('reboots no Ready master for a rollback while another is down, and both once it is back', () => {
  const cluster = new Cluster({ master: 3 });
  cluster.apply('50-x', 'new', 'master');
  cluster.finish();
  cluster.write('master-1', { unschedulable: true });
  cluster.setCondition('master-1', 'Ready', 'Unknown');
  cluster.setCondition('master-0', 'DiskPressure', 'True');
  cluster.delete('50-x');
  cluster.run();
  expect(cluster.boots).toHaveLength(3);
  expect(cluster.progress('master').message).toContain('quorum allows no other master out while master-1 is');
  cluster.write('master-1', { unschedulable: false });
  cluster.setCondition('master-1', 'Ready', 'True');
  cluster.run();
  expect(cluster.boots.slice(3)).toEqual(['master-0:']);
});

it('halts a pool with no health gate when a host undoes its update, and returns that node to service', () => {
  const cluster = new Cluster({ worker: 2 });
  cluster.patch('worker', { rollout: UNGUARDED });
  cluster.apply('50-x', 'panic');
  cluster.control();
  const config = cluster.pool('worker').spec.configuration.name;
  const progress = { config, attempt: cluster.objects('worker-0').machine.spec.operation.id, stage: 'Reverted' };
  const problem = { reason: 'TrialBootFailed', message: 'it did not boot', severity: 'Error' };
  cluster.report('worker-0', { problem, progress, hostProblem: { message: problem.message, definite: true } });
  cluster.control();
  expect(haltOf(cluster.pool('worker'))).toMatchObject({ config, node: 'worker-0', check: 'it did not boot' });
  expect(cluster.snapshot.nodes.all().filter(({ desired }) => desired === config)).toEqual([]);
});

it('reads a stored duration that no date can hold as a year', () => {
  const cluster = new Cluster({ worker: 1 });
  cluster.patch('worker', { rollout: { settle: '9999999999h' } });
  cluster.apply('50-x', 'new');
  cluster.run();
  expect(cluster.progress('worker').message).toContain('Nodes start at 2027-03-04');
});

it('names a node on which a part of the config has no effect, for as long as that is so', () => {
  const cluster = new Cluster({ worker: 2 });
  const warningWith = (leftOut) => {
    cluster.report('worker-1', { leftOut });
    cluster.control();
    return findCondition(cluster.pool('worker'), 'ConfigWarning')?.message;
  };
  expect([warningWith('no user core'), warningWith(undefined)]).toEqual(['Node worker-1: no user core', undefined]);
});

it('keeps the status consistent with itself, in any order of events', () => {
  const event = fc.oneof(
    { weight: 5, arbitrary: fc.nat(2).map((index) => (cluster) => cluster.advance(`worker-${index}`)) },
    fc.constantFrom('new', 'newer', 'bad').map((argument) => (cluster) => cluster.apply('50-x', argument)),
    fc.boolean().map((paused) => (cluster) => cluster.patch('worker', { paused })),
    fc.constantFrom('True', 'False').map((ready) => (cluster) => cluster.setCondition('worker-1', 'Ready', ready)),
  );
  const consistent = (rollout, story) => {
    const cluster = new Cluster({ worker: 3 });
    cluster.patch('worker', { maxUnavailable: 2, rollout });
    for (const happen of story) {
      happen(cluster);
      cluster.control();
      const pool = cluster.pool('worker');
      const { updatedMachineCount, updatingMachineCount, waitingMachineCount, failedMachineCount } = pool.status;
      const is = (type) => findCondition(pool, type).status === 'True';
      expect(updatedMachineCount + updatingMachineCount + waitingMachineCount + failedMachineCount).toBe(3);
      expect(is('Updated')).toBe(pool.status.readyMachineCount === 3);
      expect(is('Updated') && (is('Updating') || is('InProgress'))).toBe(false);
      expect(is('Degraded')).toBe(haltOf(pool) !== undefined);
    }
  };
  const rollout = fc.constantFrom(undefined, canary, { healthTimeout: '1m', onFailure: 'Revert' });
  fc.assert(fc.property(rollout, fc.array(event, { maxLength: 30, size: 'max' }), consistent), {
    ...SEEDED,
    numRuns: 40,
  });
});

describe('a canary whose health comes and goes', () => {
  /** Ready for `up` seconds, and then not for `down`, until an hour has passed or the pool halts. */
  function flapping(up, down, rollout = {}) {
    const cluster = new Cluster({ worker: 2 });
    cluster.patch('worker', { rollout });
    cluster.apply('50-x', 'new');
    cluster.run();
    let seconds = 0;
    for (; seconds < 3600 && !haltOf(cluster.pool('worker')); seconds += up + down) {
      for (const [status, lasts] of [
        ['False', down],
        ['True', up],
      ]) {
        cluster.setCondition('worker-0', 'Ready', status);
        cluster.run();
        cluster.run(lasts);
      }
    }
    return { haltedAfter: haltOf(cluster.pool('worker')) && seconds, reached: cluster.bootedWith('new').length };
  }

  it.each([
    [2, 298],
    [100, 200],
  ])(
    'halts the pool within the timeout, if it is well for %i s and then not for %i, as in a crash loop',
    (up, down) => {
      const { haltedAfter, reached } = flapping(up, down);
      expect([haltedAfter <= 1800 + up + down, reached]).toEqual([true, 1]);
    },
  );

  it('passes, if it is well for a whole soak in between', () => {
    expect(flapping(590, 10)).toEqual({ haltedAfter: undefined, reached: 2 });
  });

  it('is forgiven a lapse once it has been well for as long as the timeout, where the soak is longer', () => {
    expect(flapping(890, 10, { soak: '1h', healthTimeout: '10m' })).toEqual({ haltedAfter: undefined, reached: 1 });
  });
});
