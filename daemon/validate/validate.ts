export { describeDrift } from '../contract.js';
