import type { MachineConfig } from '../../shared/api/machine-config.js';
import type { MachineConfigurationSpec } from '../../shared/api/machine-configuration.js';
import { UserError } from '../../shared/errors.js';
import { checkPolicy } from '../../shared/update/check-policy.js';
import type { InputOptions } from '../definitions/options.js';
import { someOf } from '../output/text.js';
import { readInput } from './load.js';
import { passes } from './report.js';
import { subjectOfConfig } from './subject.js';

export interface NodeOptions extends InputOptions {
  root: string;
  output: string;
}

export interface NodeConfig {
  config: MachineConfig;
  configuration?: MachineConfigurationSpec;
}

/** The one MachineConfig that `apply` and `verify` take. Undefined, and reported, if the input is invalid. */
export async function readNodeConfig(options: InputOptions): Promise<NodeConfig | undefined> {
  const input = await readInput(options);
  const configuration = input.configuration?.spec;
  if (!passes(input, [...input.diagnostics, ...checkPolicy(configuration?.nodeDisruptionPolicy)])) return undefined;
  const [config, another] = input.configs;
  if (!config) throw new UserError('the input holds no MachineConfig');
  if (another) {
    const names = someOf(input.configs.map(({ metadata }) => metadata.name || '(unnamed)'));
    throw new UserError(
      `a node is on one MachineConfig, and the input holds ${input.configs.length}: ${names}`,
      'Merge them first: mcfg render -f ... --pool POOL',
    );
  }
  if (input.redacted.has(config)) {
    throw new UserError(`parts of ${config.metadata.name} are redacted, so what its node holds is unknown`);
  }
  return subjectOfConfig(input, config) && { config, configuration };
}
