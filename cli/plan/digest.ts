/** The digest that `--accept` takes. It covers what nodes get and what they do for it, but no name, count or wording. */
import type { Disk } from '../../shared/disk/model.js';
import type { Comparison } from '../../shared/update/compare.js';
import { describeChanges } from '../../shared/update/describe.js';
import { ownerName } from '../../shared/update/diff.js';
import type { Change } from '../../shared/update/model.js';
import { digestOf } from '../input/files.js';

/** 128 bits, since whoever writes a change could search for another with the same digest. */
const LENGTH = 32;

const inOrder = (_: string, value: unknown): unknown =>
  value && typeof value === 'object' && !Array.isArray(value)
    ? Object.entries(value)
        .filter(([, field]) => field !== undefined)
        .sort(([a], [b]) => (a < b ? -1 : 1))
    : value;

/** The order of the facts, and of the keys in them, makes no difference. */
export function planDigest(facts: unknown[]): string {
  const lines = new Set(facts.map((fact) => JSON.stringify(fact, inOrder)));
  return digestOf([...lines].sort().join('\n')).slice(0, LENGTH);
}

export function factsOfMove({ steps, drain, upstream, changes }: Comparison, from: Disk, to: Disk): unknown[] {
  const outcomes = changes.map((change) => {
    const entry = to.entries.get(change.path);
    // A list of kernel arguments or keys also holds other configs' items, so only its difference counts.
    if (!entry || change.user || change.kind === 'edit') {
      const isRemovedPath = from.entries.has(change.path) && !change.user && change.kind !== 'edit';
      const [described] = isRemovedPath ? [] : describeChanges(from, to, { showSecrets: true }, [change as Change]);
      return [change.kind, change.kind === 'object' || change.path, described?.details, described?.diff];
    }
    const { user, group, ...rest } = entry;
    return {
      ...rest,
      owner: [user, group].map(ownerName),
      contents: entry.kind === 'file' && digestOf(entry.contents),
    };
  });
  return changes.length > 0 || upstream ? [[steps, drain, upstream?.steps], ...outcomes] : [];
}
