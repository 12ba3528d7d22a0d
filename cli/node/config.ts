import { CURRENT_CONFIG } from '../../daemon/paths.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import type { MachineConfigurationSpec } from '../../shared/api/machine-configuration.js';
import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { readDisk } from '../../shared/disk/read.js';
import { UserError } from '../../shared/errors.js';
import { resolve } from '../../shared/node/resolve.js';
import { usedValues } from '../../shared/node/values.js';
import { checkMachineConfig } from '../../shared/render/check.js';
import { isRenderedConfig } from '../../shared/render/sources.js';
import { readInput } from '../input/load.js';
import type { InputOptions } from '../input/options.js';
import { passes } from '../input/report.js';
import { someOf } from '../output/text.js';

export interface NodeOptions extends InputOptions {
  root: string;
  output: string;
}

export interface NodeConfig {
  config: MachineConfig;
  configuration?: MachineConfigurationSpec;
  /** Adds the file and line. */
  locate(diagnostic: Diagnostic): Diagnostic;
}

const ONLY_FOR_POOLS = new Set(['missing-name', 'missing-role', 'no-spec3-form']);

/** What stands in the way of writing a config, and what is doubtful in one that a person wrote. */
export function problemsInWriting({ config, locate }: NodeConfig): Diagnostic[] {
  const matters = (found: Diagnostic): boolean =>
    !ONLY_FOR_POOLS.has(found.code) && (isError(found) || !isRenderedConfig(config));
  return checkMachineConfig(config).filter(matters).map(locate);
}

/** Why no disk can be read from a config. One that a render would refuse today may still be on a node. */
function obstacles(config: MachineConfig): Diagnostic[] {
  try {
    readDisk(config);
    return [];
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const errors = checkMachineConfig(config).filter(isError);
    const { message, hint } = error;
    return errors.length > 0 ? errors : [{ severity: 'error', code: 'irreconcilable', message, hint }];
  }
}

/** With no cluster there is no Node to ask, so only what is the same on every node can be resolved. */
function forThisNode(config: MachineConfig): MachineConfig {
  const { groups, nodeSelector, host } = config.spec ?? {};
  if (!groups && !nodeSelector && usedValues(host).length === 0) return resolve(config, {}, () => undefined);
  throw new UserError(
    `${config.metadata.name} depends on a node's labels, addresses or Secrets`,
    `On a node that has it, give the node's own copy: ${CURRENT_CONFIG}`,
  );
}

/** The one MachineConfig that `apply` and `verify` take. Undefined, and reported, if the input is invalid. */
export async function readNodeConfig(options: InputOptions): Promise<NodeConfig | undefined> {
  const input = await readInput(options, { anyName: true });
  const configuration = input.configuration?.spec;
  if (!passes(input, input.diagnostics)) return undefined;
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
  const locate = (diagnostic: Diagnostic): Diagnostic => input.locate(diagnostic, config);
  if (!passes(input, obstacles(config).map(locate))) return undefined;
  return { config: forThisNode(config), configuration, locate };
}
