/** The words for an object's result: in its conditions, and in `mcfg status` and `mcfg wait`. */
import type { Condition } from '../api/kubernetes.js';
import type { MachineConfig } from '../api/machine-config.js';
import { type Diagnostic, describeDiagnostic, isError } from '../diagnostic.js';
import type { Generation } from './generate.js';
import { labelOf } from './objects.js';
import { madeFrom } from './record.js';
import type { ObjectResult } from './report.js';

const describe = (diagnostics: Diagnostic[]): string =>
  diagnostics.map((diagnostic) => describeDiagnostic({ ...diagnostic, config: undefined })).join('; ');

/** What the object made, or why it made nothing. */
export function summaryOf({ state, reason, configs, diagnostics }: ObjectResult): string {
  if (state === 'Deleted') return 'It is being deleted';
  if (!reason) return `Made ${configs.join(', ')}`;
  const why = describe(state === 'Refused' ? diagnostics.filter(isError) : [reason]);
  return configs.length > 0 ? `${why}. Still in force as before: ${configs.join(', ')}` : why;
}

export function warningsOf({ diagnostics, reason }: ObjectResult): Diagnostic[] {
  return diagnostics.filter((diagnostic) => !isError(diagnostic) && diagnostic !== reason);
}

export const CONDITION_TYPES = ['Warning', 'Accepted', 'Success', 'Failure'];

/** Upstream's types. Its clients read the last condition, so that is Success or Failure. */
export function conditionsOf(result: ObjectResult): Condition[] {
  const [isGenerated, warnings] = [result.state === 'Generated', warningsOf(result)];
  const outcome = { reason: result.state, message: summaryOf(result) };
  const warning: Condition = { type: 'Warning', status: 'True', reason: 'CheckSettings', message: describe(warnings) };
  return [
    ...(warnings.length > 0 ? [warning] : []),
    { type: 'Accepted', status: isGenerated ? 'True' : 'False', ...outcome },
    { type: isGenerated ? 'Success' : 'Failure', status: 'True', ...outcome },
  ];
}

/** The names of the object's configs that the controller has yet to write or delete. `stored` are the cluster's. */
export function pendingConfigs(
  { object }: ObjectResult,
  { configs }: Generation,
  stored: readonly MachineConfig[],
): string[] {
  const own = (all: readonly MachineConfig[]): MachineConfig[] =>
    all.filter((config) => madeFrom(config).includes(labelOf(object)));
  const written = own(configs).filter((config) => !stored.includes(config));
  const deleted = own(stored).filter(
    ({ metadata }) => !configs.some((config) => config.metadata.name === metadata.name),
  );
  return [...written, ...deleted].map(({ metadata }) => metadata.name);
}
