import { Place, type Step } from './findings.js';
import { cleanPath } from './paths.js';
import type { Dropin, ParsedIgnition, Spec2Config, Spec2Unit, Spec3Config } from './types.js';

/** A place for findings about `translated` that reports them where the author of `parsed` wrote the field. */
export function placeInSource(parsed: ParsedIgnition, translated: Spec3Config, root: Place): Place {
  return Place.root((finding) => root.report({ ...finding, steps: stepsInSource(parsed, translated, finding.steps) }));
}

export function stepsInSource(parsed: ParsedIgnition, translated: Spec3Config, steps: Step[]): Step[] {
  if (parsed.major === 3) return steps;
  const [section = '', list = '', index, ...rest] = steps;
  if (section === 'ignition') return steps.map((step) => (step === 'merge' ? 'append' : step));
  if (typeof index !== 'number') return steps;
  if (list === 'files') return [section, list, ...fileSteps(parsed.config, translated, index, rest)];
  if (list === 'units') return [section, list, ...unitSteps(parsed.config, translated, index, rest)];
  if (list === 'users') return [section, list, (parsed.config.passwd?.users?.length ?? 1) - 1, ...rest.slice(0, 1)];
  return steps;
}

const lastFileIndexes = new WeakMap<Spec2Config, Map<string, number>>();

function fileSteps(source: Spec2Config, translated: Spec3Config, index: number, rest: Step[]): Step[] {
  const indexes =
    lastFileIndexes.get(source) ?? new Map(source.storage?.files?.map(({ path }, i) => [cleanPath(path), i]));
  lastFileIndexes.set(source, indexes);
  const written = indexes.get(translated.storage?.files?.[index]?.path ?? '') ?? index;
  return rest[0] === 'append' && rest.length > 1 ? [written, 'contents', ...rest.slice(2)] : [written, ...rest];
}

const unitIndexes = new WeakMap<Spec2Config, Map<string, number[]>>();

function indexUnits(source: Spec2Config): Map<string, number[]> {
  const indexes = new Map<string, number[]>();
  source.systemd?.units?.forEach(({ name }, index) => {
    if (!indexes.get(name)?.push(index)) indexes.set(name, [index]);
  });
  unitIndexes.set(source, indexes);
  return indexes;
}

/** A unit may be spread over several entries: find the last one that has the field. */
function unitSteps(source: Spec2Config, translated: Spec3Config, index: number, rest: Step[]): Step[] {
  const unit = translated.systemd?.units?.[index];
  const entries = source.systemd?.units ?? [];
  const candidates = (unitIndexes.get(source) ?? indexUnits(source)).get(unit?.name ?? '') ?? [];
  const lastWith = (has: (entry: Spec2Unit) => unknown): number =>
    candidates.findLast((candidate) => entries[candidate] && has(entries[candidate])) ?? candidates.at(-1) ?? index;
  const [field, dropinIndex, ...below] = rest;
  if (field === 'dropins' && typeof dropinIndex === 'number') {
    const isDropin = ({ name }: Dropin): boolean => name === unit?.dropins?.[dropinIndex]?.name;
    const written = lastWith(({ dropins }) => dropins?.some(isDropin));
    return [written, field, entries[written]?.dropins?.findLastIndex(isDropin) ?? dropinIndex, ...below];
  }
  if (field !== 'enabled')
    return [lastWith((entry) => (field === 'contents' || field === 'mask') && entry[field]), ...rest];
  const written = lastWith(({ enabled, enable }) => enabled !== undefined || enable);
  return [written, entries[written]?.enabled === undefined ? 'enable' : field];
}
