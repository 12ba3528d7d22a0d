import type { Diagnostic } from '../diagnostic.js';
import { checkBounds } from './bounds.js';
import { SPEC2 } from './fields-spec2.js';
import { SPEC3 } from './fields-spec3.js';
import { Findings, type Place, quote } from './findings.js';
import { validateSpec2, validateSpec3 } from './generated/validators.js';
import { isObject, keyIgnoringCase } from './json.js';
import { readShape } from './read-shape.js';
import { checkRules } from './rules/config.js';
import type { JsonObject, ParsedIgnition } from './types.js';
import { ignitionReading } from './unknown-keys.js';
import { findVersion, READABLE_VERSIONS, RENDERED_VERSION, type SpecVersion } from './versions.js';

const TABLES = { 2: { shape: SPEC2, validate: validateSpec2 }, 3: { shape: SPEC3, validate: validateSpec3 } };

/**
 * Reads the `spec.config` of a MachineConfig against the version that it declares. There is no `config` if there is
 * an error. A MachineConfig may leave Ignition out, so null and undefined are an empty config.
 */
export function parseIgnition(raw: unknown): { config?: ParsedIgnition; diagnostics: Diagnostic[] } {
  const findings = new Findings();
  const parsed = readIgnition(raw ?? { ignition: { version: RENDERED_VERSION.name } }, findings.ignition);
  const diagnostics = findings.diagnostics(undefined, { spec: { config: raw } });
  return findings.failed ? { diagnostics } : { config: parsed, diagnostics };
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
