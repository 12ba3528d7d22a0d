/** registries.conf: its entries, how mirrors and lists of scopes change them, and its text. */
import { isEmpty } from '../../ignition/json.js';
import type { JsonObject } from '../../ignition/types.js';
import { type Registry as Entry, type Mirror, readRegistries } from '../../known-files/runtime.js';
import { tomlTable } from '../go-values.js';
import type { MirrorRule } from './mirrors.js';
import { isInside, isWildcard, onMirror } from './scopes.js';

export const SEARCH_CONF = '/etc/containers/registries.conf.d/01-image-searchRegistries.conf';

export interface Registry extends Entry {
  /** The source whose mirrors it was given, since it had none of its own. */
  inherits?: MirrorRule;
}

/** The entry that a pull from this scope uses: the most specific one. */
export function registryFor(registries: Registry[], scope: string): Registry | undefined {
  return registries.filter((each) => isInside(scope, each.scope)).sort((a, b) => b.scope.length - a.scope.length)[0];
}

/** The places from which images of this scope are pulled, other than its own. */
export function mirrorsFor(registries: Registry[], scope: string): Mirror[] {
  const { mirrors = [], scope: outer = '' } = registryFor(registries, scope) ?? {};
  return mirrors.map((mirror) => ({ ...mirror, location: onMirror(scope, outer, mirror.location) }));
}

/** `rules` are combined ones. */
export function editRegistries(
  base: JsonObject,
  rules: MirrorRule[],
  blocked: string[],
  insecure: string[],
): Registry[] {
  const registries: Registry[] = readRegistries(base);
  const byScope = new Map(registries.toReversed().map((registry) => [registry.scope, registry]));
  const entryFor = (scope: string): Registry => {
    const known = byScope.get(scope);
    if (known) return known;
    const entry: Registry = {
      scope,
      mirrors: [],
      ...(isWildcard(scope) ? { prefix: scope } : { prefix: '', location: scope }),
    };
    byScope.set(scope, entry);
    registries.push(entry);
    return entry;
  };
  for (const { source, mirrors, pull, neverContact } of rules) {
    const entry = entryFor(source);
    entry.mirrors.push(...mirrors.map((location) => ({ location, pull })));
    entry.blocked ||= neverContact;
  }
  for (const scope of [...blocked, ...insecure]) entryFor(scope);
  const isInsecure = (scope: string): boolean => insecure.some((outer) => isInside(scope, outer));
  for (const entry of registries) {
    entry.insecure ||= isInsecure(entry.scope);
    entry.blocked ||= blocked.some((outer) => isInside(entry.scope, outer));
    for (const mirror of entry.mirrors) mirror.insecure ||= isInsecure(mirror.location);
  }
  // Only the most specific entry counts in a pull, so one that was made to hold a flag would hide the mirrors.
  for (const entry of registries.filter(({ mirrors }) => mirrors.length === 0)) {
    entry.inherits = rules.find(({ source }) => isInside(entry.scope, source));
    if (entry.inherits) entry.mirrors = mirrorsFor([entryFor(entry.inherits.source)], entry.scope);
  }
  return registries;
}

export function writeRegistriesConf(base: JsonObject, registries: Registry[]): string {
  const head = tomlTable('', {
    'unqualified-search-registries': base['unqualified-search-registries'],
    'credential-helpers': base['credential-helpers'],
    'short-name-mode': base['short-name-mode'] ?? '',
    'additional-layer-store-auth-helper': base['additional-layer-store-auth-helper'] ?? '',
  });
  const tables = registries.flatMap(({ prefix, location, insecure, blocked, digestOnly, mirrors }) => [
    tomlTable('[[registry]]', {
      prefix,
      location,
      insecure: insecure || undefined,
      blocked: blocked || undefined,
      'mirror-by-digest-only': digestOnly || undefined,
    }),
    ...mirrors.map(({ location, insecure, pull }) =>
      tomlTable('[[registry.mirror]]', { location, insecure: insecure || undefined, 'pull-from-mirror': pull }),
    ),
  ]);
  return [head, ...tables, ...(isEmpty(base.aliases) ? [] : [tomlTable('[aliases]', Object(base.aliases))])].join('\n');
}
