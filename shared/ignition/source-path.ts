/** Translation reorders and folds the entries of a spec 2 config. This finds where its author wrote each field. */
import { Place, type Step } from './findings.js';
import { cleanPath } from './paths.js';
import type { ParsedIgnition, Spec2Config, Spec3Config } from './types.js';

/** A place for findings about `translated` that reports them in `parsed`. */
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

function fileSteps(source: Spec2Config, translated: Spec3Config, index: number, rest: Step[]): Step[] {
  const entry = lastWritten(source, 'file', translated.storage?.files?.[index]?.path) ?? [index];
  return rest[0] === 'append' && rest.length > 1 ? [...entry, 'contents', ...rest.slice(2)] : [...entry, ...rest];
}

function unitSteps(source: Spec2Config, translated: Spec3Config, index: number, rest: Step[]): Step[] {
  const unit = translated.systemd?.units?.[index];
  const [field, dropinIndex, ...below] = rest;
  const dropin = typeof dropinIndex === 'number' ? unit?.dropins?.[dropinIndex] : undefined;
  if (dropin) return [...(lastWritten(source, 'dropin', unit?.name, dropin.name) ?? []), ...below];
  return (
    lastWritten(source, 'unit', unit?.name, field) ?? [...(lastWritten(source, 'unit', unit?.name) ?? []), ...rest]
  );
}

/** Without an index, a config with a problem in each entry would be searched once for each. */
const indexes = new WeakMap<Spec2Config, Map<string, Step[]>>();

function lastWritten(source: Spec2Config, ...key: unknown[]): Step[] | undefined {
  const index = indexes.get(source) ?? indexEntries(source);
  indexes.set(source, index);
  return index.get(JSON.stringify(key));
}

function indexEntries({ storage, systemd }: Spec2Config): Map<string, Step[]> {
  const index = new Map<string, Step[]>();
  const add = (key: string[], ...steps: Step[]): unknown => index.set(JSON.stringify(key), steps);
  for (const [position, { path }] of (storage?.files ?? []).entries()) add(['file', cleanPath(path)], position);
  for (const [position, { name, contents, mask, enable, enabled, dropins = [] }] of (systemd?.units ?? []).entries()) {
    add(['unit', name], position);
    if (contents) add(['unit', name, 'contents'], position, 'contents');
    if (mask) add(['unit', name, 'mask'], position, 'mask');
    if (enable) add(['unit', name, 'enabled'], position, 'enable');
    if (enabled !== undefined) add(['unit', name, 'enabled'], position, 'enabled');
    for (const [order, dropin] of dropins.entries()) add(['dropin', name, dropin.name], position, 'dropins', order);
  }
  return index;
}
