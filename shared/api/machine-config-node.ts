import type { Condition, KubeObject } from './kubernetes.js';

/** Upstream's placeholder for a name that is not known yet. */
export const NOT_SET = 'not-yet-set';

/** The controller writes the spec, and the node's daemon the status. */
export interface MachineConfigNode extends KubeObject {
  spec: { node: { name: string }; pool: { name: string }; configVersion: { desired: string } };
  status?: {
    observedGeneration?: number;
    configVersion?: { current?: string; desired?: string };
    conditions?: Condition[];
    /** Paths that differ from the current config, capped; `count` is exact. */
    drift?: { count: number; managedPaths: number; paths: { path: string; kind: string; detail: string }[] };
    lastReboot?: { config: string; cause: string };
  };
}
