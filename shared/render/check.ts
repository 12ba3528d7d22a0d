import type { MachineConfig } from '../api/machine-config.js';
import type { Diagnostic } from '../diagnostic.js';
import { readLayer } from './layer.js';
import { isRenderedConfig, roleOf } from './sources.js';

/** The problems of one MachineConfig that no later one can undo. Those of a merge are `checkConfigSet`'s. */
export function checkMachineConfig(config: MachineConfig): Diagnostic[] {
  const { findings, name } = readLayer(config);
  const metadata = findings.root.at('metadata');
  if (!name) metadata.at('name').warn('missing-name', 'the config has no name, so it is checked as a fragment');
  if (!roleOf(config) && !isRenderedConfig(config)) {
    metadata.at('labels').warn('missing-role', 'the config has no role label');
  }
  return findings.diagnostics(name, config);
}
