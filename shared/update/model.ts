import type { DisruptionAction } from '../api/machine-configuration.js';

/** The values of `--max-disruption`, mildest first. */
export const DISRUPTION_LEVELS = ['None', 'Reload', 'Restart', 'Drain', 'Reboot'];

export type ChangeKind =
  | 'file'
  | 'directory'
  | 'link'
  | 'unit'
  | 'sshKeys'
  | 'password'
  | 'edit'
  | 'package'
  | 'user'
  | 'kernelArguments'
  | 'osImage'
  | 'extensions'
  | 'kernelType'
  | 'fips';

/** One difference between two disks. It names what differs and holds no contents, so it is safe to log and store. */
export interface Change {
  kind: ChangeKind;
  /**
   * The path on the node. For `unit` (its enabled state) and `package`, the name; for `sshKeys`, `password` and
   * `user`, the file that holds them; for an OS setting, the MachineConfig field.
   */
  path: string;
  change: 'added' | 'removed' | 'modified';
  /** What differs in a modified path: `contents`, `mode`, `owner`, `target`, `type`. For a package, `version` or `absent`. */
  fields?: string[];
  unit?: string;
  user?: string;
}

export interface Disruption {
  /** Each once, in the order in which they run. */
  actions: DisruptionAction[];
  drain: boolean;
  /** Why, such as `/etc/chrony.conf has no disruption policy`. The strongest cause comes first. */
  causes: string[];
}

export interface UpdatePlan extends Disruption {
  changes: Change[];
}
