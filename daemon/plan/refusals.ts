import type { MachineConfigurationSpec } from '../../shared/api/machine-configuration.js';
import { type Diagnostic, describeDiagnostic, isError } from '../../shared/diagnostic.js';
import { checkReconcilable } from '../../shared/update/reconcilable.js';
import { UpdateError } from '../contract.js';
import { type KnownConfig, NO_CONFIG } from '../records/config.js';

type Overrides = MachineConfigurationSpec['irreconcilableValidationOverrides'];

function check(from: KnownConfig, to: KnownConfig, overrides: Overrides): Diagnostic[] {
  // A node that was never managed has no FIPS setting to keep; its kernel is asked instead.
  const before = from === NO_CONFIG ? { ...from.config, spec: { fips: to.config.spec?.fips } } : from.config;
  const config = to.config.spec?.config ?? { ignition: { version: to.disk.specVersion } };
  return checkReconcilable(before, { ...to.config, spec: { ...to.config.spec, config } }, overrides);
}

/** Returns the warnings. */
export function refuseIrreconcilable(from: KnownConfig, to: KnownConfig, overrides: Overrides): string[] {
  if (from.bytes.equals(to.bytes)) return [];
  const found = check(from, to, overrides);
  const describe = (diagnostic: Diagnostic): string => describeDiagnostic({ ...diagnostic, config: undefined });
  const errors = found.filter(isError).map(describe);
  if (errors.length === 0) return found.map(describe);
  const subject = `can't reconcile config ${from.name || '(none)'} with ${to.name || '(unnamed)'}`;
  throw new UpdateError('Unreconcilable', `${subject}: ${errors.join('; ')}`);
}
