import { isDeepStrictEqual } from 'node:util';

/** Go writes empty lists, objects and nulls where we write nothing, and the API server drops some of them. */
function withoutEmpty(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(withoutEmpty) : undefined;
  if (typeof value !== 'object' || value === null) return value ?? undefined;
  const entries = Object.entries(value).map(([key, each]) => [key, withoutEmpty(each)]);
  const kept = entries.filter(([, each]) => each !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** Whether two objects ask for the same. A field of the spec that is empty, false or zero counts as unset. */
export function hasSameSpec(a: { spec?: unknown }, b: { spec?: unknown }): boolean {
  const filled = ({ spec }: { spec?: unknown }): unknown =>
    withoutEmpty(Object.fromEntries(Object.entries(spec ?? {}).filter(([, value]) => value)));
  return isDeepStrictEqual(filled(a), filled(b));
}
