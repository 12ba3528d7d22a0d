import { describe, expect, it } from 'vitest';
import { findCondition } from '../api/kubernetes.js';
import { haltOf } from '../pool/state.js';
import { asking } from '../rollout/ideal-daemon.js';
import { Cluster } from './testing/cluster.js';

const SHUT = { maintenanceWindows: [{ start: '22:00', end: '23:00' }] };
const ALL = ['worker-0', 'worker-1', 'worker-2', 'worker-3'];

function workers(spec) {
  const cluster = new Cluster({ worker: 4 });
  cluster.patch('worker', { maxUnavailable: 3, ...spec });
  return cluster;
}
function request(cluster, rebootRequested = 'first', names = ALL) {
  for (const name of names) cluster.write(name, { annotations: { rebootRequested } });
}
const booted = (cluster) => cluster.bootedWith('');

describe('a requested reboot', () => {
  it('soaks on a canary, reaches each node once, and can be asked for again', () => {
    const cluster = workers();
    for (const name of ['first', 'second']) {
      cluster.boots = [];
      request(cluster, name);
      cluster.run();
      expect([booted(cluster), cluster.progress('worker').reason]).toEqual([['worker-0'], 'Soaking']);
      cluster.finish();
      expect([booted(cluster), cluster.progress('worker').reason]).toEqual([ALL, 'Idle']);
      expect(cluster.pool('worker').status.round).toBeUndefined();
    }
  });

  it('keeps to the budget', () => {
    const cluster = workers({ maxUnavailable: 2, rollout: { steps: [] } });
    request(cluster);
    for (const _ of [1, 2, 3]) cluster.control();
    expect(cluster.pool('worker').status.nodes.updating).toEqual(['worker-0', 'worker-1']);
  });

  it.each([
    ['Paused', { paused: true }],
    ['OutsideWindow', { rollout: SHUT }],
  ])('waits while the pool is %s', (reason, spec) => {
    const cluster = workers(spec);
    request(cluster);
    cluster.finish();
    expect([booted(cluster), cluster.progress('worker').reason]).toEqual([[], reason]);
  });

  it('joins an update that reboots anyway', () => {
    const cluster = workers();
    request(cluster);
    cluster.apply('50-x', 'new');
    cluster.finish();
    expect(cluster.boots).toEqual(ALL.map((name) => `${name}:new`));
  });

  it('waits for a cordoned node, and cures one that is unwell', () => {
    const cluster = workers();
    cluster.write('worker-0', { unschedulable: true });
    cluster.setCondition('worker-1', 'DiskPressure', 'True');
    request(cluster, 'first', ['worker-0', 'worker-1']);
    cluster.run();
    expect(booted(cluster)).toEqual(['worker-1']);
    cluster.setCondition('worker-1', 'DiskPressure', 'False');
    cluster.write('worker-0', { unschedulable: false });
    cluster.finish();
    expect(booted(cluster)).toEqual(['worker-1', 'worker-0']);
  });

  it('is dropped by a cancel, even during its drain', () => {
    const cluster = workers();
    request(cluster);
    cluster.control();
    cluster.store(asking(cluster.objects('worker-0'), 'Reboot'));
    cluster.control();
    request(cluster, null);
    cluster.finish();
    expect([booted(cluster), cluster.progress('worker').reason]).toEqual([[], 'Idle']);
  });
});

describe('a node that fails after its reboot', () => {
  function halted(spec) {
    const cluster = workers(spec);
    cluster.unbootable = ['worker-0'];
    request(cluster);
    cluster.finish();
    return cluster;
  }

  it('halts the round, and blames no config', () => {
    const cluster = halted();
    const { status } = cluster.pool('worker');
    expect([booted(cluster), status.halt.cause, status.failures]).toEqual([['worker-0'], 'Reboot', undefined]);
    expect(status.revisions).toMatchObject([{ proven: true }]);
    expect(cluster.progress('worker').message).toContain('Node worker-0 failed its health check after a reboot: bad');
  });

  it('calls off the reboots that have not begun', () => {
    const cluster = workers({ rollout: { steps: [] } });
    cluster.unbootable = ['worker-0'];
    request(cluster);
    cluster.control();
    for (const _ of [1, 2]) {
      cluster.advance('worker-0');
      cluster.control();
    }
    cluster.finish();
    expect(booted(cluster)).toEqual(['worker-0']);
  });

  it('still halts it once deleted, and after an unrelated change, until a resume', () => {
    const cluster = halted();
    cluster.remove('worker-0');
    cluster.apply('50-x', 'new');
    cluster.finish();
    expect([cluster.boots.length, haltOf(cluster.pool('worker')).cause]).toEqual([4, 'Reboot']);
    cluster.resume('worker');
    cluster.finish();
    expect([cluster.boots.length, cluster.pool('worker').status.halt]).toEqual([7, undefined]);
  });

  it('lets the round go on once a new config has cured it', () => {
    const cluster = halted();
    cluster.unbootable = [];
    cluster.apply('50-x', 'cure');
    cluster.finish();
    expect([cluster.bootedWith('cure'), cluster.pool('worker').status.halt]).toEqual([ALL, undefined]);
  });

  it('halts it from within the soak', () => {
    const cluster = workers();
    request(cluster);
    cluster.run();
    cluster.report('worker-0', { hostProblem: { message: 'a unit failed', definite: true } });
    cluster.finish();
    expect([booted(cluster), findCondition(cluster.pool('worker'), 'Degraded').reason]).toEqual([
      ['worker-0'],
      'Halted',
    ]);
  });
});

describe('a node whose OS asks for a reboot', () => {
  const flag = (cluster, ...names) => names.map((name) => cluster.report(name, { rebootRequired: true }));

  it('is left alone by default', () => {
    const cluster = workers();
    flag(cluster, ...ALL);
    cluster.finish();
    expect(booted(cluster)).toEqual([]);
  });

  it('waits for the soak of one that asked before it', () => {
    const cluster = workers({ rollout: { rebootWhenRequired: true } });
    for (const name of ['worker-2', 'worker-1']) {
      flag(cluster, name);
      cluster.run(10);
    }
    expect(booted(cluster)).toEqual(['worker-2']);
    cluster.finish();
    expect(booted(cluster)).toEqual(['worker-2', 'worker-1']);
  });

  it('is not rebooted again within the hour', () => {
    const cluster = workers({ rollout: { rebootWhenRequired: true } });
    const boots = [0, 600, 600, 2400].map((seconds) => {
      flag(cluster, 'worker-0');
      cluster.run(seconds);
      return cluster.boots.length;
    });
    expect(boots).toEqual([1, 1, 1, 2]);
  });
});
