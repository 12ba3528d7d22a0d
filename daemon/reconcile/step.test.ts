import { expect, it } from 'vitest';
import { countRepair, nextStep } from './step.js';

const atHour = (hour) => new Date(Date.UTC(2026, 0, 1, hour));
const after = (hours, config = 'a') =>
  hours.reduce((count, hour) => countRepair(count, config, atHour(hour)), undefined);

it('allows three repairs and stops the fourth', () => {
  expect(after([0, 1, 2]).stopped).toBeUndefined();
  expect(after([0, 1, 2, 3]).stopped).toBe(true);
});

it('starts afresh after a quiet day', () => {
  expect(after([0, 1, 2, 30])).toMatchObject({ count: 1 });
});

it('stays stopped however long it waits, or a reboot loop would only be slow', () => {
  expect(after([0, 1, 2, 3, 500]).stopped).toBe(true);
});

it('starts afresh on another config', () => {
  expect(countRepair(after([0, 1, 2, 3]), 'b', atHour(4))).toEqual({
    config: 'b',
    count: 1,
    lastAt: atHour(4).toISOString(),
  });
});

it('uses no grant while the Node is gone, since that may have been given to an earlier machine of this name', () => {
  const orders = { desired: 'b', operation: { id: 'x', cause: 'Update' }, grant: { id: 'x' } };
  const request = { id: 'x', operation: 'x', config: 'b', level: 'Reboot' };
  const report = { current: 'a', desired: 'b', phase: 'Draining', request };
  const known = { current: 'a', disk: {}, plan: { level: 'Reboot' } };
  const steps = [false, true].map((isNodeGone) => nextStep(orders, report, { ...known, isNodeGone }, atHour(0)).do);
  expect(steps).toEqual(['apply', 'wait']);
});

it.each([undefined, 'Healthy', 'Failed'])(
  'does not apply again what the guard undid, when the verdict is %s',
  (verdict) => {
    const orders = { desired: 'b', operation: { id: 'x', cause: 'Update', check: { attempt: 'first', verdict } } };
    const known = { current: 'a', disk: {}, plan: { level: 'Reboot' }, reverted: { config: 'b', attempt: 'first' } };
    const { report } = nextStep(orders, { current: 'a', desired: 'b', phase: 'AwaitingHealth' }, known, atHour(0));
    expect(report).toMatchObject({ problem: { reason: 'Reverted' }, progress: { stage: 'Reverted' } });
  },
);
