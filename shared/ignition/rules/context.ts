import { CONFIG_LIMITS } from '../../limits.js';
import { type Place, quote } from '../findings.js';
import { cleanPath } from '../paths.js';
import type { SpecVersion } from '../versions.js';

export interface RuleContext {
  version: SpecVersion;
  /** Whether to read through data URLs and unit text. Not needed again once each source has been parsed. */
  scanText: boolean;
  /** In a merged config, words that say where a path, a unit or `unit.d/drop-in` came from. */
  originOf?: (target: string) => string;
}

/** Calls `check` on each entry of a list, with its place. `subject` names the entry in messages. */
export function checkEach<T>(
  items: readonly T[] | undefined,
  list: Place,
  check: (item: T, place: Place) => void,
  subject?: (item: T) => string | undefined,
): void {
  items?.forEach((item, index) => {
    check(item, list.at(index, subject?.(item)));
  });
}

export function checkPath(path: string | undefined, place: Place, { version }: RuleContext): void {
  if (!path) place.error('missing-field', 'a path is required', 'write an absolute path');
  else if (!path.startsWith('/')) place.error('invalid-path', 'the path is not absolute', 'start it with a slash');
  else if (isLongerThan(path, CONFIG_LIMITS.pathBytes)) {
    place.error('invalid-path', `the path is longer than ${CONFIG_LIMITS.pathBytes} bytes`, 'shorten it');
  } else if (version.major === 3 && cleanPath(path) !== path) {
    place.error('invalid-path', 'the path is not in its simplest form', `write ${quote(cleanPath(path))}`);
  }
}

export function isLongerThan(text: string, bytes: number): boolean {
  return text.length * 3 > bytes && Buffer.byteLength(text) > bytes;
}

export function checkOneOf(value: string | undefined, allowed: readonly string[], what: string, place: Place): void {
  const hint = `use one of ${allowed.join(', ')}`;
  if (!value) place.error('missing-field', `a ${what} is required`, hint);
  else if (!allowed.includes(value)) place.error('invalid-value', `${quote(value)} is not a known ${what}`, hint);
}
