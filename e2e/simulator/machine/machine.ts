export { createMachine } from '../../../daemon/model/machine.js';
