/** Turns the warnings of a render that foretell harm into errors, unless the nodes run it already or it is allowed. */

import { withWayToAllow } from '../api/allow.js';
import type { MachineConfig } from '../api/machine-config.js';
import type { MachineConfigPool } from '../api/pool.js';
import type { Diagnostic } from '../diagnostic.js';
import { introducedHarms } from '../disk/harm.js';
import type { DiskProblem } from '../disk/refusals.js';

export interface Harm extends DiskProblem {
  /** Its warning, among the render's diagnostics. */
  diagnostic: Diagnostic;
  isAllowed: boolean;
}

/** The rendered configs that a pool's nodes run or are moving to. A new pool takes its nodes from the worker pool. */
export function runningConfigs(
  pool: MachineConfigPool,
  pools: readonly MachineConfigPool[],
  configs: readonly MachineConfig[],
): MachineConfig[] {
  const isNew = !pool.spec.configuration?.name && !pool.status?.configuration?.name;
  const { spec, status } = (isNew && pools.find(({ metadata }) => metadata.name === 'worker')) || pool;
  const names = [status?.configuration?.name, spec.configuration?.name];
  return configs.filter(({ metadata: { name } }) => name && names.includes(name));
}

export function asRefusal(diagnostic: Diagnostic): Diagnostic {
  return { ...diagnostic, severity: 'error', hint: withWayToAllow(diagnostic.hint, diagnostic.code) };
}

/** A diagnostic that stays as it is stays the same object. */
export function refuseHarm(
  { diagnostics, harms }: { diagnostics: Diagnostic[]; harms: Harm[] },
  running: MachineConfig[],
): Diagnostic[] {
  const unwanted = harms.filter(({ isAllowed }) => !isAllowed);
  const refused = new Set(introducedHarms(unwanted, running).map(({ diagnostic }) => diagnostic));
  return diagnostics.map((diagnostic) => (refused.has(diagnostic) ? asRefusal(diagnostic) : diagnostic));
}
