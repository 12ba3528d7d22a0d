import type { MachineConfig } from '../api/machine-config.js';
import type { MachineConfigPool } from '../api/pool.js';
import type { Diagnostic } from '../diagnostic.js';
import { Findings, quote } from '../ignition/findings.js';
import { readLayer } from './layer.js';
import { renderStack } from './render.js';
import { findShadowed } from './shadows.js';
import { isRenderedConfig, roleOf, selectSources } from './sources.js';
import { Stack } from './stack.js';

/**
 * The problems between configs: one that no pool selects, one that others override, and clashes in a merge. It leaves
 * out what `checkMachineConfig` finds, and merges the valid configs so that one bad config hides nothing else.
 */
export function checkConfigSet(configs: readonly MachineConfig[], pools: readonly MachineConfigPool[]): Diagnostic[] {
  const selections = pools.map((pool) => ({ pool, sources: selectSources(pool, configs) }));
  const selected = new Set(selections.flatMap(({ sources }) => sources));
  const layers = new Map([...selected].map((source) => [source, readLayer(source)]));
  const stacks = selections.map(({ pool, sources }) => {
    const valid = sources.flatMap((source) => layers.get(source) ?? []).filter(({ findings }) => !findings.failed);
    const stack = new Stack(pool.metadata.name, valid);
    renderStack(stack, { pool, defaults: { osImage: '', extensionsImage: '' } });
    return stack;
  });
  const clashes = stacks.flatMap((stack) => stack.diagnostics()).flatMap(allowForMissingConfigs);
  return [
    ...configs.filter((config) => !selected.has(config)).flatMap(reportUnselected),
    ...new Map(clashes.map((diagnostic) => [JSON.stringify(diagnostic), diagnostic])).values(),
    ...findShadowed(stacks),
  ];
}

/** The set may be only part of a cluster's configs, and the contents of a file may come from the rest. */
function allowForMissingConfigs(diagnostic: Diagnostic): Diagnostic[] {
  if (diagnostic.code === 'empty-source') return [];
  if (diagnostic.code !== 'missing-source') return [diagnostic];
  const message = `${diagnostic.message}; the render fails unless another config of the pool gives one`;
  return [{ ...diagnostic, severity: 'warning', message }];
}

function reportUnselected(config: MachineConfig): Diagnostic[] {
  if (!config.metadata.name || isRenderedConfig(config)) return [];
  const findings = new Findings();
  const role = roleOf(config);
  const message = `no pool selects the config${role ? `, whose role is ${quote(role)}` : ''}, so it reaches no node`;
  findings.root.at('metadata').at('labels').warn('unselected-config', message);
  return findings.diagnostics(config.metadata.name);
}
