/** The sections that only Ignition applies, when a node is installed. They are no part of a Disk. */
import { isDeepStrictEqual } from 'node:util';
import type { MachineConfig } from '../api/machine-config.js';
import { FIRST_BOOT_SECTIONS, type FirstBootSection, overrideAdvice } from '../api/machine-configuration.js';
import type { Diagnostic } from '../diagnostic.js';
import { parseIgnition } from '../ignition/parse.js';
import { toSpec3 } from '../ignition/translate.js';
import type { ParsedIgnition, Spec2File, Spec3File } from '../ignition/types.js';

/** Without the fields that only spell out a default. Undefined if nothing is left. */
export function withoutDefaults(value: unknown, key = ''): unknown {
  if (value === '' || (value === false && key !== 'shouldExist')) return undefined;
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value)
    .map(([name, child]) => [name, withoutDefaults(child, name)])
    .filter(([, child]) => child !== undefined);
  if (entries.length === 0) return undefined;
  return Array.isArray(value) ? entries.map(([, child]) => child) : Object.fromEntries(entries);
}

function valueIn(config: object | undefined, { path: [top, field] }: FirstBootSection): unknown {
  return withoutDefaults((config as Record<string, Record<string, unknown> | undefined> | undefined)?.[top]?.[field]);
}

/** One section in spec 3 terms, taken alone so that the rest of a spec 2 config need not have a spec 3 form. */
function inSpec3(parsed: ParsedIgnition, section: FirstBootSection): unknown {
  const value = valueIn(parsed.config, section);
  if (parsed.major === 3 || value === undefined) return value;
  const [top, field] = section.path;
  const { version } = parsed.config.ignition;
  const alone =
    top === 'ignition'
      ? { ignition: { version, [field]: value } }
      : { ignition: { version }, [top]: { [field]: value } };
  return valueIn(toSpec3({ ...parsed, config: alone }).config, section);
}

function differs(from: ParsedIgnition | undefined, to: ParsedIgnition, section: FirstBootSection): boolean {
  if (!from || from.major === to.major) {
    return !isDeepStrictEqual(valueIn(from?.config, section), valueIn(to.config, section));
  }
  return !isDeepStrictEqual(inSpec3(from, section), inSpec3(to, section));
}

function hintFor({ path, override }: FirstBootSection): string {
  if (override) return `undo it, or to leave it to new nodes, ${overrideAdvice(override)}`;
  return path[0] === 'kernelArguments'
    ? 'use spec.kernelArguments instead'
    : 'undo it, or make a new pool for new nodes';
}

export function checkFirstBootSections(
  from: ParsedIgnition | undefined,
  to: ParsedIgnition,
  overrides: string[],
): Diagnostic[] {
  const changed = FIRST_BOOT_SECTIONS.filter(
    (section) => !overrides.includes(section.override ?? '') && differs(from, to, section),
  );
  return changed.map((section) => {
    const path = `spec.config.${section.path.join('.')}`;
    const name = section.path[0] === 'kernelArguments' ? 'kargs' : section.path[1];
    const message = `ignition ${name} section contains changes, which only a node's first boot can apply`;
    return section.onlyWarn
      ? { severity: 'warning', code: 'new-nodes-only', path, message, hint: 'nodes that exist keep what they have' }
      : { severity: 'error', code: 'irreconcilable', path, message, hint: hintFor(section) };
  });
}

/** An entry that sets nothing asks only that its user be created, which core always is. */
function userSettings({ config }: ParsedIgnition): unknown {
  const users = (config.passwd?.users ?? []).map(({ name, sshAuthorizedKeys, passwordHash, ...rest }) => [
    name,
    withoutDefaults(rest) ?? (name !== 'core' && !sshAuthorizedKeys && !passwordHash),
  ]);
  return Object.fromEntries(users.filter(([, settings]) => settings));
}

function appendedParts({ config }: ParsedIgnition): unknown {
  const files: (Spec2File | Spec3File)[] = config.storage?.files ?? [];
  return files.flatMap(({ path, append, contents }) =>
    [append === true ? contents : append || []].flat().map((part) => [path, part?.source]),
  );
}

/** The fields in which two valid configs differ although their disks need not. */
export function firstBootDifferences(from: MachineConfig, to: MachineConfig): string[] {
  const [before, after] = [from, to].map(({ spec }) => parseIgnition(spec?.config).config);
  if (!before || !after) return [];
  const others = { 'passwd.users': userSettings, 'storage.files.append': appendedParts };
  return [
    ...FIRST_BOOT_SECTIONS.filter((section) => differs(before, after, section)).map(({ path }) => path.join('.')),
    ...Object.entries(others).flatMap(([path, read]) => (isDeepStrictEqual(read(before), read(after)) ? [] : path)),
  ];
}
