import { resolve } from '../../shared/node/resolve.js';
import { config } from './configs.js';

/** A config with `spec.host`, as a node's daemon holds it. */
export const hostConfig = (name, host, rest = {}) => resolve(config(name, { ...rest, host }), {}, () => undefined);
