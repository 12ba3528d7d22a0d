import type { KubeObject } from './kubernetes.js';

export const MACHINE_CONFIGURATION_NAME = 'cluster';

export type DisruptionAction =
  | { type: 'None' | 'Reboot' | 'Drain' | 'DaemonReload' | 'Special' }
  | { type: 'Reload'; reload: { serviceName: string } }
  | { type: 'Restart'; restart: { serviceName: string } };

export interface NodeDisruptionPolicy {
  files?: { path: string; actions: DisruptionAction[] }[];
  units?: { name: string; actions: DisruptionAction[] }[];
  sshkey?: { actions?: DisruptionAction[] };
}

export interface MachineConfigurationSpec {
  nodeDisruptionPolicy?: NodeDisruptionPolicy;
  irreconcilableValidationOverrides?: { storage?: string[] };
}

export interface MachineConfiguration extends KubeObject {
  spec?: MachineConfigurationSpec;
  status?: { observedGeneration?: number; nodeDisruptionPolicyStatus?: { clusterPolicies?: NodeDisruptionPolicy } };
}
