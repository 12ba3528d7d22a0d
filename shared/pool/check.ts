/** Refuses a change of target that no running node could make. What is wrong with a config alone, rendering finds. */
import { isDeepStrictEqual } from 'node:util';
import { type MachineConfig, NO_CONFIG } from '../api/machine-config.js';
import type { MachineConfigurationSpec } from '../api/machine-configuration.js';
import type { SourceVersion } from '../api/pool.js';
import { type Diagnostic, isError } from '../diagnostic.js';
import { checkReconcilable } from '../update/reconcilable.js';

export interface TargetChange {
  from: MachineConfig;
  to: MachineConfig;
  /** What `from` was made of: the versions on record or, since files have none, the configs themselves. */
  previousSources: (SourceVersion | MachineConfig)[];
  sources: MachineConfig[];
  overrides?: MachineConfigurationSpec['irreconcilableValidationOverrides'];
}

const nameOf = (source: SourceVersion | MachineConfig): string =>
  ('metadata' in source ? source.metadata : source).name;

/** `maybe`: upstream records a source's name, but not its version. */
function hasChanged(
  { metadata, spec }: MachineConfig,
  previous: TargetChange['previousSources'],
): 'yes' | 'maybe' | 'no' {
  const before = previous.find((source) => nameOf(source) === metadata.name);
  if (!before) return 'yes';
  if ('metadata' in before) return isDeepStrictEqual(before.spec, spec) ? 'no' : 'yes';
  if (before.generation === undefined) return 'maybe';
  return before.uid === metadata.uid && before.generation === metadata.generation ? 'no' : 'yes';
}

/** As `checkReconcilable`, but each error names the source that caused it, where that can be told. */
export function checkTargetChange({ from, to, previousSources, sources, overrides }: TargetChange): Diagnostic[] {
  const found = checkReconcilable(from, to, overrides);
  if (!found.some(isError)) return found;

  const suspects = sources.filter((source) => hasChanged(source, previousSources) !== 'no');
  const alone = suspects.flatMap((source) => checkReconcilable(NO_CONFIG, source, overrides));
  const edited = suspects.filter((source) => hasChanged(source, previousSources) === 'yes');
  const removed = previousSources.map(nameOf).filter((name) => !sources.some(({ metadata }) => metadata.name === name));
  const changes = [
    ...edited.map(({ metadata }) => `the change to ${metadata.name}`),
    ...removed.map((name) => `the removal of ${name}`),
  ];
  return found.map((diagnostic) => {
    if (!isError(diagnostic)) return diagnostic;
    const matches = alone.filter(({ message }) => message === diagnostic.message);
    const guilty = matches.findLast(({ config }) => edited.some(({ metadata }) => metadata.name === config));
    // A section that was taken away is in no source any more.
    const blamed = guilty ?? (removed.length === 0 ? matches.at(-1) : undefined);
    if (blamed || changes.length === 0) return blamed ?? diagnostic;
    return { ...diagnostic, config: undefined, message: `${diagnostic.message}, after ${changes.join(' and ')}` };
  });
}
