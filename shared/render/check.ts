import type { MachineConfig } from '../api/machine-config.js';
import type { Diagnostic } from '../diagnostic.js';
import { readLayer } from './layer.js';
import { isRenderedConfig, roleOf } from './sources.js';

/** Every problem that one MachineConfig has by itself. A render refuses it exactly when there is an error. */
export function checkMachineConfig(config: MachineConfig): Diagnostic[] {
  const { findings, name } = readLayer(config);
  const metadata = findings.root.at('metadata');
  if (!name) metadata.at('name').warn('missing-name', 'the config has no name, so it is checked as a fragment');
  if (!roleOf(config) && !isRenderedConfig(config)) {
    metadata.at('labels').warn('missing-role', 'the config has no role label');
  }
  return findings.diagnostics(name, config);
}
