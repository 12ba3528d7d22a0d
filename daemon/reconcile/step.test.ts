import { expect, it } from 'vitest';
import { countRepair } from './step.js';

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
