import { describe, expect, it } from 'vitest';
import { checkBudget, HEARING_MS } from './budget.js';
import { messages, Story } from './testing/histories.js';

const judged = (story) => messages(checkBudget(story.events));

describe('the budget rule', () => {
  it('accepts a rollout that takes one node after another', () => {
    const story = new Story();
    for (const node of ['n0', 'n1', 'n2', 'n3']) story.target(node).drain(node).reboot(node).finish(node);
    expect(judged(story)).toEqual([]);
  });

  it('names the nodes when one too many is taken', () => {
    expect(judged(new Story({ maxUnavailable: 2 }).target('n0', 'n1', 'n2'))).toEqual([
      'taking n2 left pool worker with 3 nodes out of service, and its budget is 2: n0, n1, n2',
    ]);
  });

  it.each([
    ['worker', 19, '10%', 1],
    ['worker', 20, '10%', 2],
    ['worker', 5, '1%', 1],
    ['worker', 5, 0, 1],
    ['master', 3, 2, 1],
    ['master', 4, 3, 1],
    ['master', 5, '100%', 2],
  ])('gives pool %s of %i nodes with maxUnavailable %s a budget of %i', (pool, size, maxUnavailable, budget) => {
    const story = new Story({ pool, size, maxUnavailable });
    for (let index = 0; index < budget; index++) story.target(`n${index}`);
    expect(judged(story)).toEqual([]);
    expect(judged(story.target(`n${budget}`))).toHaveLength(1);
  });

  it('counts a node that has long been down, but not one that failed an instant ago', () => {
    expect(judged(new Story().node('n3', { ready: false }).target('n0'))).toEqual([]);
    expect(judged(new Story().node('n3', { ready: false }).wait(HEARING_MS).target('n0'))).toHaveLength(1);
    expect(judged(new Story().node('n3', { cordoned: true }).wait(HEARING_MS).target('n0'))).toHaveLength(1);
  });

  it('does not blame the rollout for a node that fails after the budget was spent', () => {
    expect(judged(new Story().target('n0').node('n3', { ready: false }).wait(HEARING_MS).drain('n0'))).toEqual([]);
  });

  it('lets a node that is already down be given a config at no cost', () => {
    expect(judged(new Story().target('n0').node('n3', { ready: false }).target('n3'))).toEqual([]);
  });

  it('keeps counting a node that failed after its drain', () => {
    expect(judged(new Story().target('n0').drain('n0').node('n0', { state: 'Degraded' }).target('n1'))).toHaveLength(1);
  });

  it('catches a failed node that goes on after its place was given away', () => {
    const story = new Story().target('n0').node('n0', { state: 'Degraded' }).target('n1');
    expect(judged(story)).toEqual([]);
    expect(judged(story.drain('n0'))).toHaveLength(1);
  });

  it('counts repairs, whether or not they were granted', () => {
    expect(judged(new Story().target('n0').node('n1', { repairGranted: true }))).toHaveLength(1);
    expect(judged(new Story().target('n0').drain('n1'))).toHaveLength(1);
  });

  it('holds the controller to a lowered budget once it has heard of it', () => {
    const lowered = () => new Story({ maxUnavailable: 2 }).pool({ maxUnavailable: 1, generation: 2 });
    expect(judged(lowered().target('n0', 'n1'))).toEqual([]);
    expect(
      judged(
        lowered()
          .pool({ status: { observedGeneration: 2 } })
          .target('n0', 'n1'),
      ),
    ).toHaveLength(1);
    expect(judged(lowered().wait(HEARING_MS).target('n0', 'n1'))).toHaveLength(1);
  });

  it('orders events by version, whichever watch delivered first', () => {
    const story = new Story().pool({ maxUnavailable: 2, generation: 2 }).target('n0', 'n1');
    const [raised] = story.events.splice(-3, 1);
    story.events.push(raised);
    expect(judged(story)).toEqual([]);
  });
});
