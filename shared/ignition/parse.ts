import { CONFIG_LIMITS } from '../limits.js';
import { SPEC2 } from './fields-spec2.js';
import { SPEC3 } from './fields-spec3.js';
import { type Checked, collectFindings, type Place, quote } from './findings.js';
import { validateSpec2, validateSpec3 } from './generated/validators.js';
import { isObject, keyIgnoringCase } from './json.js';
import { readShape } from './read-shape.js';
import { checkRules } from './rules/config.js';
import type { JsonObject, ParsedIgnition } from './types.js';
import { ignitionReading } from './unknown-keys.js';
import { findVersion, READABLE_VERSIONS, RENDERED_VERSION, type SpecVersion } from './versions.js';

const TABLES = { 2: { shape: SPEC2, validate: validateSpec2 }, 3: { shape: SPEC3, validate: validateSpec3 } };

/**
 * Reads the `spec.config` of a MachineConfig against the version that it declares. A MachineConfig may leave Ignition
 * out, so null and undefined are an empty config.
 */
export function parseIgnition(raw: unknown): Checked<ParsedIgnition> {
  const config = raw ?? { ignition: { version: RENDERED_VERSION.name } };
  return collectFindings((root) => readIgnition(config, root), { spec: { config: raw } });
}

/** As `parseIgnition`, but returns what could be read even after an error, so that further checks can run. */
export function readIgnition(raw: unknown, place: Place): ParsedIgnition | undefined {
  if (!isObject(raw)) {
    place.error('wrong-type', 'must be an Ignition config: an object', 'start it with ignition: {version: 3.5.0}');
    return undefined;
  }
  const version = declaredVersion(raw, place.at('ignition').at('version'));
  if (!version || !checkBounds(raw, place)) return undefined;
  const shaped = readShape(TABLES[version.major], raw, place, ignitionReading(version));
  const config = { ...shaped.value, ignition: { ...(shaped.value.ignition as JsonObject), version: version.name } };
  const parsed: ParsedIgnition = { major: version.major, version: version.name, config };
  checkRules(parsed, shaped.place, { version, scanText: true });
  return parsed;
}

function declaredVersion(raw: JsonObject, place: Place): SpecVersion | undefined {
  const section = raw[keyIgnoringCase(raw, 'ignition') ?? 'ignition'];
  const declared = isObject(section) ? section[keyIgnoringCase(section, 'version') ?? 'version'] : undefined;
  const version = findVersion(declared);
  if (version) return version;
  const given = typeof declared === 'string' || typeof declared === 'number' ? String(declared) : '';
  const message = given
    ? `Ignition version ${quote(given)} is not supported`
    : 'the config declares no Ignition version';
  place.error('unsupported-version', message, `set ignition.version to one of ${READABLE_VERSIONS}`);
  return undefined;
}

/** Whether a config is small and shallow enough to read. It stops at the limits, whatever lies beyond them. */
function checkBounds(config: JsonObject, place: Place): boolean {
  let values = 0;
  const fits = (value: unknown, depth: number): boolean => {
    if (++values > CONFIG_LIMITS.values) return false;
    if (typeof value !== 'object' || value === null) return true;
    if (depth >= CONFIG_LIMITS.nesting) return false;
    for (const child of Array.isArray(value) ? value : Object.values(value)) {
      if (!fits(child, depth + 1)) return false;
    }
    return true;
  };
  const section = Object.keys(config).find((key) => !fits(config[key], 1));
  if (section === undefined) return true;
  const at = place.at(section);
  if (values > CONFIG_LIMITS.values)
    at.error('too-many-values', `the config holds more than the limit of ${CONFIG_LIMITS.values} values`);
  else at.error('too-deep', `the config nests deeper than the limit of ${CONFIG_LIMITS.nesting} levels`);
  return false;
}
