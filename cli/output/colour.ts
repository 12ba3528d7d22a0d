export { type Colours, colour, coloursFor } from './print.js';
