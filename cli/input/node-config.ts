import type { MachineConfig } from '../../shared/api/machine-config.js';
import type { MachineConfigurationSpec } from '../../shared/api/machine-configuration.js';
import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { checkMachineConfig } from '../../shared/render/check.js';
import { isRenderedConfig } from '../../shared/render/sources.js';
import { checkPolicy } from '../../shared/update/check-policy.js';
import type { InputOptions } from '../definitions/options.js';
import { someOf } from '../output/text.js';
import type { Input } from './input.js';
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
  /** Warnings about the config as it is written. */
  doubts: Diagnostic[];
}

/** A name and a role matter only to a pool. */
function doubtsAbout(input: Input, config: MachineConfig): Diagnostic[] {
  const matters = (found: Diagnostic): boolean => !isError(found) && !/^missing-(name|role)$/.test(found.code);
  const found = isRenderedConfig(config) ? [] : checkMachineConfig(config).filter(matters);
  return found.map((diagnostic) => input.locate(diagnostic, config));
}

/** Some things, such as a remote source, pass a render and stop only a node. */
function isReadable(input: Input, config: MachineConfig): boolean {
  try {
    return subjectOfConfig(input, config) !== undefined;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const { message, hint } = error;
    return passes(input, [input.locate({ severity: 'error', code: 'irreconcilable', message, hint }, config)]);
  }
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
  return isReadable(input, config) ? { config, configuration, doubts: doubtsAbout(input, config) } : undefined;
}
