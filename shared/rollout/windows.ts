import { timestamp } from '../api/conditions.js';
import type { MaintenanceWindow } from '../api/pool.js';

const DAYS = ['Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat'];
const MINUTE_MS = 60_000;
const DAY_MINUTES = 1440;

/** The day (0 is Sunday) and the minute of that day. */
type WallClock = (time: number) => { day: number; minute: number };

const minuteOf = (text: string): number => Number(text.slice(0, 2)) * 60 + Number(text.slice(3));

function wallClockIn(timeZone: string): WallClock {
  if (timeZone === 'UTC')
    return (time) => ({ day: new Date(time).getUTCDay(), minute: (time / MINUTE_MS) % DAY_MINUTES });
  const options = { timeZone, weekday: 'short', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
  const format = new Intl.DateTimeFormat('en-US', options);
  return (time) => {
    const parts = format.formatToParts(time);
    const part = (type: string): string => parts.find((each) => each.type === type)?.value ?? '';
    return { day: DAYS.indexOf(part('weekday')), minute: minuteOf(`${part('hour')}:${part('minute')}`) };
  };
}

/** The first minute, from `time` on, in which the wall clock is inside the window. Clocks that go back pass some twice. */
function firstOpenMinute({ days = DAYS, ...window }: MaintenanceWindow, time: number): number {
  const [start, end, clock] = [minuteOf(window.start), minuteOf(window.end), wallClockIn(window.timeZone ?? 'UTC')];
  const opensOn = (day: number): boolean => days.includes(DAYS.at(day) ?? '');
  // Two weeks, since clocks that go forward may skip a weekly window.
  for (const last = time + 15 * DAY_MINUTES * MINUTE_MS; time < last; ) {
    const { day, minute } = clock(time);
    const today = opensOn(day) && start <= minute && (minute < end || end < start);
    if (today || (end < start && minute < end && opensOn(day - 1))) return time;
    // On to the next start, unless the clocks change on the way: then half as far, until the change is found.
    let minutes = (start - minute + DAY_MINUTES) % DAY_MINUTES || DAY_MINUTES;
    while (minutes > 1 && clock(time + minutes * MINUTE_MS).minute !== (minute + minutes) % DAY_MINUTES) minutes >>= 1;
    time += minutes * MINUTE_MS;
  }
  return Number.POSITIVE_INFINITY;
}

/** When a window next opens, or undefined if one is open or there are none. Infinity if none can be read. */
export function closedUntil(windows: MaintenanceWindow[] | undefined, now: Date): number | undefined {
  if (!windows?.length) return undefined;
  const minute = now.getTime() - (now.getTime() % MINUTE_MS);
  const openings = windows.map((window) => {
    try {
      return firstOpenMinute(window, minute);
    } catch {
      // A zone that the API server knows and this runtime does not. Staying shut is the safe reading.
      return Number.POSITIVE_INFINITY;
    }
  });
  const next = Math.min(...openings);
  return next === minute ? undefined : next;
}

export function describeWindow(opens: number): string {
  return Number.isFinite(opens)
    ? `the next maintenance window opens at ${timestamp(new Date(opens))}`
    : 'no maintenance window will open: the controller does not know their time zones';
}
