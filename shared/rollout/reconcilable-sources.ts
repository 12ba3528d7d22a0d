export { checkTargetChange } from '../pool/check.js';
