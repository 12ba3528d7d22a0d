import type { InputOptions } from '../input/options.js';

/** Durations are in milliseconds. */
export interface ClusterFlags {
  from?: string;
  nodes?: number;
  masters?: number;
  os?: string;
  maxUnavailable?: number | string;
  nodeTime?: number;
  workdir?: string;
}

export interface SandboxFlags extends ClusterFlags {
  metricsPort?: number;
}

export interface SimulateFlags extends ClusterFlags, InputOptions {
  start?: Date;
  report?: string;
  show?: string[];
  showSecrets?: boolean;
  seed: number;
  timeout: number;
  chaos?: number;
  goodConfigs?: boolean;
  list?: boolean;
  kind?: boolean;
  vm?: boolean;
  output: string;
}
