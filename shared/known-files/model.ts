/** What mcfg knows about one kind of file on a node. */
import type { DisruptionAction } from '../api/machine-configuration.js';

export const OS_FAMILIES = ['coreos', 'debian'] as const;
export type OsFamily = (typeof OS_FAMILIES)[number];

/** What all the nodes of a pool are known to run. */
export interface HostFacts {
  os?: OsFamily;
  /** A distribution that runs the kubelet inside a service of its own. */
  distribution?: 'k3s' | 'rke2';
}

/** In a checker's arguments, the path of the file to check. */
export const FILE_ARGUMENT = '{file}';

/** What puts a changed file in force with no reboot: `command`, then `actions`, then `restartIfRunning`. */
export interface Effect {
  command?: string[];
  /** As a disruption policy would name them. `None` means that the file is read each time it is used. */
  actions?: DisruptionAction[];
  /** Units that keep what they read at their start, and that a host may lack. */
  restartIfRunning?: string[];
  /** Whether the same steps also undo a setting that was removed. The kernel keeps a sysctl's value, for one. */
  undoesRemoval: boolean;
}

export interface KnownFile {
  /** Such as `sysctl`. A kind may have a row for each family of OS. */
  kind: string;
  /** Set if only this family reads these paths. */
  os?: OsFamily;
  files?: string[];
  /** Directories whose files are read. */
  directories?: string[];
  /** Which paths below those directories are read, and the same in words. Unset, all are, at any depth. */
  names?: { pattern: RegExp; rule: string };
  /** `never` and `always` are by the file's purpose. `maybe` means that its syntax has room for a credential. */
  secrets: 'never' | 'maybe' | 'always';
  syntax?:
    | 'sysctl'
    | 'modules'
    | 'pem'
    | 'toml'
    | 'containerd'
    | 'registries'
    | 'json'
    | 'yaml'
    | 'sshd'
    | 'sudoers'
    | 'ini'
    | 'limits'
    | 'fstab';
  /** What does not work if the syntax is wrong. The kubelet's own files are judged as a sum instead. */
  stops?: 'kubelet' | 'runtime' | 'sshd';
  /** The host's own check of a file that is not yet in place. It changes nothing, and exits 0 if the file is sound. */
  checker?: string[];
  /** Unset if only a reboot is known to put the file in force. */
  effect?: Effect;
  /** A boot alone does not put the file in force: the effect's command must run too. */
  ignoredAtBoot?: boolean;
  /** Where the setting in force can be read. */
  readBack?: 'sysctl' | 'modules' | 'trust-store' | 'kubelet' | 'sshd' | 'runtime';
}
