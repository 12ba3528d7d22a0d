import { Place, type Step } from './findings.js';
import { cleanPath } from './paths.js';
import type { ParsedIgnition, Spec2Config, Spec3Config } from './types.js';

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

/** A unit may be spread over several entries: find the last one that has the field. */
function unitSteps(source: Spec2Config, translated: Spec3Config, index: number, rest: Step[]): Step[] {
  const unit = translated.systemd?.units?.[index];
  const entries = source.systemd?.units ?? [];
  const [field, dropinIndex, ...below] = rest;
  if (field === 'dropins' && typeof dropinIndex === 'number') {
    const isDropin = ({ name }: { name: string }): boolean => name === unit?.dropins?.[dropinIndex]?.name;
    const written = entries.findLastIndex((entry) => entry.name === unit?.name && entry.dropins?.some(isDropin));
    return [written, field, entries[written]?.dropins?.findLastIndex(isDropin) ?? dropinIndex, ...below];
  }
  const named = entries.findLastIndex(({ name }) => name === unit?.name);
  const filled = entries.findLastIndex(({ name, contents }) => name === unit?.name && contents);
  return [field === 'contents' && filled >= 0 ? filled : named, ...rest];
}
