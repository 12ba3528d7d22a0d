export { completedConfig } from '../pool/state.js';
