/** A scenario file, as docs/simulator.md describes it. Durations are written as in Kubernetes: `500ms`, `1m30s`. */
import { parseDuration } from '../../../shared/api/duration.js';
import type { KubeObject } from '../../../shared/api/kubernetes.js';
import { type ConfigSketch, machineConfig } from '../base-objects.js';
import type { Phase } from '../history.js';
import type { HandEdit } from '../node-files.js';
import type { ClusterSpec } from '../setup/blueprint.js';

export const SCENARIO_VERSION = 1;
export const NODE_FAULTS = [
  'powerCut',
  'daemonKill',
  'partition',
  'notReady',
  'diskPressure',
  'failedBoot',
  'slowBoot',
  'blockedDrain',
  'handEdit',
] as const;
export const CLUSTER_FAULTS = ['controllerKill', 'apiServerRestart'] as const;

/** A whole object, or a MachineConfig in short. */
export type Manifest = KubeObject | (ConfigSketch & { name: string });

export interface Fault extends HandEdit {
  type: (typeof NODE_FAULTS)[number] | (typeof CLUSTER_FAULTS)[number];
  /** Unset: the node that the step's `when` matched, or else one that the seed chooses. */
  node?: string;
  for?: string;
  path?: string;
}

export interface NodeExpectation {
  phase?: Phase;
  /** `initial`: the one that it started the run on. `target`: its pool's. */
  config?: 'initial' | 'target';
  cordoned?: boolean;
  /** Null for a file that must not exist. */
  files?: Record<string, string | null>;
  /** Whether the node booted with each. */
  kernelArguments?: Record<string, boolean>;
  /** On real nodes. Each must succeed unless it says otherwise, and print exactly that, but for white space at its ends. */
  commands?: { script: string; succeeds?: boolean; prints?: string }[];
  sshLogin?: { user: string; accepted: boolean };
}

export interface PoolExpectation {
  updated?: number;
  degraded?: boolean;
  /** Texts that its conditions' messages hold. */
  says?: string[];
  /** The Ignition version of its target. */
  specVersion?: string;
}

/** Judged once the cluster has settled. Counts are since the expectation before. */
export interface Expectation {
  /** Does not wait for the cluster to settle, nor ask whether it converged. */
  atOnce?: boolean;
  /** True unless given. */
  converged?: boolean;
  /** Text that one of the reasons for not converging holds. */
  problem?: string;
  reboots?: number;
  /** Services restarted or reloaded. */
  serviceActions?: number;
  /** How many nodes were given another desired config. */
  touched?: number;
  pools?: Record<string, PoolExpectation>;
  /** By name, or `*` for every node that is not named. */
  nodes?: Record<string, NodeExpectation>;
}

/** Exactly one action, which `after` and `when` put off. */
export interface Step {
  title?: string;
  after?: string;
  when?: { phase: Phase; node?: string };
  apply?: Manifest[];
  delete?: string;
  /** A merge patch. */
  patchPool?: { name: string; spec: object };
  /** Null removes one. */
  patchNode?: { name: string } & Partial<Record<'labels' | 'annotations', Record<string, string | null>>>;
  addNode?: { name: string; roles?: string[] };
  removeNode?: string;
  /** A pool, whose halt is lifted. */
  resume?: string;
  cordon?: string;
  uncordon?: string;
  repair?: string;
  /** On a real node. It must succeed. */
  run?: { node: string; script: string };
  /** Arguments for the CLI, on kind. */
  mcfg?: string[];
  fault?: Fault;
  endFaults?: true;
  /** Waits for the cluster to come to rest, in whatever state. */
  settle?: true;
  expect?: Expectation;
}

export interface Scenario {
  name: string;
  description?: string;
  cluster: Omit<ClusterSpec, 'objects'> & { objects?: Manifest[]; bootTime?: string };
  steps: Step[];
}

export const milliseconds = (duration: string | undefined): number => parseDuration(duration ?? '0') ?? 0;

export function objectOf(manifest: Manifest): KubeObject {
  if ('metadata' in manifest) return manifest;
  const { name, ...sketch } = manifest;
  return machineConfig(name, sketch);
}
