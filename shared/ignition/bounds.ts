import { CONFIG_LIMITS } from '../limits.js';
import type { Place } from './findings.js';
import type { JsonObject } from './types.js';

/** Whether a config is small and shallow enough to read. It stops at the limits, whatever lies beyond them. */
export function checkBounds(config: JsonObject, place: Place): boolean {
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
  if (values > CONFIG_LIMITS.values) {
    place
      .at(section)
      .error('too-many-values', `the config holds more than the limit of ${CONFIG_LIMITS.values} values`);
  } else
    place.at(section).error('too-deep', `the config nests deeper than the limit of ${CONFIG_LIMITS.nesting} levels`);
  return false;
}
