/** MachineConfigs from a cluster's other objects, with the names and bytes that upstream's controllers give them. */
import type { MachineConfig } from '../api/machine-config.js';
import { ROLE_LABEL } from '../api/names.js';
import { poolSelects } from '../api/selector.js';
import type { Diagnostic } from '../diagnostic.js';
import { dig } from './files.js';
import { reportHidden } from './hidden.js';
import { KubeletBases } from './kubelet/base.js';
import { madeFrom, parseGeneratedName, RECORD_ANNOTATION } from './record.js';
import { generateRegistries } from './registries/generate.js';
import type { ObjectResult } from './report.js';
import { generateSelected } from './selected.js';
import { type GeneratorInput, Workspace } from './workspace.js';

export type { GeneratorInput, ObjectResult };

export interface Generation {
  /** All MachineConfigs, given and generated. One that does not change is the same object as in the input. */
  configs: readonly MachineConfig[];
  /** In order of creation. A ClusterVersion is only read, and has none. */
  results: ObjectResult[];
  /** Those of all results. An error means that an object is refused, and leaves every pool able to render. */
  diagnostics: Diagnostic[];
}

function removeOrphans(workspace: Workspace): void {
  for (const [name, config] of workspace.configs) {
    const objects = madeFrom(config);
    if (objects.length > 0 && objects.every((label) => workspace.isGone(label, config))) workspace.configs.delete(name);
  }
}

/** Fills in each result's configs, and adds the pools that take them from the pool that they were made for. */
function completeResults({ reports, configs, pools, input }: Workspace): void {
  const generated = (all: Iterable<MachineConfig>): [string, string[]][] =>
    [...all].flatMap((config): [string, string[]][] =>
      parseGeneratedName(config.metadata.name) ? [[config.metadata.name, madeFrom(config)]] : [],
    );
  const [before, after] = [generated(input.configs), generated(configs.values())];
  for (const { label, result } of reports) {
    const own = (entries: typeof before): string[] =>
      entries.flatMap(([name, objects]) => (objects.includes(label) ? name : []));
    result.configs = own(after).sort();
    const roles = new Set([
      ...result.pools,
      ...[...own(before), ...result.configs].map((name) => parseGeneratedName(name)?.pool ?? ''),
    ]);
    result.pools = pools
      .filter(
        ({ metadata, spec }) =>
          roles.has(metadata.name) ||
          [...roles].some((role) => poolSelects(spec.machineConfigSelector, { [ROLE_LABEL]: role })),
      )
      .map(({ metadata }) => metadata.name);
  }
}

export function generateConfigs(input: GeneratorInput): Generation {
  if (input.objects.length === 0 && !input.configs.some(({ metadata }) => metadata.annotations?.[RECORD_ANNOTATION])) {
    return { configs: input.configs, results: [], diagnostics: [] };
  }
  const workspace = new Workspace(input);
  removeOrphans(workspace);
  const clusterVersion = workspace.singleton('ClusterVersion', 'version');
  const bases = new KubeletBases(workspace, dig(clusterVersion?.object.status, 'desired', 'version'));
  bases.generate();
  generateSelected(workspace, bases);
  generateRegistries(workspace, bases, clusterVersion);
  completeResults(workspace);
  reportHidden(workspace);

  // Fragments of configs may share a name, or have none.
  const given = input.configs.filter(({ metadata }) => !parseGeneratedName(metadata.name));
  const generated = [...workspace.configs.values()].filter(({ metadata }) => parseGeneratedName(metadata.name));
  const results = workspace.reports
    .filter(({ object }) => object.kind !== 'ClusterVersion')
    .map(({ result }) => result);
  return { configs: [...given, ...generated], results, diagnostics: results.flatMap(({ diagnostics }) => diagnostics) };
}
