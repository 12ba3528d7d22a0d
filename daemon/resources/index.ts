import { boot } from './boot/effect.js';
import { edits } from './edits/claim.js';
import { entries } from './entries/claim.js';
import { keys } from './keys/claim.js';
import { packages } from './packages/effect.js';
import { passwords } from './passwords/effect.js';
import type { Claim, Effect } from './resource.js';
import { services } from './services/effect.js';
import { settings } from './settings/effect.js';
import { modules } from './settings/modules.js';
import { sysctls } from './settings/sysctls.js';
import { units } from './units/claim.js';
import { users } from './users/effect.js';

/** Claims are made in this order, and released in the reverse. */
export const CLAIMS: Claim[] = [entries, edits, keys, units];

/** Effects are made, and undone, in this order. */
export const EFFECTS: Effect[] = [packages, users, passwords, boot, modules, sysctls, settings, services];
