export { activeCheck } from '../pool/node.js';
