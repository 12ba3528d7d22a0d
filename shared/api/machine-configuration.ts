import type { KubeObject } from './kubernetes.js';

export const MACHINE_CONFIGURATION_NAME = 'cluster';

export type DisruptionAction =
  | { type: 'None' | 'Reboot' | 'Drain' | 'DaemonReload' | 'Special' | 'Apply' }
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

export interface FirstBootSection {
  path: ['storage' | 'passwd' | 'kernelArguments' | 'ignition', string];
  /** The value in `irreconcilableValidationOverrides.storage` that leaves this section to new nodes. */
  override?: string;
  /** Upstream lets these change without a word. */
  onlyWarn?: true;
}

/** The sections of an Ignition config that only Ignition applies, when a node is installed. */
export const FIRST_BOOT_SECTIONS: readonly FirstBootSection[] = [
  { path: ['storage', 'disks'], override: 'Disks' },
  { path: ['storage', 'filesystems'], override: 'FileSystems' },
  { path: ['storage', 'raid'], override: 'Raid' },
  { path: ['passwd', 'groups'] },
  { path: ['kernelArguments', 'shouldExist'] },
  { path: ['kernelArguments', 'shouldNotExist'] },
  { path: ['storage', 'luks'], onlyWarn: true },
  { path: ['ignition', 'config'], onlyWarn: true },
];

export function overrideAdvice(override: string): string {
  return `list "${override}" in spec.irreconcilableValidationOverrides.storage of the MachineConfiguration named cluster`;
}

export interface MachineConfiguration extends KubeObject {
  spec?: MachineConfigurationSpec;
  status?: { observedGeneration?: number; nodeDisruptionPolicyStatus?: { clusterPolicies?: NodeDisruptionPolicy } };
}
