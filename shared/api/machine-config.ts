import type { KubeObject } from './kubernetes.js';

export interface MachineConfigSpec {
  /** Ignition, in whatever version it declares. Unchecked until it is parsed. */
  config?: unknown;
  kernelArguments?: string[] | null;
  extensions?: string[] | null;
  kernelType?: string;
  fips?: boolean;
  osImageURL?: string;
  baseOSExtensionsContainerImage?: string;
}

export interface MachineConfig extends KubeObject {
  spec?: MachineConfigSpec;
}
