import { describe, expect, it } from 'vitest';
import { checkGate, OVERTAKING_MS } from './gate.js';
import { isInWindow, poolFor } from './policy.js';
import { HEARING_MS } from './replay.js';
import { messages, role, Story } from './testing/histories.js';

const NOON = Date.parse('2026-06-03T12:00Z');
const broken = (story) => [...new Set(checkGate(story.events, NOON).map(({ rule }) => rule))];

describe('the budget rule', () => {
  it('accepts a rollout that takes one node after another, however early they were given the config', () => {
    const story = new Story().target('n0', 'n1', 'n2', 'n3').ask('n3');
    for (const node of ['n0', 'n1', 'n2', 'n3']) story.drain(node).reboot(node).finish(node);
    expect(broken(story)).toEqual([]);
  });

  it('names the nodes when one too many is taken', () => {
    expect(messages(checkGate(new Story({ maxUnavailable: 2 }).drain('n0', 'n1', 'n2').events, NOON))).toEqual([
      'taking n2 left pool worker with 3 nodes out of service, and its budget is 2: n0, n1, n2',
    ]);
  });

  it.each([
    ['worker', 19, '10%', 1, 'budget'],
    ['worker', 20, '10%', 2, 'budget'],
    ['worker', 5, '1%', 1, 'budget'],
    ['worker', 5, 0, 1, 'budget'],
    ['master', 3, 2, 1, 'quorum'],
    ['master', 4, 3, 1, 'quorum'],
    ['master', 5, '100%', 2, 'quorum'],
  ])('lets pool %s of %i nodes with maxUnavailable %s take %i', (pool, size, maxUnavailable, allowed, rule) => {
    const story = new Story({ pool, size, maxUnavailable }).wait(OVERTAKING_MS);
    for (let index = 0; index < allowed; index++) story.drain(`n${index}`);
    expect(broken(story)).toEqual([]);
    expect(broken(story.drain(`n${allowed}`))).toEqual([rule]);
  });

  it.each([{ ready: false }, { cordoned: true }])(
    'counts a node with %o once the controller must know of it',
    (out) => {
      expect(broken(new Story().node('n3', out).drain('n0'))).toEqual([]);
      expect(broken(new Story().node('n3', out).wait(OVERTAKING_MS).drain('n0'))).toEqual(['budget']);
      expect(broken(new Story().ask('n0').node('n3', out).wait(OVERTAKING_MS).cordon('n0'))).toEqual([]);
      expect(broken(new Story().ask('n0').node('n3', out).wait(HEARING_MS).cordon('n0'))).toEqual(['budget']);
    },
  );

  it('does not count a node that has never served, until its start-up taint is gone', () => {
    const joined = () => new Story().node('n3', { unconfigured: true }).wait(HEARING_MS);
    expect(broken(joined().drain('n0').drain('n3'))).toEqual([]);
    expect(broken(joined().drain('n3').drain('n0'))).toEqual([]);
    expect(broken(joined().node('n3', { unconfigured: false }).drain('n3').drain('n0'))).toEqual(['budget']);
  });

  it('lets a node that is already out be drained at no cost, but not one that refused a config and serves', () => {
    expect(broken(new Story().drain('n0').node('n3', { ready: false }).drain('n3'))).toEqual([]);
    expect(broken(new Story().target('n1').node('n1', { state: 'Degraded' }).drain('n0', 'n1'))).toEqual(['budget']);
  });

  it('keeps counting a node that failed after its drain, or that someone uncordoned', () => {
    expect(broken(new Story().drain('n0').node('n0', { state: 'Degraded' }).drain('n1'))).toEqual(['budget']);
    expect(broken(new Story().node('n0', { granted: true }).drain('n1'))).toEqual(['budget']);
  });

  it("does not take an administrator's cordon of a waiting node for a grant", () => {
    expect(broken(new Story().drain('n0').ask('n1').node('n1', { cordoned: true }))).toEqual([]);
  });

  it('holds the controller to a lowered budget once it has heard of it', () => {
    const lowered = () => new Story({ maxUnavailable: 2 }).pool({ maxUnavailable: 1, generation: 2 });
    const heard = lowered().pool({ status: { observedGeneration: 2 } });
    expect(broken(lowered().drain('n0', 'n1'))).toEqual([]);
    expect(broken(heard.drain('n0', 'n1'))).toEqual(['budget']);
    expect(broken(lowered().wait(HEARING_MS).drain('n0', 'n1'))).toEqual(['budget']);
  });

  it('counts a taken node in the pool that it has moved to', () => {
    const moved = () =>
      new Story({ others: ['infra'] })
        .node('n1', { labels: role('infra') })
        .drain('n0')
        .node('n0', { labels: role('infra') });
    expect(broken(moved().drain('n2'))).toEqual([]);
    expect(broken(moved().wait(OVERTAKING_MS).drain('n1'))).toEqual(['budget']);
  });

  it('orders events by version, whichever watch delivered first', () => {
    const story = new Story().pool({ maxUnavailable: 2, generation: 2 }).drain('n0', 'n1');
    story.events.push(...story.events.splice(-7, 1));
    expect(broken(story)).toEqual([]);
  });
});

describe('the quorum rule', () => {
  const masters = (size = 3) => new Story({ pool: 'master', size, maxUnavailable: 3 }).wait(HEARING_MS);

  it('catches a Ready master that goes while another is down, though it was cordoned already', () => {
    const story = masters().node('n1', { ready: false }).node('n0', { cordoned: true }).wait(HEARING_MS);
    expect(broken(story.drain('n0'))).toEqual(['quorum']);
  });

  it('counts again when the drain ends', () => {
    const story = masters().ask('n0').cordon('n0').node('n1', { ready: false }).wait(HEARING_MS);
    expect(broken(story)).toEqual([]);
    expect(broken(story.node('n0', { lastAppliedDrain: 'drain-b' }))).toEqual(['quorum']);
  });

  it('lets the master that is down be updated', () => {
    expect(broken(masters().node('n1', { ready: false }).wait(HEARING_MS).drain('n1'))).toEqual([]);
  });

  it('counts masters whichever pools claim them', () => {
    const story = new Story({ others: ['infra'], size: 3 });
    for (const [node, pool] of Object.entries({ n0: 'worker', n1: 'infra', n2: 'infra' }))
      story.node(node, { labels: role('control-plane', pool) });
    expect(broken(story.wait(OVERTAKING_MS).drain('n0', 'n1'))).toEqual(['quorum']);
  });

  describe.each([
    ['a third master joins', () => masters(2), (story) => story.node('n2', { labels: role('master') })],
    [
      'a worker becomes the third',
      () => masters(2).node('w', {}),
      (story) => story.node('w', { labels: role('master') }),
    ],
    ['one of five is deleted', () => masters(5), (story) => story.remove('n4')],
    ['one of five becomes a worker', () => masters(5), (story) => story.node('n4', { labels: role('worker') })],
  ])('when %s', (_, start, change) => {
    const grantedAfter = (time) => broken(change(start().ask('n0').ask('n1')).wait(time).cordon('n0').cordon('n1'));

    it('accepts two grants that were on their way', () => {
      expect(grantedAfter(10)).toEqual([]);
    });

    it('catches them once the controller must have heard, or if it saw the requests later', () => {
      expect(grantedAfter(HEARING_MS)).toEqual(['quorum']);
      expect(broken(change(start()).wait(OVERTAKING_MS).drain('n0', 'n1'))).toEqual(['quorum']);
    });
  });

  it('catches two of three that go just as a fourth joins', () => {
    expect(
      broken(
        masters()
          .node('n3', { labels: role('master') })
          .drain('n0', 'n1'),
      ),
    ).toEqual(['quorum']);
  });
});

const HALT = { config: 'b', node: 'n3', since: 'then' };

describe.each([
  ['window', { rollout: { maintenanceWindows: [{ start: '22:00', end: '04:00' }] } }],
  ['pause', { paused: true }],
])('the %s rule', (rule, settings) => {
  it('catches a drain, and the grant on a one-node cluster', () => {
    expect(broken(new Story(settings).drain('n0'))).toEqual([rule]);
    expect(broken(new Story(settings).node('n0', { singleReplica: true, granted: true }))).toEqual([rule]);
  });

  it('lets a node that has started finish', () => {
    const story = new Story()
      .ask('n0')
      .cordon('n0')
      .pool({ ...settings, generation: 2 })
      .wait(HEARING_MS);
    expect(broken(story.node('n0', { lastAppliedDrain: 'drain-b' }).finish('n0'))).toEqual([]);
  });

  it('lets a person repair a node', () => {
    expect(broken(new Story(settings).node('n0', { repairRequested: true }).drain('n0'))).toEqual([]);
  });
});

it('lets nodes go back from a failed config outside the windows', () => {
  const rollout = { maintenanceWindows: [{ start: '22:00', end: '04:00' }] };
  expect(broken(new Story({ rollout, status: { halt: { ...HALT, revertedTo: 'a' } } }).drain('n0'))).toEqual([]);
});

it('catches a drain for a config that has halted the pool, until someone resumes it', () => {
  expect(broken(new Story({ status: { halt: HALT } }).target('n0').drain('n0'))).toEqual(['halt']);
  expect(broken(new Story({ status: { halt: HALT }, resumed: 'then' }).target('n0').drain('n0'))).toEqual([]);
});

it.each([
  ['2026-10-24T19:59Z', false],
  ['2026-10-24T20:00Z', true],
  // 02:15 comes twice on this night, and the window is open both times, but not at the 02:45 between them.
  ['2026-10-25T00:15Z', true],
  ['2026-10-25T00:45Z', false],
  ['2026-10-25T01:15Z', true],
  ['2026-10-25T21:30Z', false],
])('reads a Saturday night window in Berlin at %s as open: %s', (time, open) => {
  const windows = [{ days: ['Sat'], start: '22:00', end: '02:30', timeZone: 'Europe/Berlin' }];
  expect(isInWindow(windows, Date.parse(time))).toBe(open);
});

it.each([
  [role('worker'), 'worker'],
  [role('worker', 'infra'), 'infra'],
  [role('master', 'infra'), 'master'],
  [{ ...role('worker'), zone: 'edge' }, 'edge'],
  [{ ...role('worker'), zone: 'edge', spare: '' }, 'worker'],
  [{ ...role('infra'), zone: 'edge' }, undefined],
  [{ ...role('worker'), 'kubernetes.io/os': 'windows' }, undefined],
])('puts a node with %o in pool %s', (labels, pool) => {
  const edge = [
    { key: 'zone', operator: 'In', values: ['edge'] },
    { key: 'spare', operator: 'DoesNotExist' },
  ];
  const pools = [
    ...['worker', 'master', 'infra'].map((name) => [name, { nodeSelector: { matchLabels: role(name) } }]),
    ['edge', { nodeSelector: { matchExpressions: edge } }],
    ['empty', { nodeSelector: {} }],
  ];
  expect(poolFor(labels, pools)).toBe(pool);
});
