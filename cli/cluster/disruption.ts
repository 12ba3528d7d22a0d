import { MACHINE_CONFIGURATION_NAME, type MachineConfigurationSpec } from '../../shared/api/machine-configuration.js';
import { MachineConfigurations } from '../../shared/api/resources.js';
import type { Disk } from '../../shared/disk/model.js';
import { SYSTEMD_DIRECTORY } from '../../shared/disk/paths.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import type { Change, ChangeKind, Disruption } from '../../shared/update/model.js';

const NAMED_KINDS: ChangeKind[] = ['sshKeys', 'password', 'kernelArguments', 'osImage', 'extensions', 'kernelType'];

export interface Forecast {
  actions: string[];
  drain: boolean;
  causes: string[];
}

/** The cluster's disruption policy and overrides, which a dry run needs to say what the nodes would do. */
export async function readConfiguration(client: KubeClient): Promise<MachineConfigurationSpec | undefined> {
  return (await client.get(MachineConfigurations, MACHINE_CONFIGURATION_NAME))?.spec;
}

/** The change that would repair a finding, as far as the disruption policy cares. */
export function changeToRepair(disk: Disk, { path, kind }: { path: string; kind: string }): Change {
  const change = { path, change: 'modified' } as const;
  const entry = disk.entries.get(path);
  if (entry) return { ...change, kind: entry.kind, unit: entry.unit };
  const unit = path.replace(`${SYSTEMD_DIRECTORY}/`, '');
  if (disk.units.has(unit)) return { ...change, kind: 'unit', unit };
  // What remains is an OS setting, or the file that holds a user's keys or password.
  return {
    ...change,
    kind: NAMED_KINDS.find((named) => named === kind) ?? 'sshKeys',
    user: [...disk.accounts.keys()][0],
  };
}

export function forecastOf({ actions, drain, causes }: Disruption): Forecast {
  return { actions: actions.map(({ type }) => type), drain, causes };
}

/** `Reboot, after a drain: /etc/chrony.conf has no disruption policy`. */
export function forecastText({ actions, drain, causes }: Forecast): string {
  const what = `${[...new Set(actions)].join(', ')}, ${drain ? 'after a drain' : 'with no drain'}`;
  return causes[0] ? `${what}: ${causes[0]}` : what;
}
