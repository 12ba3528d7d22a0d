import { describe, expect, it } from 'vitest';
import { PoolAnnotation } from '../api/names.js';
import { Members } from '../pool/members.js';
import { viewOf } from '../pool/node.js';
import { stepSizes } from './canary.js';
import { member } from './testing/fleet.js';
import {
  check,
  decide,
  drained,
  draining,
  movesOf,
  NOW,
  node,
  nodes,
  pool,
  secondsLater,
  UNGUARDED,
} from './testing/objects.js';

const others = nodes(4, {}, 1);
const first = (options) => [node('n0', options), ...others];
const shut = { maintenanceWindows: [{ start: '22:00', end: '23:00' }] };

describe('as upstream', () => {
  it('goes zone by zone, unzoned nodes last, then oldest first', () => {
    const zone = (name) => ({ 'topology.kubernetes.io/zone': name });
    const mixed = [
      node('unzoned', { created: '1' }),
      node('b', { labels: zone('b'), created: '1' }),
      node('a-new', { labels: zone('a'), created: '3' }),
      node('a-old', { labels: zone('a'), created: '2' }),
    ];
    expect(movesOf(pool({ maxUnavailable: 4, rollout: UNGUARDED }), mixed)).toEqual([
      'a-old>B',
      'a-new>B',
      'b>B',
      'unzoned>B',
    ]);
  });

  it.each([
    [{ cordoned: true }],
    [{ ready: false }],
    [{ desiredConfig: 'B' }],
    [{ desiredConfig: 'B', state: 'Degraded' }],
  ])('counts a node that is %j against the budget, and leaves it be', (options) => {
    expect(movesOf(pool(), first(options))).toEqual([]);
    expect(movesOf(pool({ maxUnavailable: 2, rollout: UNGUARDED }), first(options))).toEqual(['n1>B']);
  });

  it('updates the node that runs the controller last', () => {
    const goLast = new Set(['n0']);
    expect(decide(pool(), first(), { goLast })).toMatchObject({ moves: [{ node: { name: 'n1' } }], deferred: 'n0' });
    expect(movesOf(pool(), [node('n0')], { goLast })).toEqual(['n0>B']);
  });

  it('starts no master while the arbiter is out', () => {
    const partners = [viewOf(node('arbiter', draining()), [])];
    expect(movesOf(pool({ name: 'master' }), nodes(2), { partners })).toEqual([]);
  });
});

it('starts a node that was never managed within the budget, and none that has no daemon', () => {
  const fresh = [node('mute', { on: '', state: '' }), ...nodes(3, { on: '' })];
  expect(movesOf(pool(), fresh)).toEqual(['n0>B']);
});

describe('deleting the mistake', () => {
  const harmed = [
    [draining()],
    [{ ...drained(), state: 'Degraded' }],
    [{ ...drained(), ready: false }],
    [{ desiredConfig: 'B', state: 'Degraded' }],
    [{ on: 'B', ready: false }],
    [{ on: 'B', state: 'Degraded' }],
  ];
  it.each(harmed)('redirects a node that is %j, and no other', (options) => {
    expect(movesOf(pool({ target: 'A' }), first(options))).toEqual(['n0>A']);
    expect(movesOf(pool({ target: 'C' }), first(options))).toEqual(['n0>C']);
  });

  it('rescues a node that went NotReady only after the rollout had completed', () => {
    const completed = pool({ target: 'A', status: { configuration: { name: 'B' } } });
    expect(movesOf(completed, [node('n0', { on: 'B', ready: false })], { rollback: true })).toEqual(['n0>A']);
  });

  it('calls an update off in a paused pool, but starts no other', () => {
    expect(movesOf(pool({ target: 'A', paused: true }), first(draining()))).toEqual(['n0>A']);
    expect(movesOf(pool({ target: 'C', paused: true }), first(draining()))).toEqual([]);
  });

  it('waits for a window only where the failed node is still in service', () => {
    const closed = pool({ target: 'C', rollout: shut });
    expect(movesOf(closed, first({ ...drained(), state: 'Degraded' }))).toEqual(['n0>C']);
    expect(movesOf(closed, first({ desiredConfig: 'B', state: 'Degraded' }))).toEqual(['n0>A']);
  });

  it('lets only the canary try the correction, and calls the other drains off', () => {
    const stepped = pool({ target: 'C', maxUnavailable: 2, rollout: { steps: [1] } });
    expect(movesOf(stepped, [...nodes(2, draining()), node('n2')])).toEqual(['n0>C', 'n1>A']);
  });
});

describe('steps', () => {
  const stepped = (canary, rollout) =>
    pool({ maxUnavailable: 5, rollout: { steps: [1, 3], soak: '1m', ...rollout }, status: { canary } });
  const soaking = { config: 'B', passedSteps: 0, healthySince: NOW.toISOString() };

  it('count in all, and leave out one that adds nothing', () => {
    expect(stepSizes(pool({ rollout: { steps: [1, '10%', '55%', 3, '100%'] } }), 10)).toEqual([1, 5]);
  });

  it('soak from when the step is healthy, then open the next', () => {
    expect(movesOf(stepped(), first())).toEqual(['n0>B']);
    expect(decide(stepped(), first({ on: 'B' }))).toMatchObject({
      moves: [],
      canary: soaking,
      wakeAt: +secondsLater(60),
    });
    expect(movesOf(stepped(soaking), first({ on: 'B' }), { now: secondsLater(60) })).toEqual(['n1>B', 'n2>B']);
  });

  it.each([
    [{ pressure: true }, []],
    [{ state: 'Degraded' }, []],
    [{ on: 'earlier', pressure: true }, ['n1>A']],
    [{ on: 'earlier', ready: false }, ['n1>B']],
  ])('are skipped in the soak only by a node that is down: %j', (options, moves) => {
    const members = [node('n0', { on: 'B' }), node('n1', options)];
    expect(movesOf(stepped(soaking), members, { ranWell: true })).toEqual(moves);
  });

  it.each([
    ['has yet to answer, once it has given up its turn', {}, ['n0>A']],
    ['has given up its turn', { desiredConfig: 'A' }, ['n1>B']],
    ['is rebooting into the target', { asks: 'Reboot', taken: 'Reboot', started: true }, []],
  ])('look for another canary only if the unwell one is down and %s', (_, options, moves) => {
    const status = { revisions: [{ name: 'B', given: true, excused: ['n0'] }] };
    const thePool = pool({ maxUnavailable: 5, status });
    const { node: object, machine } = member('n0', { desiredConfig: 'B', ready: false, ...options });
    const canary = { ...viewOf(object, [thePool], machine), hasHeard: options.started === true };
    expect(movesOf(thePool, [], { nodes: new Members([canary, viewOf(node('n1'), [thePool])]) })).toEqual(moves);
  });

  it('lose the soak time when the canary loses its health, and halt if it stays so', () => {
    const sick = first({ on: 'B', ready: false, healthCheck: check({ verdict: 'Healthy' }) });
    const gate = { healthTimeout: '30s', onFailure: 'Revert' };
    const { canary, moves, halt } = decide(stepped(soaking, gate), sick, { now: secondsLater(60) });
    expect([canary.healthySince, moves, halt]).toEqual([undefined, [], undefined]);
    expect(decide(stepped(canary, gate), sick, { now: secondsLater(90) })).toMatchObject({
      halt: { node: 'n0', revertedTo: 'A' },
      moves: [{ config: 'A' }],
    });
  });

  it('start again for another config, but not for the way back', () => {
    const passed = stepped({ config: 'earlier', passedSteps: 2 });
    expect(movesOf(passed, first())).toEqual(['n0>B']);
    expect(
      movesOf({ ...passed, spec: { ...passed.spec, configuration: { name: 'A' } } }, nodes(4, { on: 'B' })),
    ).toHaveLength(4);
  });
});

describe('a failed health check', () => {
  const failed = node('n0', { ...drained(), healthCheck: check({ verdict: 'Failed', failedCheck: 'no CNI' }) });
  const passed = node('n1', { on: 'B', healthCheck: check({ verdict: 'Healthy' }) });
  const fleet = [failed, passed, node('n2', { ...draining(), healthCheck: check() }), node('n3')];
  const halt = { config: 'B', node: 'n0', check: 'no CNI', since: NOW.toISOString(), revertedTo: 'A' };

  it('with Halt, halts the pool, and calls off the drains that have not ended', () => {
    const halting = pool({ maxUnavailable: 4, rollout: { onFailure: 'Halt' } });
    expect(decide(halting, fleet).halt).toEqual({ ...halt, revertedTo: undefined });
    expect(movesOf(halting, fleet)).toEqual(['n2>A']);
  });

  it('by default, sends back every node that took the config, within the budget', () => {
    const reverting = (maxUnavailable) => pool({ maxUnavailable, rollout: shut });
    expect(movesOf(reverting(2), fleet)).toEqual(['n0>A', 'n2>A']);
    expect(movesOf(reverting(3), fleet)).toEqual(['n0>A', 'n2>A', 'n1>A']);
  });

  it('is remembered after the revert and through a pin, until the sources change', () => {
    expect(decide(pool({ status: { halt } }), nodes(2))).toMatchObject({ halt, moves: [] });
    expect(decide(pool({ target: 'A', status: { halt } }), nodes(2), { latest: 'B' }).halt).toEqual(halt);
    expect(decide(pool({ target: 'C', status: { halt } }), nodes(2)).halt).toBeUndefined();
  });

  it('is lifted by a resume of this halt, once the failed node has a new attempt', () => {
    const resumed = (since) => pool({ annotations: { [PoolAnnotation.resumeHalt]: since }, status: { halt } });
    expect(decide(resumed(halt.since), [failed])).toMatchObject({ halt, moves: [{ config: 'B' }] });
    expect(decide(resumed(halt.since), nodes(2)).halt).toBeUndefined();
    expect(decide(resumed('an earlier halt'), nodes(2)).halt).toEqual(halt);
  });
});

it('starts no node until the sources have settled', () => {
  const settling = pool({ rollout: { settle: '30s' } });
  const sourcesChangedAt = NOW.toISOString();
  expect(decide(settling, first(), { sourcesChangedAt })).toMatchObject({ moves: [], wakeAt: +secondsLater(30) });
  expect(movesOf(settling, first(), { sourcesChangedAt, now: secondsLater(30) })).toEqual(['n0>B']);
});

it('holds only a disruptive update for the window', () => {
  expect(decide(pool({ rollout: shut }), first())).toMatchObject({ moves: [], wakeAt: +secondsLater(10 * 3600) });
  expect(movesOf(pool({ rollout: shut }), first(), { disrupts: () => false })).toEqual(['n0>B']);
});
