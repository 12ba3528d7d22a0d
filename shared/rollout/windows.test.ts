import fc from 'fast-check';
import { expect, it } from 'vitest';
import { SEEDED } from './testing/objects.js';
import { closedUntil } from './windows.js';

function opens(window, now) {
  const time = closedUntil([window], new Date(now));
  return time === undefined ? 'open' : new Date(time).toISOString().slice(0, 16);
}

const saturdayNight = { days: ['Sat'], start: '22:00', end: '04:00', timeZone: 'Europe/Berlin' };

it.each([
  ['2026-01-10T20:59:59Z', '2026-01-10T21:00'],
  ['2026-01-10T21:00:00Z', 'open'],
  ['2026-01-11T02:59:59Z', 'open'],
  ['2026-01-11T03:00:00Z', '2026-01-17T21:00'],
  ['2026-01-10T01:00:00Z', '2026-01-10T21:00'],
  ['2026-07-11T19:00:00Z', '2026-07-11T20:00'],
  ['2026-03-29T01:59:00Z', 'open'],
  ['2026-03-29T02:00:00Z', '2026-04-04T20:00'],
])('at %s, a Saturday night in Berlin is %s', (now, expected) => {
  expect(opens(saturdayNight, now)).toBe(expected);
});

// In Berlin, 02:00 to 03:00 passes twice from 00:00 UTC on 25 October 2026, and not at all on 29 March.
it.each([
  ['02:30', '02:45', '2026-10-25T00:10:00Z', '2026-10-25T00:30'],
  ['02:30', '02:45', '2026-10-25T00:50:00Z', '2026-10-25T01:30'],
  ['02:30', '02:45', '2026-10-25T01:10:00Z', '2026-10-25T01:30'],
  ['02:30', '02:45', '2026-10-25T01:35:00Z', 'open'],
  ['02:30', '02:45', '2026-10-25T01:45:00Z', '2026-10-26T01:30'],
  ['22:00', '02:30', '2026-10-25T00:40:00Z', '2026-10-25T01:00'],
  ['03:00', '04:00', '2026-10-25T00:59:00Z', '2026-10-25T02:00'],
  ['02:30', '04:00', '2026-03-28T23:00:00Z', '2026-03-29T01:00'],
  ['02:30', '02:45', '2026-03-28T23:00:00Z', '2026-03-30T00:30'],
])('as the clocks change, %s to %s at %s is %s', (start, end, now, expected) => {
  expect(opens({ start, end, timeZone: 'Europe/Berlin' }, now)).toBe(expected);
});

it('takes a whole day as 00:00 to 24:00', () => {
  const sunday = { days: ['Sun'], start: '00:00', end: '24:00' };
  expect(opens(sunday, '2026-01-11T23:59:59Z')).toBe('open');
  expect(opens(sunday, '2026-01-12T00:00:00Z')).toBe('2026-01-18T00:00');
});

it('stays shut in a time zone that it does not know', () => {
  expect(closedUntil([{ ...saturdayNight, timeZone: 'Mars/Olympus' }], new Date(0))).toBe(Number.POSITIVE_INFINITY);
});

it('is open at the time that it gives, and shut a minute before', () => {
  const time = fc
    .tuple(fc.integer({ min: 0, max: 23 }), fc.constantFrom('00', '30'))
    .map(([h, m]) => `${`0${h}`.slice(-2)}:${m}`);
  const window = fc
    .record({
      days: fc.subarray(['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'], { minLength: 1 }),
      start: time,
      end: time,
      timeZone: fc.constantFrom('UTC', 'America/New_York', 'Asia/Kolkata', 'Pacific/Auckland'),
    })
    .filter(({ start, end }) => start !== end);
  const agrees = (each, minutes) => {
    const now = Date.UTC(2026, 0, 1) + minutes * 60_000;
    const next = closedUntil([each], new Date(now));
    fc.pre(next !== undefined);
    expect(next - now).toBeLessThan(14 * 86_400_000);
    expect(closedUntil([each], new Date(next))).toBeUndefined();
    expect(closedUntil([each], new Date(next - 60_000))).toBe(next);
  };
  fc.assert(fc.property(window, fc.nat(365 * 1440), agrees), { ...SEEDED, numRuns: 50 });
});
