/** The Special action: crio is reloaded, and the node is drained unless every image still resolves as it did. */
import { parse } from 'smol-toml';
import type { Disk } from '../disk/model.js';

export const REGISTRIES_CONF = '/etc/containers/registries.conf';

type Table = Record<string, unknown>;

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const tablesOf = (value: unknown): Table[] => listOf(value).map((item) => Object(item));
const isDigestOnly = (mirror: Table): boolean => mirror['pull-from-mirror'] === 'digest-only';

function readConf(disk: Disk): Table | undefined {
  const entry = disk.entries.get(REGISTRIES_CONF);
  if (entry && entry.kind !== 'file') return undefined;
  try {
    return parse(entry?.contents.toString() ?? '');
  } catch {
    return undefined;
  }
}

function registriesByScope(conf: Table): Map<unknown, Table> {
  return new Map(tablesOf(conf.registry).map((registry) => [registry.prefix || registry.location, registry]));
}

function riskOfNewRegistry(registry: Table): string | undefined {
  const mirrors = tablesOf(registry.mirror);
  const isSafe = mirrors.length > 0 ? mirrors.every(isDigestOnly) : registry['mirror-by-digest-only'] === true;
  return isSafe ? undefined : 'adds a registry whose mirrors are not each pull-from-mirror = "digest-only"';
}

function riskOfEditedRegistry(before: Table, after: Table): string | undefined {
  const edited = ['prefix', 'location', 'blocked', 'insecure'].find(
    (key) => (before[key] || '') !== (after[key] || ''),
  );
  if (edited) return `changes "${edited}" of a registry`;
  const [oldMirrors, newMirrors] = [tablesOf(before.mirror), tablesOf(after.mirror)];
  const twinIn = (mirrors: Table[], mirror: Table): Table | undefined =>
    mirrors.find(({ location }) => location === mirror.location);
  if (oldMirrors.some((mirror) => !twinIn(newMirrors, mirror))) return 'removes a mirror';
  const redirectsTags = (mirror: Table): boolean => {
    const twin = twinIn(oldMirrors, mirror);
    if (isDigestOnly(mirror)) return false;
    if (!twin) return after['mirror-by-digest-only'] !== true;
    return (twin['pull-from-mirror'] || '') !== (mirror['pull-from-mirror'] || '');
  };
  return newMirrors.some(redirectsTags) ? 'adds or alters a mirror that is not digest-only' : undefined;
}

/** Why the change to registries.conf needs a drain, or undefined if it does not. It quotes nothing from the file. */
export function registriesRisk(from: Disk, to: Disk): string | undefined {
  const [before, after] = [readConf(from), readConf(to)];
  if (!before || !after) return 'cannot be read as TOML';

  const searched = (conf: Table): unknown[] => listOf(conf['unqualified-search-registries']);
  if (searched(before).some((registry, index) => searched(after)[index] !== registry)) {
    return 'removes or reorders a search registry';
  }
  const [oldRegistries, newRegistries] = [registriesByScope(before), registriesByScope(after)];
  if ([...oldRegistries.keys()].some((scope) => !newRegistries.has(scope))) return 'removes a registry';
  for (const [scope, registry] of newRegistries) {
    const old = oldRegistries.get(scope);
    const risk = old ? riskOfEditedRegistry(old, registry) : riskOfNewRegistry(registry);
    if (risk) return risk;
  }
  return undefined;
}
