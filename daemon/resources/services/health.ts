import { NODE_SERVICES } from '../../../shared/disk/losses.js';
import type { FailedService } from '../../contract.js';
import type { Host } from '../../host/host.js';
import { batchesOf, failureOf, type Properties, show } from '../../os/systemd.js';
import { findUnitFile } from '../../os/unit-files.js';
/** A node may have several runtimes installed, and needs one that runs. One that nothing starts is not missed. */
export async function failedServices({ files, run }: Host, changed: string[]): Promise<FailedService[]> {
  const runtimes = NODE_SERVICES['container runtime']?.filter((unit) => findUnitFile(files, unit)) ?? [];
  const units = [...new Set([...runtimes, ...changed])].filter((unit) => !unit.includes('@.'));
  const shown: Properties[] = [];
  for (const batch of batchesOf(units)) {
    if (run) shown.push(...(await show(run, ['LoadState', 'ActiveState', 'SubState', 'UnitFileState'], batch)));
  }
  const hasRuntime = shown
    .slice(0, runtimes.length)
    .some(({ ActiveState = '' }) => /^(active|reloading)$/.test(ActiveState));
  return shown.flatMap((properties, index): FailedService[] => {
    const [unit = '', failure] = [units[index], failureOf(properties)];
    const isEnabled = properties.UnitFileState?.startsWith('enabled');
    if (index >= runtimes.length || hasRuntime) {
      return failure && isEnabled && changed.includes(unit) ? [{ unit, role: 'changed', state: failure }] : [];
    }
    const isMasked = properties.LoadState === 'masked' && changed.includes(unit);
    const state = failure ?? (isMasked ? 'masked' : isEnabled && properties.ActiveState);
    return state ? [{ unit, role: 'runtime', state }] : [];
  });
}
