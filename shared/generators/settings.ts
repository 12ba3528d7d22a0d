/** A generated file as keys and values, so that two versions of it are compared by what they mean. */
import { dig, isObject, mapsIn, parseJson } from '../ignition/json.js';
import type { JsonObject } from '../ignition/types.js';
import { REGISTRIES_CONF, readRegistries } from '../known-files/runtime.js';
import { compareText } from '../order.js';
import { digestOf, parseToml } from './files.js';
import {
  DROP_IN_FOLDER,
  effectiveSettings,
  KUBELET_CONF,
  KUBELET_TYPE,
  listSettings,
  parseKubeletConf,
} from './kubelet/conf.js';
import { SIZING_FILE } from './kubelet/kubelet-config.js';
import { SEARCH_CONF } from './registries/conf.js';
import { NAMESPACE_POLICIES, POLICY_JSON } from './registries/policy.js';
import { CRIO_DROP_IN, STORAGE_CONF } from './runtime.js';

type Entries = Iterable<readonly [string, unknown]>;

function show(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(show).join(', ')}]`;
  return typeof value === 'string' && /^[ -~]+$/.test(value) ? value : JSON.stringify(value);
}

/** Go writes empty strings, empty lists and zeros in TOML for settings that are not set. */
function flatten(table: JsonObject, keepsZero = false, prefix = ''): [string, unknown][] {
  return Object.entries(table).flatMap(([key, value]): [string, unknown][] => {
    if (isObject(value)) return flatten(value, keepsZero, `${prefix}${key}.`);
    return String(value) === '' || (value === 0 && !keepsZero) ? [] : [[prefix + key, value]];
  });
}

function registrySettings(conf: JsonObject): Entries {
  const { registry: _, ...rest } = conf;
  const entries = flatten(rest);
  for (const { scope, location, insecure, blocked, digestOnly, mirrors } of readRegistries(conf)) {
    if (location && location !== scope) entries.push([`${scope} location`, location]);
    if (insecure) entries.push([`${scope} insecure`, true]);
    if (blocked) entries.push([`${scope} blocked`, true]);
    const uses = new Map<string, string[]>();
    for (const mirror of mirrors) {
      const use = `${mirror.pull ?? (digestOnly ? 'digest-only' : 'all')}${mirror.insecure ? ' (insecure)' : ''}`;
      uses.set(mirror.location, [...(uses.get(mirror.location) ?? []), use]);
    }
    for (const [mirror, use] of uses) entries.push([`${scope} mirror ${mirror}`, use.join(', ')]);
    if (uses.size > 1) entries.push([`${scope} order`, mirrors.map((mirror) => mirror.location)]);
  }
  return entries;
}

/** The atomic transport is a copy of the docker one. A key is shown by its digest, since it is long. */
function policySettings(policy: JsonObject): Entries {
  const describe = (requirements: unknown): string =>
    mapsIn(requirements)
      .map(({ type, ...rest }) => (Object.keys(rest).length > 0 ? `${type} (${digestOf(rest).slice(0, 8)})` : type))
      .join(', ');
  const transports = Object.keys(Object(policy.transports)).filter((name) => name !== 'atomic');
  const scopes = transports.flatMap((name) =>
    Object.entries(Object(dig(policy.transports, name))).map(
      ([scope, requirements]) => [name === 'docker' ? scope : `${name}:${scope}`, describe(requirements)] as const,
    ),
  );
  return [['default', describe(policy.default)], ...scopes];
}

function entriesOf(path: string, text: string): Entries | undefined {
  const from = (parsed: JsonObject | undefined, list: (parsed: JsonObject) => Entries): Entries | undefined =>
    parsed && list(parsed);
  if (path === KUBELET_CONF) return from(parseKubeletConf(text), effectiveSettings);
  if (path.startsWith(`${DROP_IN_FOLDER}/`)) {
    const given = (conf: JsonObject): Entries =>
      listSettings(conf).flatMap(({ key, value }) => (key in KUBELET_TYPE ? [] : [[key, value] as const]));
    return from(parseKubeletConf(text), given);
  }
  if (path === SIZING_FILE) return [...text.matchAll(/^(\w+)=(.*)$/gm)].map(([, key = '', value]) => [key, value]);
  if (path === REGISTRIES_CONF || path === SEARCH_CONF) return from(parseToml(text), registrySettings);
  if (path === POLICY_JSON || path.startsWith(`${NAMESPACE_POLICIES}/`)) return from(parseJson(text), policySettings);
  if (path === STORAGE_CONF) return from(parseToml(text), flatten);
  return path.startsWith(CRIO_DROP_IN) ? from(parseToml(text), (table) => flatten(table, true)) : undefined;
}

/** Undefined for a file that the generators do not write, or that is not well-formed. */
export function settingsOf(path: string, text: string): Map<string, string> | undefined {
  const entries = entriesOf(path, text);
  // Headers carry credentials.
  const shown = (key: string, value: unknown): string =>
    key.startsWith('staticPodURLHeader.') ? `(hidden, ${digestOf(value).slice(0, 4)})` : show(value);
  return entries && new Map([...entries].map(([key, value]) => [key, shown(key, value)]));
}

export interface SettingChange {
  key: string;
  from?: string;
  to?: string;
}

/** In order of key. A text is undefined where there is no file. Undefined if either cannot be read as settings. */
export function changedSettings(
  path: string,
  before: string | undefined,
  after: string | undefined,
): SettingChange[] | undefined {
  const [from, to] = [before, after].map((text) =>
    text === undefined ? new Map<string, string>() : settingsOf(path, text),
  );
  if (!from || !to) return undefined;
  return [...new Set([...from.keys(), ...to.keys()])]
    .filter((key) => from.get(key) !== to.get(key))
    .sort(compareText)
    .map((key) => ({ key, from: from.get(key), to: to.get(key) }));
}
