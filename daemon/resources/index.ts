import { boot } from './boot/effect.js';
import { entries } from './entries/claim.js';
import { keys } from './keys/claim.js';
import { passwords } from './passwords/effect.js';
import type { Claim, Effect } from './resource.js';
import { services } from './services/effect.js';
import { settings } from './settings/effect.js';
import { modules } from './settings/modules.js';
import { sysctls } from './settings/sysctls.js';
import { units } from './units/claim.js';
/** Claims are made in this order, and released in the reverse. */
export const CLAIMS: Claim[] = [entries, keys, units];

/** Effects are made, and undone, in this order. */
export const EFFECTS: Effect[] = [passwords, boot, modules, sysctls, settings, services];
