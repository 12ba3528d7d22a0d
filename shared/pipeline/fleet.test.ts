/** Nodes that come, go and die while a pool rolls out. */
import { describe, expect, it } from 'vitest';
import { findCondition } from '../api/kubernetes.js';
import { NodeAnnotation, SCALE_DOWN_ANNOTATIONS, STARTUP_TAINTS } from '../api/names.js';
import { haltOf } from '../pool/state.js';
import { asking } from '../rollout/ideal-daemon.js';
import { node, UNGUARDED } from '../rollout/testing/objects.js';
import { upkeepChange } from '../rollout/upkeep.js';
import { Cluster } from './testing/cluster.js';

const SHUT = { maintenanceWindows: [{ start: '22:00', end: '23:00' }] };

function soaking(size = 4) {
  const cluster = new Cluster({ worker: size });
  cluster.apply('50-x', 'new');
  cluster.run();
  return cluster;
}
function keptUp(cluster, name) {
  cluster.write(name, upkeepChange(cluster.snapshot, name, cluster.now));
  return cluster.objects(name).node;
}
function joinTainted(cluster, ...names) {
  for (const name of names) {
    cluster.nodes.push(node(name, { on: '' }));
    cluster.write(name, { taints: { [STARTUP_TAINTS[0]]: '' } });
  }
}

describe('a canary', () => {
  const down = (cluster) => cluster.setCondition('worker-0', 'Ready', 'False');
  const unjudged = (cluster) => {
    const { spec } = cluster.objects('worker-0').machine;
    const progress = { config: spec.configVersion.desired, attempt: spec.operation.check.attempt, stage: 'Activating' };
    cluster.report('worker-0', { phase: 'Rebooting', progress });
  };
  const underPressure = (cluster) => cluster.setCondition('worker-0', 'DiskPressure', 'True');

  it.each([down, unjudged, underPressure])('that is deleted unwell halts the pool until a resume: %o', (harm) => {
    const cluster = soaking();
    harm(cluster);
    cluster.control();
    cluster.remove('worker-0');
    cluster.finish();
    expect(cluster.bootedWith('new')).toEqual(['worker-0']);
    expect(haltOf(cluster.pool('worker'))).toMatchObject({ node: 'worker-0', sources: [{ name: '50-x' }] });
    cluster.resume('worker');
    cluster.finish();
    expect(cluster.bootedWith('new')).toHaveLength(4);
  });

  it('that is deleted healthy has not passed: another takes its place', () => {
    const cluster = soaking();
    cluster.run(100);
    cluster.remove('worker-0');
    for (const seconds of [0, 100]) cluster.run(seconds);
    expect([cluster.bootedWith('new'), cluster.progress('worker').reason]).toEqual([
      ['worker-0', 'worker-1'],
      'Soaking',
    ]);
  });

  it.each([
    [true, 'Halted'],
    [false, 'CanaryUnhealthy'],
  ])('whose host has a problem that is definite: %s, is at once %s', (definite, reason) => {
    const cluster = soaking();
    cluster.report('worker-0', { hostProblem: { message: 'late.service has failed', definite } });
    cluster.control();
    expect(cluster.progress('worker')).toMatchObject({ reason, message: expect.stringContaining('late.service') });
  });
});

it('halts nothing when a node is deleted dead on a proven config', () => {
  const cluster = soaking();
  cluster.finish();
  cluster.setCondition('worker-0', 'Ready', 'Unknown');
  cluster.remove('worker-0');
  cluster.control();
  expect(cluster.progress('worker').reason).toBe('Idle');
});

it('calls a node lost that stays down in its update, also after the config is deleted', () => {
  const cluster = new Cluster({ worker: 2 });
  const degradedAfter = (seconds) => {
    cluster.now = new Date(+cluster.now + seconds * 1000);
    cluster.control();
    return findCondition(cluster.pool('worker'), 'Degraded');
  };
  cluster.patch('worker', { rollout: UNGUARDED });
  cluster.apply('50-x', 'new');
  cluster.control();
  cluster.store(asking(cluster.objects('worker-0'), 'Reboot'));
  cluster.setCondition('worker-0', 'Ready', 'Unknown');
  const lost = { reason: 'NodeLost', severity: 'Error', message: expect.stringContaining(cluster.now.toISOString()) };
  expect(degradedAfter(1790).status).toBe('False');
  expect([degradedAfter(10), cluster.progress('worker')]).toMatchObject([lost, lost]);
  cluster.delete('50-x');
  cluster.control();
  expect(degradedAfter(60)).toMatchObject(lost);
  // Its daemon answers after all, so it has the time to go back.
  cluster.report('worker-0', {});
  expect(degradedAfter(60).status).toBe('False');
});

describe('nodes with the start-up taint', () => {
  const holds = {
    'a soak': () => undefined,
    'a window': (cluster) => cluster.patch('worker', { rollout: SHUT }),
    'a pause': (cluster) => cluster.patch('worker', { paused: true }),
    'a full budget': (cluster) => cluster.write('worker-1', { unschedulable: true }),
    'a halt': (cluster) => cluster.apply('50-x', 'bad'),
    'a failed reboot': (cluster) => {
      cluster.delete('50-x');
      cluster.finish();
      cluster.unbootable = ['worker-1'];
      cluster.write('worker-1', { annotations: { rebootRequested: 'now' } });
    },
  };

  it.each(Object.keys(holds))('take the proven config at once through %s, and then lose the taint', (hold) => {
    const cluster = soaking();
    holds[hold](cluster);
    cluster.run();
    joinTainted(cluster, 'a', 'b');
    cluster.control();
    expect(keptUp(cluster, 'a').spec.taints.map(({ key }) => key)).toContain(STARTUP_TAINTS[0]);
    const { proven } = cluster.pool('worker').status;
    expect(['a', 'b'].map((name) => cluster.snapshot.nodes.get(name).desired)).toEqual([proven, proven]);
    cluster.run();
    expect(cluster.boots.slice(-2)).toEqual(['a:', 'b:']);
    expect(keptUp(cluster, 'a').spec.taints.map(({ key }) => key)).not.toContain(STARTUP_TAINTS[0]);
  });

  it.each(['good', 'bad'])('have one canary where no config is proven yet, and it is %s', (argument) => {
    const cluster = new Cluster({ worker: 0 });
    cluster.patch('worker', { rollout: SHUT });
    cluster.apply('50-x', argument);
    cluster.run();
    joinTainted(cluster, 'a', 'b', 'c');
    cluster.run();
    expect(cluster.bootedWith(argument)).toEqual(['a']);
    cluster.run(120);
    expect(cluster.bootedWith(argument)).toEqual(argument === 'good' ? ['a', 'b', 'c'] : ['a']);
  });
});

describe('an autoscaler', () => {
  it.each(['ToBeDeletedByClusterAutoscaler', 'karpenter.sh/disrupted'])(
    'keeps a node from its update with %s',
    (key) => {
      const cluster = new Cluster({ worker: 3 });
      cluster.write('worker-1', { taints: { [key]: '' } });
      cluster.apply('50-x', 'new');
      cluster.control();
      cluster.write('worker-0', { taints: { [key]: '' } });
      cluster.finish();
      expect(cluster.bootedWith('new')).toEqual(['worker-2']);
      expect(cluster.progress('worker').message).toContain('worker-1 (being removed)');
    },
  );

  const [karpenter, autoscaler] = SCALE_DOWN_ANNOTATIONS;
  it.each([
    [{}, ['true', 'true']],
    [{ [karpenter]: 'true' }, ['true', 'true']],
    [{ [autoscaler]: 'false' }, ['true', 'false']],
  ])("is told to leave a canary alone until its soak ends, and an admin's own %j stays", (own, during) => {
    const cluster = new Cluster({ worker: 2 });
    const shown = ({ metadata }) => SCALE_DOWN_ANNOTATIONS.map((key) => metadata.annotations[key]);
    cluster.write('worker-0', { otherAnnotations: own });
    cluster.apply('50-x', 'new');
    cluster.control();
    expect(shown(cluster.objects('worker-0').node)).toEqual(during);
    cluster.run();
    expect([shown(keptUp(cluster, 'worker-0')), shown(keptUp(cluster, 'worker-1'))]).toEqual([
      during,
      [undefined, undefined],
    ]);
    cluster.finish();
    const after = keptUp(cluster, 'worker-0');
    expect(shown(after)).toEqual([own[karpenter], own[autoscaler]]);
    expect(after.metadata.annotations).not.toHaveProperty([NodeAnnotation.scaleDownHeld]);
  });
});
