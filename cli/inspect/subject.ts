/** Finds the config that `explain`, `cat` and `diff` look inside. */
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { generateSources } from '../../shared/pool/sources.js';
import { checkMachineConfig } from '../../shared/render/check.js';
import { type Side, sideOf } from '../../shared/update/compare.js';
import { loadDump } from '../input/dump.js';
import { STDIN } from '../input/files.js';
import type { Input } from '../input/input.js';
import { readInput } from '../input/load.js';
import { hasInput } from '../input/options.js';
import { applyChange } from '../input/overlay.js';
import { choosePool, type PoolOptions, poolsOf, renderIn } from '../input/pools.js';
import { generatorProblems, passes, readingProblems } from '../input/report.js';
import { someOf } from '../output/text.js';

export interface SubjectOptions extends PoolOptions {
  from?: string;
  config?: string;
  node?: string;
}

export interface Subject extends Side {
  /** The configs behind it, and those of them that have redacted parts. */
  sources: MachineConfig[];
  redacted: MachineConfig[];
}

/** The input, the dump, or the dump with the input applied. Undefined, and reported, if any of it is unread or refused. */
export async function readObjects(options: SubjectOptions, { mayBeRedacted = true } = {}): Promise<Input | undefined> {
  const { from, filename } = options;
  if (from === undefined && !hasInput(options)) throw new UserError('give -f, -k or --from');
  if (from === STDIN && filename?.includes(STDIN))
    throw new UserError('only one of --from and -f can be standard input');
  const given = await readInput(options, { mayBeRedacted });
  if (!passes(given, readingProblems(given))) return undefined;
  const dump = from === undefined ? undefined : await loadDump(from);
  const input = dump ? applyChange(dump, given) : given;
  const generation = generateSources({ ...input, pools: poolsOf(input) });
  return passes(input, [...(dump?.diagnostics ?? []), ...generatorProblems(generation, input, given)])
    ? input
    : undefined;
}

/** By its name, with or without `mc/`. A rendered config's hash may be cut short, as `status` prints it. */
export function configNamed({ configs }: Input, given: string): MachineConfig {
  const name = given.replace(/^mc\//, '');
  const isShortened = /^rendered-.+-[0-9a-f]{4,31}$/.test(name);
  const exact = configs.filter(({ metadata }) => metadata.name === name);
  const found =
    exact.length > 0 || !isShortened ? exact : configs.filter(({ metadata }) => metadata.name.startsWith(name));
  const names = (among: MachineConfig[]): string =>
    someOf(
      among.map(({ metadata }) => metadata.name),
      10,
    );
  if (found.length > 1) throw new UserError(`${name} could be ${names(found)}`, 'give more of the name');
  if (found[0]) return found[0];
  const stem = name.replace(/[0-9a-f]+$/, '');
  const siblings = name.startsWith('rendered-') ? configs.filter(({ metadata }) => metadata.name.startsWith(stem)) : [];
  throw new UserError(
    `the input has no MachineConfig named ${name}`,
    siblings.length > 0 ? `it has ${names(siblings)}` : 'give the name of a config in it, not of a file',
  );
}

/** Read in its own spec version, so it needs no spec 3 form. Undefined, and reported, if it is invalid. */
export function subjectOfConfig(input: Input, config: MachineConfig): Subject | undefined {
  const stopsReading = (found: Diagnostic): boolean => isError(found) && found.code !== 'no-spec3-form';
  const errors = checkMachineConfig(config).filter(stopsReading);
  const located = errors.map((error) => input.locate(error, config));
  if (!passes(input, located)) return undefined;
  const redacted = input.redacted.has(config) ? [config] : [];
  return { ...sideOf(config, redacted), sources: [config], redacted };
}

/** The named config, a pool's rendered config, or else the input's only one. Undefined, and reported, if it is invalid. */
export function subjectOfInput(input: Input, { config, pool, osImage }: SubjectOptions): Subject | undefined {
  if (config !== undefined) return subjectOfConfig(input, configNamed(input, config));
  const [only, another] = input.configs;
  if (pool === undefined && only && !another) return subjectOfConfig(input, only);
  const { rendered, sources, provenance, diagnostics } = renderIn(input, choosePool(input, pool), osImage);
  if (!passes(input, diagnostics.filter(isError)) || !rendered) return undefined;
  const redacted = sources.filter((source) => input.redacted.has(source));
  return { ...sideOf(rendered, redacted), provenance, sources, redacted };
}
