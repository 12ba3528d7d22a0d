/** The facts behind the controller's metrics, as plain data. */
export interface ControllerReport {
  pools: {
    name: string;
    machineCount: number;
    updatedMachineCount: number;
    degradedMachineCount: number;
    unavailableMachineCount: number;
    degraded: boolean;
    paused: boolean;
    halted: boolean;
    osImageOverridden: boolean;
  }[];
  nodes: {
    name: string;
    /** Empty for a node in no pool. */
    pool: string;
    /** The daemon's: Done, Working, Degraded or Unreconcilable. Empty before it has reported. */
    state: string;
    /** Its drain has been held up for more than an hour. */
    drainFailed: boolean;
    /** More pools select it than can have it. */
    poolAlert: boolean;
  }[];
}
