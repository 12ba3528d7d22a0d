/** What a cluster still knows of a config that it rendered earlier, whose sources may have changed since. */
import { isDeepStrictEqual } from 'node:util';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import type { MachineConfigPool, SourceVersion } from '../../shared/api/pool.js';
import { readDisk } from '../../shared/disk/read.js';
import type { Provenance } from '../../shared/render/provenance.js';
import type { Side } from '../../shared/update/compare.js';
import { diffDisks } from '../../shared/update/diff.js';
import type { Change } from '../../shared/update/model.js';
import type { Input } from '../input/input.js';
import { poolsOf, renderIn } from '../input/pools.js';

/** The sources in which two rendered configs differ. */
export type SourceChanges = Record<'added' | 'edited' | 'removed', string[]>;

export function poolOfRendered(input: Input, { metadata }: MachineConfig): MachineConfigPool | undefined {
  const name = /^rendered-(.+)-[^-]+$/.exec(metadata.name)?.[1];
  return poolsOf(input).find((pool) => pool.metadata.name === name);
}

/** Renders the config's pool again, and lists what differs from `config`. Undefined if its pool is gone or does not render. */
export function renderAgain(
  input: Input,
  config: MachineConfig,
  osImage: string | undefined,
): { provenance: Provenance; outdated: Change[] } | undefined {
  const pool = poolOfRendered(input, config);
  const { rendered, provenance } = (pool && renderIn(input, pool, osImage)) ?? {};
  return rendered && provenance && { provenance, outdated: diffDisks(readDisk(config), readDisk(rendered)) };
}

/** Which source set each part of an older rendered config. A part that today's sources would change has none. */
export function provenanceOf(input: Input, config: MachineConfig, osImage: string | undefined): Side['provenance'] {
  const { provenance, outdated = [] } = renderAgain(input, config, osImage) ?? {};
  const paths = new Set(outdated.map(({ path }) => path));
  const holds = (path: string): boolean => !paths.has(path) || path === 'kernelArguments' || path === 'extensions';
  return {
    explain: (path) => (holds(path) ? provenance?.explain(path) : undefined),
    ownerOf: (path, field) => (holds(path) ? provenance?.ownerOf(path, field) : undefined),
  };
}

/** From the pool's history. Upstream's pools record only names, and only for the last two configs. */
function recordedSources(input: Input, config: MachineConfig): SourceVersion[] | undefined {
  const { spec, status } = poolOfRendered(input, config) ?? {};
  const isIt = (record?: { name?: string }): boolean => record?.name === config.metadata.name;
  return status?.revisions?.find(isIt)?.sources ?? [spec?.configuration, status?.configuration].find(isIt)?.source;
}

export function sourceChanges(input: Input, from: MachineConfig, to: MachineConfig): SourceChanges | undefined {
  const [before, after] = [recordedSources(input, from), recordedSources(input, to)];
  if (!before || !after) return undefined;
  const twin = ({ name }: SourceVersion, among: SourceVersion[]): SourceVersion | undefined =>
    among.find((other) => other.name === name);
  const wasEdited = (source: SourceVersion): boolean => {
    const old = twin(source, before);
    return Boolean(old?.generation && source.generation) && !isDeepStrictEqual(old, source);
  };
  const names = (sources: SourceVersion[]): string[] => sources.map(({ name }) => name);
  return {
    added: names(after.filter((source) => !twin(source, before))),
    edited: names(after.filter(wasEdited)),
    removed: names(before.filter((source) => !twin(source, after))),
  };
}
