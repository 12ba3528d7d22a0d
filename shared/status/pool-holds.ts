export { haltOf as haltInForce, pinOf } from '../pool/state.js';
