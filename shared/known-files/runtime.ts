/** The container runtime's TOML: the entries of registries.conf, and what CRI-O and containerd refuse. */
import { isEmpty, mapsIn } from '../ignition/json.js';
import type { JsonObject } from '../ignition/types.js';

export const REGISTRIES_CONF = '/etc/containers/registries.conf';
export const SEARCH_KEY = 'unqualified-search-registries';

export interface Mirror {
  location: string;
  insecure?: boolean;
  pull?: string;
}

export interface Registry {
  /** Its prefix, or else its location. */
  scope: string;
  prefix: string;
  location?: string;
  insecure?: boolean;
  blocked?: boolean;
  digestOnly?: boolean;
  mirrors: Mirror[];
}

const textOf = (value: unknown): string | undefined => (typeof value === 'string' && value) || undefined;

export function readRegistries(conf: JsonObject): Registry[] {
  return mapsIn(conf.registry).map((entry) => ({
    scope: textOf(entry.prefix) ?? textOf(entry.location) ?? '',
    prefix: textOf(entry.prefix) ?? '',
    location: textOf(entry.location),
    insecure: entry.insecure === true,
    blocked: entry.blocked === true,
    digestOnly: entry['mirror-by-digest-only'] === true,
    mirrors: mapsIn(entry.mirror).map((mirror) => ({
      location: textOf(mirror.location) ?? '',
      insecure: mirror.insecure === true,
      pull: textOf(mirror['pull-from-mirror']),
    })),
  }));
}

export const isSearchRegistry = (name: unknown): boolean =>
  typeof name === 'string' && /^[a-z\d.-]+(?::\d+)?\/*$/i.test(name);

/** The rules of `postProcessRegistries`, in containers/image. */
export function registriesFault(conf: JsonObject): string | undefined {
  const { [SEARCH_KEY]: search = [], registry = [] } = conf;
  if (!Array.isArray(search) || !search.every(isSearchRegistry)) return `${SEARCH_KEY} is not a list of host[:port]`;
  const tables = mapsIn(registry).flatMap((each) => [each, ...mapsIn(each.mirror)]);
  if (!Array.isArray(registry) || tables.some(({ mirror = [] }) => !Array.isArray(mirror))) {
    return '[[registry]] and [[registry.mirror]] need double brackets';
  }
  const isSwitch = (value: unknown): boolean => typeof (value ?? false) === 'boolean';
  if (!tables.every(({ insecure, blocked }) => isSwitch(insecure) && isSwitch(blocked))) {
    return 'insecure and blocked take true or false, with no quotes';
  }
  const usesVersion1 = Object.values(Object(conf.registries)).some((list) => !isEmpty(Object(list).registries));
  if (usesVersion1 && search.length + registry.length > 0) return 'it mixes [registries.*] with the newer format';
  for (const [index, { prefix, location, mirrors }] of readRegistries(conf).entries()) {
    const locations = [location ?? (prefix.startsWith('*.') ? prefix : ''), ...mirrors.map((each) => each.location)];
    if (locations.includes('')) return `registry ${index + 1}, or a mirror of it, has no location`;
    if ([prefix, ...locations].some((each) => /^https?:\/\//.test(each)))
      return `registry ${index + 1} has a location with http:// or https://`;
  }
  return undefined;
}

/** The last two faults leave containerd running, but without the CRI that the kubelet needs. */
export function containerdFault({
  version = 1,
  plugins,
  disabled_plugins: disabled = [],
}: JsonObject): string | undefined {
  if (typeof version !== 'number') return 'version is not a number';
  if (!Array.isArray(disabled)) return 'disabled_plugins is not a list';
  const names = [...Object.keys(Object(plugins)), ...disabled.map(String)];
  if (version > 1 && names.some((name) => name.split('.').length < 4)) {
    return 'a plugin is not named in full and in quotes, as in [plugins."io.containerd.grpc.v1.cri"]';
  }
  if (disabled.includes('cri') || disabled.includes('io.containerd.grpc.v1.cri')) return 'it disables the CRI plugin';
  const registries = Object.values(Object(plugins)).map((plugin) => Object(Object(plugin).registry));
  const hasBoth = registries.some(({ config_path: path, mirrors }) => path && Object.keys(Object(mirrors)).length > 0);
  return hasBoth ? 'registry.mirrors cannot be set beside registry.config_path' : undefined;
}
