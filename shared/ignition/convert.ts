import { isDeepStrictEqual } from 'node:util';
import { SPEC3 } from './fields-spec3.js';
import { type Checked, collectFindings, Place, quote } from './findings.js';
import { normalize } from './normalize.js';
import { placeInSource } from './source-path.js';
import { toSpec2 } from './to-spec2.js';
import { recheck, refuseSpecialModes, translate, withVersion } from './translate.js';
import type { ParsedIgnition, Spec3Config } from './types.js';
import { findVersion, type SpecVersion } from './versions.js';

/** The versions that a config can be written in. */
export const TARGET_VERSIONS = ['2.2.0', '3.0.0', '3.1.0', '3.2.0', '3.3.0', '3.4.0', '3.5.0'];

/** The first minor of spec 3 that may be given setuid, setgid and sticky bits. */
const SPECIAL_MODES_SINCE = 4;

/** Converts up or down to `toVersion` (`3.2` or `3.2.0`). What the target cannot hold is an error, never dropped. */
export function convertIgnition(parsed: ParsedIgnition, toVersion: string): Checked<object> {
  return collectFindings((root) => convert(parsed, toVersion, root));
}

function convert(parsed: ParsedIgnition, toVersion: string, root: Place): object | undefined {
  const target = findVersion(toVersion) ?? findVersion(`${toVersion}.0`);
  if (!target || !TARGET_VERSIONS.includes(target.name)) {
    const message = `a config cannot be converted to version ${quote(toVersion)}`;
    root.error('unsupported-version', message, `use one of ${TARGET_VERSIONS.join(', ')}`);
    return undefined;
  }
  if (parsed.version === target.name) return parsed.config;
  let failed = false;
  const watched = Place.root((finding) => {
    failed ||= finding.severity === 'error';
    root.report(finding);
  });
  const newest = translate(parsed, watched);
  if (failed) return undefined;
  const place = placeInSource(parsed, newest, root);
  // Spec 2.2 holds what 3.0 does and a little less, so the way down passes through 3.0.
  const older = narrow(newest, target.major === 3 ? target : { ...target, major: 3, minor: 0 }, place);
  return target.major === 3 ? older : toSpec2(older, place);
}

function narrow(config: Spec3Config, version: SpecVersion, root: Place): Spec3Config {
  const fields = normalize(SPEC3, { ...config }, root, {
    minor: version.minor,
    onNewer(place, key, value, field) {
      if (isDeepStrictEqual(value, field.neutral)) return;
      const hint = `remove it, or use spec 3.${field.since}.0 or newer`;
      place.error('not-in-version', `spec ${version.name} cannot hold ${key}`, hint);
    },
  });
  const narrowed = withVersion({ ignition: config.ignition, ...fields }, version);
  if (version.minor < SPECIAL_MODES_SINCE) refuseSpecialModes(narrowed, root, version);
  recheck(narrowed, version, root);
  return narrowed;
}
