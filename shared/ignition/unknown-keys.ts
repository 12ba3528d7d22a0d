import { type Place, quote } from './findings.js';
import { isEmpty } from './json.js';
import type { Reading } from './normalize.js';
import type { SpecVersion } from './versions.js';

/** Keys that spec 3 dropped, each with a key that marks the objects where it used to be. */
const SPEC2_KEYS = new Map([
  ['enable', { beside: 'enabled', hint: 'write enabled instead' }],
  ['filesystem', { beside: 'overwrite', hint: 'remove it: spec 3 paths start at the root' }],
  ['networkd', { beside: 'systemd', hint: 'write the units as files under /etc/systemd/network' }],
  ['append', { beside: 'merge', hint: 'write merge instead' }],
]);

const BUTANE_KEYS = new Set(['inline', 'local', 'contents_local', 'trees', 'variant']);

/** Reads an Ignition config of this version, warning about every key that Ignition would pass over in silence. */
export function ignitionReading({ major, minor, name: version }: SpecVersion): Reading {
  return {
    minor,
    ignoreCase: true,
    onUnknown(place, key, shape, value) {
      const older = major === 3 ? SPEC2_KEYS.get(key) : undefined;
      if (!older || !shape.has(older.beside)) reportUnknownKey(place, key, shape.keys());
      else if (!isEmpty(value)) {
        place.warn('spec2-key', `${key} belongs to spec 2 and is ignored in spec ${version}`, older.hint);
      }
    },
    onNewer(place, key, value, field) {
      if (isEmpty(value)) return;
      const needed = `${major}.${field.since}.0`;
      const message = `${key} came with spec ${needed} and is ignored in spec ${version}`;
      place.warn('newer-key', message, `set ignition.version to ${needed} or newer`);
    },
    onRecased(place, key, name) {
      place.warn('key-case', `${key} is read as ${name}`, `write ${name}`);
    },
    onImplied(place, name) {
      if (name !== 'mode') return;
      place.at(name).warn('implied-mode', `no mode is set, which in spec ${version} means 0000: no access at all`);
    },
  };
}

export function reportUnknownKey(place: Place, key: string, known: Iterable<string>): void {
  // A config may hold any number of them, and wording a warning costs far more than reading a key.
  if (place.isFull('warning')) return;
  const meant = closestName(key, [...known]);
  const hint = BUTANE_KEYS.has(key)
    ? 'this key belongs to Butane: run butane on the file first, or use a data URL in source'
    : meant && `did you mean ${meant}?`;
  place.warn('unknown-key', `unknown key ${quote(key.slice(0, 64))} is ignored`, hint);
}

export function closestName(key: string, names: string[]): string | undefined {
  if (key.length > 40) return undefined;
  const written = key.toLowerCase().replace(/[-_]/g, '');
  let best: string | undefined;
  let bestDistance = Math.max(2, written.length / 3) + 0.1;
  for (const name of names) {
    if (Math.abs(name.length - written.length) >= bestDistance) continue;
    const distance = editDistance(written, name.toLowerCase());
    if (distance < bestDistance && distance < name.length) [best, bestDistance] = [name, distance];
  }
  // A shortened name, such as kernelArgs.
  const stem = written.replace(/s$/, '');
  return best ?? names.find((name) => stem.length > 2 && name.toLowerCase().startsWith(stem));
}

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let i = 0; i < from.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < to.length; j++) {
      const replace = (row[j] ?? 0) + (from[i] === to[j] ? 0 : 1);
      next.push(Math.min(replace, (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[to.length] ?? 0;
}
