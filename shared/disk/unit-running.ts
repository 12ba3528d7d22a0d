/** Units that systemd loads, and that then do not run as meant. A test compares these with `systemd-analyze verify`. */
import { quote } from '../ignition/findings.js';
import { hasKnownContents } from '../known-files/check.js';
import { pastedCharacter } from '../known-files/syntax.js';
import type { Disk, DiskEntry } from './model.js';
import { type DiskProblem, problemAt } from './refusals.js';
import { type LoadedUnit, programsOf } from './unit-loading.js';

/** The fixed part of every boot, in order. See bootup(7). */
const BOOT_ORDER = ['local-fs-pre', 'local-fs', 'sysinit', 'basic', 'multi-user'].map((name) => `${name}.target`);

/** The kernel runs a file that starts with #! or is a program. Unlike a shell, systemd tries nothing else. */
function scriptProblem(entry: DiskEntry | undefined, unit: string): DiskProblem | undefined {
  if (!hasKnownContents(entry)) return undefined;
  const cannotRun = (field: string, fault: string, hint: string): DiskProblem =>
    problemAt(entry.path, [field], 'cannot-run', `${quote(unit)} runs it, but ${fault}`, hint);
  const [first = ''] = entry.contents.toString('latin1', 0, 256).split('\n');
  if ((entry.mode & 0o111) === 0) return cannotRun('mode', 'it is not executable', 'set mode: 0755');
  if (first.startsWith('#!')) {
    return /^#!\s*\S+(?: \S+)?\r$/.test(first)
      ? cannotRun('contents', 'its #! line ends in a carriage return', 'save it with Unix line ends')
      : undefined;
  }
  return first.startsWith('\x7fELF')
    ? undefined
    : cannotRun('contents', 'it does not start with #!', 'make #!/bin/bash its very first bytes');
}

/** For each unit that a boot starts, those that start before it, with the orderings that systemd adds by default. */
function bootOrder(units: LoadedUnit[], disk: Disk): Map<string, Set<string>> {
  const after = new Map(BOOT_ORDER.map((name, index) => [name, new Set(BOOT_ORDER.slice(0, index))]));
  const order = (later: string, earlier: string): unknown =>
    later !== earlier && after.set(later, (after.get(later) ?? new Set()).add(earlier));
  const byName = new Map(units.map((unit) => [unit.name, unit]));
  const listed = ({ settings }: LoadedUnit, ...keys: string[]): string[] =>
    keys.flatMap((key) => settings.get(key) ?? []).flatMap((value) => value.split(/\s+/));
  const targetsOf = (unit: LoadedUnit): string[] =>
    listed(unit, 'Install.WantedBy', 'Install.RequiredBy').filter((name) => BOOT_ORDER.includes(name));
  const started = new Set(units.filter((unit) => disk.units.get(unit.name)?.enabled && targetsOf(unit).length > 0));
  for (const unit of started) {
    for (const name of listed(unit, 'Unit.Wants', 'Unit.Requires', 'Unit.BindsTo'))
      started.add(byName.get(name) ?? unit);
  }
  const runs = (name: string): boolean => BOOT_ORDER.includes(name) || started.has(byName.get(name) as LoadedUnit);
  for (const unit of started) {
    const earlier = listed(unit, 'Unit.After');
    for (const name of earlier.filter(runs)) order(unit.name, name);
    for (const name of listed(unit, 'Unit.Before').filter(runs)) order(name, unit.name);
    if (/^(?:0|n|no|f|false|off)$/i.test(listed(unit, 'Unit.DefaultDependencies').at(-1) ?? '')) continue;
    if (unit.name.endsWith('.service')) order(unit.name, 'basic.target');
    const isEnabled = disk.units.get(unit.name)?.enabled;
    if (isEnabled && targetsOf(unit).includes('multi-user.target') && !earlier.includes('multi-user.target')) {
      order('multi-user.target', unit.name);
    }
  }
  return after;
}

function findCycle(after: Map<string, Set<string>>): string[] | undefined {
  const later = new Map<string, string[]>();
  for (const [name, earlier] of after)
    for (const each of earlier) later.get(each)?.push(name) ?? later.set(each, [name]);
  // Take away all that could start. Whatever is left then waits for something else that is left.
  const free = [...later.keys()].filter((name) => !after.get(name)?.size);
  for (const name of free) {
    for (const next of later.get(name) ?? [])
      if (after.get(next)?.delete(name) && after.get(next)?.size === 0) free.push(next);
  }
  const walk = new Set<string>();
  let [name] = [...after].find(([, earlier]) => earlier.size > 0) ?? [];
  for (; name && !walk.has(name); [name] = after.get(name) ?? []) walk.add(name);
  return name ? [...walk].slice([...walk].indexOf(name)) : undefined;
}

export function* runningWarnings(units: LoadedUnit[], disk: Disk): Generator<DiskProblem> {
  for (const { name, settings, path } of units) {
    yield* [...new Set(programsOf(settings))].flatMap(
      (program) => scriptProblem(disk.entries.get(program), name) ?? [],
    );
    const lines = [...settings].map(([key, values]) =>
      /\.(?:Description|Documentation)$/.test(key) ? key : `${key}=${values}`,
    );
    const pasted = pastedCharacter(lines.join('\n'));
    if (pasted) yield problemAt(path, ['contents'], 'pasted-text', `a setting of ${quote(name)} ${pasted}`);
  }
  const cycle = findCycle(bootOrder(units, disk));
  const blamed = units.findLast(({ name }) => cycle?.includes(name));
  if (!cycle || !blamed) return;
  const message = `these wait for each other, so systemd leaves one out at boot: ${quote([...cycle, cycle[0]].join(' after '))}`;
  yield problemAt(blamed.path, ['contents'], 'ordering-cycle', message);
}
