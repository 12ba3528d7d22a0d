import { EXTENSION_NAMES } from '../api/machine-config.js';
import hints from './hints.json' with { type: 'json' };

/** Every diagnostic code about a config, with the hint given when there is no closer one. Codes never change. */
export const HINTS = { ...hints, 'unknown-extension': `use one of ${EXTENSION_NAMES.join(', ')}` };

export type Code = keyof typeof HINTS;
