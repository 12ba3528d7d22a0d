export { type Branch, drawTree } from './text.js';
