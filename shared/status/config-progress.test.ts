import { describe, expect, it } from 'vitest';
import { PoolAnnotation } from '../api/names.js';
import { configProgress } from './config-progress.js';
import { failedMachine, node, pool, source, versionsOf } from './testing/cluster-objects.js';

const [base, mine, other] = [source('00-base'), source('50-mine'), source('60-other')];
const edited = source('50-mine', { generation: 2 });

/** The first pool's node states, and its obstacle as `reason severity`. */
function progress(configs, pools, nodes, machineConfigNodes = [], targetIsCurrent = () => true) {
  const [first] = configProgress(
    '50-mine',
    { configs, pools: [pools].flat(), nodes, machineConfigNodes },
    targetIsCurrent,
  ).pools;
  return (
    first && [
      first.nodes.map(({ state }) => state),
      first.obstacle && `${first.obstacle.reason} ${first.obstacle.severity}`,
    ]
  );
}

describe('before the controller has seen a change', () => {
  const settled = pool('worker', { a: [base, mine] });
  const notYet = [['waiting'], 'NotRendered Info'];

  it('does not take the last generation for this one', () => {
    expect(progress([base, edited], settled, [node('n', 'a')])).toEqual(notYet);
  });

  it('does not take a deleted config for the one made again under its name', () => {
    expect(progress([base, source('50-mine', { uid: 'again' })], settled, [node('n', 'a')])).toEqual(notYet);
  });

  it('sees a new role label that moves it in the merge order', () => {
    const infra = pool('infra', { a: [mine, other] });
    const relabelled = source('50-mine', { role: 'infra' });
    expect(progress([relabelled, other], infra, [node('n', 'a', { roles: ['infra'] })])).toEqual(notYet);
  });

  it('waits even in an empty pool', () => {
    expect(progress([base, edited], settled, [])).toEqual([[], 'NotRendered Info']);
    expect(progress([base, mine], settled, [])).toEqual([[], undefined]);
  });

  it('does not fail on a render error that was about other versions', () => {
    const conditions = [{ type: 'RenderDegraded', status: 'True', message: 'bad' }];
    const broken = pool(
      'worker',
      { a: [base] },
      { status: { observedSources: versionsOf([base, mine, other]), conditions } },
    );
    expect(progress([base, mine, other], broken, [node('n', 'a')])).toEqual([['waiting'], 'RenderFailed Error']);
    expect(progress([base, mine], broken, [node('n', 'a')])).toEqual(notYet);
  });
});

describe('during a rollout', () => {
  const rolling = (options?) => pool('worker', { a: [base, mine], b: [base, edited] }, options);
  const failing = node('n', 'a', { desiredConfig: 'b', state: 'Degraded' });

  it('tells installed, installing and waiting apart', () => {
    const nodes = [node('1', 'b'), node('2', 'a', { desiredConfig: 'b' }), node('3', 'a')];
    expect(progress([base, edited], rolling(), nodes)).toEqual([
      ['installed', 'installing', 'waiting'],
      'Updating Info',
    ]);
  });

  it('is finished while the pool is busy with another config, paused or not', () => {
    const busy = pool('worker', { a: [base, mine], b: [base, mine, other] }, { spec: { paused: true } });
    const nodes = [node('1', 'b'), node('2', 'a', { desiredConfig: 'b' }), node('3', 'a')];
    expect(progress([base, mine, other], busy, nodes)).toEqual([['installed', 'installed', 'installed'], undefined]);
  });

  it('does not count a node that was called back, until it says Done', () => {
    expect(progress([base, edited], rolling(), [node('n', 'b', { state: 'Working' })])[0]).toEqual(['installing']);
  });

  it("fails when the node's daemon confirms a failure at this target, and not at the one before", () => {
    expect(progress([base, edited], rolling(), [failing], [failedMachine('n', 'b')])).toEqual([
      ['failed'],
      'NodeFailed Error',
    ]);
    expect(progress([base, edited], rolling(), [failing], [failedMachine('n', 'older')])).toEqual([
      ['installing'],
      'Updating Info',
    ]);
  });

  it('fails when a node that has it, and has failed over another config, keeps the rest from getting it', () => {
    const history = { a: [base], b: [base, mine], c: [base, mine, other] };
    const nodes = [node('n', 'b', { desiredConfig: 'c', state: 'Degraded' }), node('next', 'a')];
    const within = (maxUnavailable) =>
      progress([base, mine, other], pool('worker', history, { spec: { maxUnavailable } }), nodes, [
        failedMachine('n', 'c'),
      ]);
    expect(within(1)).toEqual([['installed', 'waiting'], 'NodeFailed Error']);
    expect(within(2)).toEqual([['installed', 'waiting'], 'Updating Info']);
  });

  it('does not pass on a pause that has been lifted', () => {
    const conditions = [{ type: 'InProgress', status: 'False', reason: 'Paused', severity: 'Info', message: 'paused' }];
    expect(progress([base, edited], rolling({ status: { conditions } }), [node('n', 'a')])[1]).toBe('Updating Info');
  });

  it('fails at a halt, unless it is being lifted', () => {
    const status = { halt: { config: 'b', node: 'n', check: 'Ready is False', since: 'then' } };
    const annotations = { [PoolAnnotation.resumeHalt]: 'then' };
    expect(progress([base, edited], rolling({ status }), [node('n', 'a')])).toEqual([['failed'], 'Halted Error']);
    expect(progress([base, edited], rolling({ status, annotations }), [node('n', 'a')])[1]).toBe('Updating Info');
  });

  it('fails at a pin to a config without it', () => {
    const pinned = rolling({
      annotations: { [PoolAnnotation.pinnedConfig]: 'a' },
      spec: { configuration: { name: 'a' } },
    });
    expect(progress([base, edited], pinned, [node('n', 'a')])).toEqual([['waiting'], 'Pinned Error']);
  });

  it('fails at such a pin even before the controller has moved the target', () => {
    const pinned = rolling({ annotations: { [PoolAnnotation.pinnedConfig]: 'a' } });
    expect(progress([base, edited], pinned, [node('n', 'b')])).toEqual([['installed'], 'Pinned Error']);
  });

  it('is not installed where its own file has drifted, whatever happens to those of others', () => {
    const withDrift = (path) =>
      progress(
        [base, edited],
        rolling(),
        [node('n', 'b', { state: 'Degraded' })],
        [failedMachine('n', 'b', { drifted: [path] })],
      );
    expect(withDrift('/etc/50-mine')).toEqual([['failed'], 'NodeFailed Error']);
    expect(withDrift('/etc/00-base')).toEqual([['installed'], undefined]);
  });

  it('fails for a node that two custom pools claim', () => {
    const pools = ['infra', 'gpu'].map((name) => pool(name, { [name]: [base, mine] }));
    expect(progress([base, mine], pools, [node('n', 'old', { roles: ['infra', 'gpu'] })])).toEqual([
      ['failed'],
      'NodeFailed Error',
    ]);
  });
});

describe('after a deletion', () => {
  const removing = pool('worker', { a: [base, mine], b: [base] });

  it('has not begun until the target is without it', () => {
    expect(progress([base], pool('worker', { a: [base, mine] }), [])).toEqual([[], 'NotRendered Info']);
  });

  it('lists the nodes that still have it, and no pool once none does', () => {
    const nodes = [node('1', 'b'), node('2', 'a', { desiredConfig: 'b' }), node('3', 'a')];
    expect(progress([base], removing, nodes)).toEqual([['removing', 'removing'], 'Updating Info']);
    expect(progress([base], removing, [node('1', 'b')])).toBeUndefined();
  });

  it('waits for a node that took it without ever finishing', () => {
    expect(progress([base], removing, [node('n', 'b', { state: 'Degraded' })], [failedMachine('n', 'a')])[0]).toEqual([
      'removing',
    ]);
  });

  it('does not assume that an unrecorded config is without it', () => {
    expect(progress([base], removing, [node('n', 'forgotten')])[0]).toEqual(['removing']);
  });
});

it('asks, of a pool that upstream runs, whether the target is current', () => {
  const upstream = { ...pool('worker', { a: [base, mine] }), status: {} };
  expect(progress([base, mine], upstream, [node('n', 'a')], [], () => true)).toEqual([['installed'], undefined]);
  expect(progress([base, mine], upstream, [node('n', 'a')], [], () => false)).toEqual([
    ['waiting'],
    'NotRendered Info',
  ]);
});
