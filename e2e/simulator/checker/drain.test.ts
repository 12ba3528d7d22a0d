import { describe, expect, it } from 'vitest';
import { checkCordons, checkDrains } from './drain.js';
import { messages, Story } from './testing/histories.js';

describe('the drain rule', () => {
  const judged = (story) => messages(checkDrains(story.events));

  it('accepts a reboot after a drain', () => {
    expect(judged(new Story().target('n0').drain('n0').reboot('n0'))).toEqual([]);
  });

  it('catches a reboot of a node that is in service', () => {
    expect(judged(new Story().target('n0').reboot('n0'))).toEqual(['n0 was rebooted while it was not cordoned']);
  });

  it('catches a drain that was acknowledged with a pod still there', () => {
    const story = new Story()
      .target('n0')
      .drain('n0')
      .reboot('n0', { pods: [{ name: 'default/web-0', placedAt: 1 }] });
    expect(judged(story)).toEqual(['n0 was rebooted while it still ran default/web-0']);
  });

  it('passes over a pod that was put on the node after its cordon', () => {
    const story = new Story().target('n0').drain('n0');
    expect(judged(story.reboot('n0', { pods: [{ name: 'default/late', placedAt: story.version + 1 }] }))).toEqual([]);
  });

  it('does not blame the daemon for a cordon that someone lifted after the drain', () => {
    expect(judged(new Story().drain('n0').node('n0', { cordoned: false }).reboot('n0'))).toEqual([]);
    expect(judged(new Story().drain('n0').finish('n0').reboot('n0'))).toHaveLength(1);
  });

  it.each(['guard', 'power-cut'])('asks for no drain before a reboot by %s', (by) => {
    expect(judged(new Story().reboot('n0', { by }))).toEqual([]);
  });

  it('asks for no drain on a cluster of one node, but for a grant', () => {
    expect(judged(new Story().node('n0', { singleReplica: true, granted: true }).reboot('n0'))).toEqual([]);
    expect(judged(new Story().node('n0', { singleReplica: true }).reboot('n0'))).toHaveLength(1);
  });
});

describe('the cordon rule', () => {
  const judged = (story) => messages(checkCordons(story.events));
  const cordonedByHand = () => new Story().node('n0', { cordoned: true }).target('n0').drain('n0');

  it('catches a node that says Done with the cordon of its drain', () => {
    expect(judged(new Story().target('n0').drain('n0').finish('n0'))).toEqual([]);
    expect(judged(new Story().target('n0').drain('n0').finish('n0', { cordoned: true }))).toHaveLength(1);
  });

  it("catches an update that lifts an administrator's cordon", () => {
    expect(judged(cordonedByHand().finish('n0', { cordoned: true }))).toEqual([]);
    expect(judged(cordonedByHand().finish('n0'))).toEqual([
      'n0 was uncordoned, though an administrator had cordoned it',
    ]);
  });

  it('takes a cordon as theirs if it came while the node waited, or was claimed with the documented annotation', () => {
    const waiting = () => new Story().target('n0').ask('n0').node('n0', { cordoned: true }).drain('n0');
    const claimed = () => new Story().target('n0').drain('n0').node('n0', { cordonedBy: 'admin' });
    for (const story of [waiting, claimed]) {
      expect(judged(story().finish('n0', { cordoned: true }))).toEqual([]);
      expect(judged(story().finish('n0'))).toHaveLength(1);
    }
  });

  it('lets the administrator lift it', () => {
    expect(judged(new Story().node('n0', { cordoned: true }).node('n0', { cordoned: false }))).toEqual([]);
  });
});
