/** Keeps one copy of each part of a state, so that states compare by a short key and no work is done twice. */

/** The clock stands still at the end of one minute. The times in a part are numbered within it, which keeps their order. */
const MINUTE = '2026-06-03T12:00:';
export const NOW = new Date(`${MINUTE}59Z`);
/** A timer runs out when its start is moved back to here, so that timers can end in any order. */
export const LONG_AGO = '2026-01-01T00:00:00.000Z';

/** Not the time that names a round of reboots, which must be the same in a pool and in its nodes. */
const TIMES = new RegExp(`(?<!"round":"|"passedSteps":\\d,"since":")${MINUTE}\\d\\d`, 'g');
const MAX_REMEMBERED = 1_500_000;

const ids = new Map<unknown, number>();
const byText = new Map<string, unknown>();
const results = new Map<string, unknown>();

export function keyOf(parts: unknown[]): string {
  const codes = [];
  for (const part of parts) {
    const id = ids.get(part) ?? ids.size;
    if (id === ids.size) ids.set(part, id);
    codes.push(id >> 16, id & 0xffff);
  }
  return String.fromCharCode(...codes);
}

/** `make` must depend on nothing but the inputs, which are compared by identity. */
export function remember<T>(inputs: unknown[], make: () => T): T {
  const key = keyOf(inputs);
  const known = results.get(key);
  if (known !== undefined || results.has(key)) return known as T;
  if (results.size > MAX_REMEMBERED) results.clear();
  const result = make();
  results.set(key, result);
  return result;
}

function withSortedKeys(_: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  const sorted: Record<string, unknown> = {};
  for (const key of Object.keys(value).sort()) sorted[key] = value[key as keyof object];
  return sorted;
}

/** The one copy of this value. With `renumber`, histories that differ only in when things happened give the same one. */
export function shared<T>(value: T, renumber?: { finish(copy: T): T }): T {
  let text = JSON.stringify(value, withSortedKeys);
  if (renumber) {
    const times = [...new Set(text.match(TIMES))].sort();
    text = text.replace(TIMES, (time) => MINUTE + String(times.indexOf(time)).padStart(2, '0'));
  }
  if (!byText.has(text)) byText.set(text, renumber ? renumber.finish(JSON.parse(text)) : JSON.parse(text));
  return byText.get(text) as T;
}
