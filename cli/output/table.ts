export { table } from './text.js';
