import { MACHINE_CONFIGURATION_NAME, type MachineConfigurationSpec } from '../../shared/api/machine-configuration.js';
import { MachineConfigurations } from '../../shared/api/resources.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import type { Disruption } from '../../shared/update/model.js';

export interface Forecast {
  actions: string[];
  drain: boolean;
  causes: string[];
}

/** The cluster's disruption policy and overrides, which a dry run needs to say what the nodes would do. */
export async function readConfiguration(client: KubeClient): Promise<MachineConfigurationSpec | undefined> {
  return (await client.get(MachineConfigurations, MACHINE_CONFIGURATION_NAME))?.spec;
}

export function forecastOf({ actions, drain, causes }: Disruption): Forecast {
  return { actions: actions.map(({ type }) => type), drain, causes };
}

/** `Reboot, after a drain: /etc/chrony.conf has no disruption policy`. */
export function forecastText({ actions, drain, causes }: Forecast): string {
  const what = `${[...new Set(actions)].join(', ')}, ${drain ? 'after a drain' : 'with no drain'}`;
  return causes[0] ? `${what}: ${causes[0]}` : what;
}
