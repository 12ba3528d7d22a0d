/** MachineConfigs from a cluster's other objects, with the names and bytes that upstream's controllers give them. */
import type { MachineConfig } from '../api/machine-config.js';
import { ROLE_LABEL } from '../api/names.js';
import type { MachineConfigPool } from '../api/pool.js';
import { poolSelects } from '../api/selector.js';
import type { Diagnostic } from '../diagnostic.js';
import { reportHidden } from './hidden.js';
import { KubeletBases } from './kubelet/base.js';
import { kubeletReader } from './kubelet/generate.js';
import { madeFrom, parseGeneratedName, RECORD_ANNOTATION } from './record.js';
import { generateRegistries, POLICY_KINDS } from './registries/generate.js';
import { MIRROR_KINDS } from './registries/mirrors.js';
import type { ObjectResult, Report } from './report.js';
import { runtimeReader } from './runtime.js';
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

/** `reports` are the objects of the generator's kinds, in order of creation. It is not called if there are none. */
type Generate = (reports: Report[], workspace: Workspace, bases: KubeletBases) => void;

/** In order, since a generator may start from the configs of those before it. Each kind is also a row of `KINDS`. */
const GENERATORS: { kinds: string[]; generate: Generate }[] = [
  { kinds: ['Node', 'FeatureGate'], generate: (_, __, bases) => bases.generate() },
  { kinds: ['KubeletConfig'], generate: (...args) => generateSelected('kubelet', kubeletReader, ...args) },
  {
    kinds: ['ContainerRuntimeConfig'],
    generate: (...args) => generateSelected('containerruntime', runtimeReader, ...args),
  },
  { kinds: ['Image', ...Object.keys(MIRROR_KINDS), ...POLICY_KINDS], generate: generateRegistries },
];

function removeOrphans(workspace: Workspace): void {
  for (const [name, config] of workspace.configs) {
    const objects = madeFrom(config);
    if (objects.length > 0 && objects.every((label) => workspace.isGone(label, config))) workspace.configs.delete(name);
  }
}

/** Fills in each result's configs, and adds the pools that inherit them, as a custom pool does the worker pool's. */
function completeResults({ reports, configs, pools, input }: Workspace): void {
  const own = (label: string, all: Iterable<MachineConfig>): string[] =>
    [...all].flatMap((config) => (madeFrom(config).includes(label) ? config.metadata.name : []));
  const [before = [], after = []] = [input.configs, [...configs.values()]].map((all) =>
    all.filter(({ metadata }) => parseGeneratedName(metadata.name)),
  );
  for (const { label, result } of reports) {
    result.configs = own(label, after).sort();
    const madeFor = own(label, [...before, ...after]).map((name) => parseGeneratedName(name)?.pool ?? '');
    const roles = new Set([...result.pools, ...madeFor]);
    const inherits = ({ metadata, spec }: MachineConfigPool): boolean =>
      [...roles].some(
        (role) => role === metadata.name || poolSelects(spec.machineConfigSelector, { [ROLE_LABEL]: role }),
      );
    result.pools = pools.filter(inherits).map(({ metadata }) => metadata.name);
  }
}

export function generateConfigs(input: GeneratorInput): Generation {
  if (input.objects.length === 0 && !input.configs.some(({ metadata }) => metadata.annotations?.[RECORD_ANNOTATION])) {
    return { configs: input.configs, results: [], diagnostics: [] };
  }
  const workspace = new Workspace(input);
  removeOrphans(workspace);
  const bases = new KubeletBases(workspace);
  for (const { kinds, generate } of GENERATORS) {
    const reports = workspace.live(...kinds);
    if (reports.length > 0) generate(reports, workspace, bases);
  }
  completeResults(workspace);
  reportHidden(workspace);

  // Fragments of configs may share a name, or have none.
  const given = input.configs.filter(({ metadata }) => !parseGeneratedName(metadata.name));
  const generated = [...workspace.configs.values()].filter(({ metadata }) => parseGeneratedName(metadata.name));
  const results = workspace.reports.flatMap(({ object, result }) => (object.kind === 'ClusterVersion' ? [] : result));
  return { configs: [...given, ...generated], results, diagnostics: results.flatMap(({ diagnostics }) => diagnostics) };
}
