import { describe, expect, it } from 'vitest';
import { checkCanaries, SOAK_SLACK_MS } from './canary.js';
import { messages, role, Story } from './testing/histories.js';

const judged = (story) => messages(checkCanaries(story.events));
const staged = (more = {}) =>
  new Story({ size: 6, others: ['infra'], rollout: { steps: [1, '50%'], soak: '0s', ...more } });

describe('the canary rule', () => {
  it('lets each step follow the one before', () => {
    expect(
      judged(staged().target('n0').finish('n0').target('n1', 'n2').finish('n1').finish('n2').target('n3', 'n4', 'n5')),
    ).toEqual([]);
  });

  it('catches a node beyond the step', () => {
    expect(judged(staged().target('n0', 'n1'))).toEqual([
      'n1 was given b as node 2 of pool worker, before enough nodes had run it for that step',
    ]);
    expect(judged(staged().target('n0').finish('n0').target('n1', 'n2', 'n3'))).toHaveLength(1);
  });

  it("takes a daemon's own report before its copy on the Node, but not of another config or under a grant", () => {
    const reported = (facts) => judged(staged().target('n0').node('n0', facts).target('n1'));
    expect(reported({ restsOn: 'b' })).toEqual([]);
    expect(reported({ restsOn: 'a' })).toHaveLength(1);
    expect(reported({ restsOn: 'b', granted: true })).toHaveLength(1);
  });

  it('lets a Node that registers again have its config back only if its update had begun', () => {
    const again = (story) => judged(story.remove('n0').target('n1').node('n0', { desired: '' }).target('n0'));
    expect(again(staged().target('n0').drain('n0'))).toEqual([]);
    expect(again(staged().target('n0'))).toHaveLength(1);
  });

  it('holds a pool with no settings to one canary and two minutes', () => {
    const soaking = () => new Story({ size: 3 }).target('n0').finish('n0');
    expect(judged(soaking().wait(60_000).target('n1'))).toHaveLength(1);
    expect(judged(soaking().wait(120_000).target('n1', 'n2'))).toEqual([]);
  });

  it('catches a soak that was cut short', () => {
    const soaking = () => staged({ soak: '1m30s' }).target('n0').finish('n0');
    expect(judged(soaking().wait(60_000).target('n1'))).toHaveLength(1);
    expect(
      judged(
        soaking()
          .wait(90_000 - SOAK_SLACK_MS)
          .target('n1'),
      ),
    ).toEqual([]);
  });

  it('does not take an empty pool for proof of a config', () => {
    const story = new Story({ size: 0, rollout: { steps: [1] }, status: { configuration: { name: 'b' } } });
    expect(judged(story.node('n0', {}).node('n1', {}).target('n0', 'n1'))).toHaveLength(1);
  });

  it('does not blame a config for a failed node, or one that an administrator set', () => {
    expect(judged(staged().node('n1', { state: 'Degraded' }).target('n0', 'n1'))).toEqual([]);
    expect(judged(staged().edit('n1', { desired: 'b' }).target('n0'))).toEqual([]);
  });

  it('catches a pool that takes an inherited source before the canary has run it', () => {
    const inheriting = () =>
      staged()
        .node('n5', { labels: role('infra') })
        .target('n0');
    expect(judged(inheriting().node('n5', { desired: 'infra-b' }))).toEqual([
      'n5 was given infra-b before any canary of pool worker had run 50',
    ]);
    expect(judged(inheriting().finish('n0').node('n5', { desired: 'infra-b' }))).toEqual([]);
    expect(judged(inheriting().pool({ rollout: {} }, 'infra').node('n5', { desired: 'infra-b' }))).toEqual([]);
  });
});
