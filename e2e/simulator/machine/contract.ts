export type { Machine, MachineOptions } from '../../../daemon/model/contract.js';
