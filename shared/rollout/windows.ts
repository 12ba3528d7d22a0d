import { Cron } from 'croner';
import type { MaintenanceWindow } from '../api/pool.js';

const DAYS = ['Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat'];

/** The day (0 is Sunday) and `HH:MM` on a wall clock, which is what a window means when the clocks change. */
function wallClock(now: Date, timeZone: string): { day: number; time: string } {
  const options = { timeZone, weekday: 'short', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
  const parts = new Intl.DateTimeFormat('en-US', options).formatToParts(now);
  const part = (type: string): string => parts.find((each) => each.type === type)?.value ?? '';
  return { day: DAYS.indexOf(part('weekday')), time: `${part('hour')}:${part('minute')}` };
}

function isOpen({ days = DAYS, start, end, timeZone = 'UTC' }: MaintenanceWindow, now: Date): boolean {
  const { day, time } = wallClock(now, timeZone);
  const opensOn = (index: number): boolean => days.includes(DAYS.at(index) ?? '');
  if (start < end) return opensOn(day) && start <= time && time < end;
  return (opensOn(day) && start <= time) || (opensOn(day - 1) && time < end);
}

function nextOpening({ days = DAYS, start, timeZone = 'UTC' }: MaintenanceWindow, now: Date): number {
  const [hour, minute] = start.split(':').map(Number);
  const pattern = `${minute} ${hour} * * ${days.map((day) => DAYS.indexOf(day)).join(',')}`;
  return new Cron(pattern, { timezone: timeZone }).nextRun(now)?.getTime() ?? Number.POSITIVE_INFINITY;
}

function opensAt(window: MaintenanceWindow, now: Date): number {
  try {
    return isOpen(window, now) ? now.getTime() : nextOpening(window, now);
  } catch {
    // A zone that the API server knows and this runtime does not. Staying shut is the safe reading.
    return Number.POSITIVE_INFINITY;
  }
}

/** When a window next opens, or undefined if one is open or there are none. Infinity if none can be read. */
export function closedUntil(windows: MaintenanceWindow[] | undefined, now: Date): number | undefined {
  if (!windows?.length) return undefined;
  const next = Math.min(...windows.map((window) => opensAt(window, now)));
  return next === now.getTime() ? undefined : next;
}
