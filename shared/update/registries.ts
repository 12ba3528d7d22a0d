/** The Special action: crio is reloaded, and the node is drained unless every image still resolves as it did. */
import type { Disk } from '../disk/model.js';
import { parseToml } from '../generators/files.js';
import type { JsonObject } from '../ignition/types.js';
import { type Mirror, REGISTRIES_CONF, type Registry, readRegistries, SEARCH_KEY } from '../known-files/runtime.js';

export { REGISTRIES_CONF };

const isDigestOnly = ({ pull }: Mirror): boolean => pull === 'digest-only';

function readConf(disk: Disk): JsonObject | undefined {
  const entry = disk.entries.get(REGISTRIES_CONF);
  return entry && entry.kind !== 'file' ? undefined : parseToml(entry?.contents.toString() ?? '');
}

function riskOfNewRegistry({ mirrors, digestOnly }: Registry): string | undefined {
  const isSafe = mirrors.length > 0 ? mirrors.every(isDigestOnly) : digestOnly;
  return isSafe ? undefined : 'adds a registry whose mirrors are not each pull-from-mirror = "digest-only"';
}

function riskOfEditedRegistry(before: Registry, after: Registry): string | undefined {
  const edited = (['prefix', 'location', 'blocked', 'insecure'] as const).find((key) => before[key] !== after[key]);
  if (edited) return `changes "${edited}" of a registry`;
  const twinIn = ({ mirrors }: Registry, mirror: Mirror): Mirror | undefined =>
    mirrors.find(({ location }) => location === mirror.location);
  if (before.mirrors.some((mirror) => !twinIn(after, mirror))) return 'removes a mirror';
  const redirectsTags = (mirror: Mirror): boolean => {
    const twin = twinIn(before, mirror);
    return !isDigestOnly(mirror) && (twin ? twin.pull !== mirror.pull : !after.digestOnly);
  };
  return after.mirrors.some(redirectsTags) ? 'adds or alters a mirror that is not digest-only' : undefined;
}

/** Why the change to registries.conf needs a drain, or undefined if it does not. It quotes nothing from the file. */
export function registriesRisk(from: Disk, to: Disk): string | undefined {
  const [before, after] = [readConf(from), readConf(to)];
  if (!before || !after) return 'cannot be read as TOML';

  const searched = (conf: JsonObject): unknown[] => [conf[SEARCH_KEY] ?? []].flat();
  if (searched(before).some((registry, index) => searched(after)[index] !== registry)) {
    return 'removes or reorders a search registry';
  }
  const byScope = (conf: JsonObject): Map<string, Registry> =>
    new Map(readRegistries(conf).map((each) => [each.scope, each]));
  const [oldRegistries, newRegistries] = [byScope(before), byScope(after)];
  if ([...oldRegistries.keys()].some((scope) => !newRegistries.has(scope))) return 'removes a registry';
  for (const [scope, registry] of newRegistries) {
    const old = oldRegistries.get(scope);
    const risk = old ? riskOfEditedRegistry(old, registry) : riskOfNewRegistry(registry);
    if (risk) return risk;
  }
  return undefined;
}
