/**
 * Which units systemd would refuse to load. The rules are those of each unit type's `*_verify` in systemd's src/core,
 * and a test compares them with `systemd-analyze verify`.
 */
import { posix } from 'node:path';
import type { Code } from '../ignition/codes.js';
import { quote } from '../ignition/findings.js';
import { escapePath } from '../ignition/paths.js';
import type { Disk, FileEntry } from './model.js';
import { SYSTEMD_DIRECTORY } from './paths.js';
import { type DiskProblem, problem } from './refusals.js';

/** The values of each `Section.Key`, in order, since the last empty assignment. */
export type UnitSettings = Map<string, string[]>;

/** Reads a unit file and then its drop-ins, as systemd.syntax(7) has it. */
export function readUnitSettings(texts: string[]): UnitSettings {
  const settings: UnitSettings = new Map();
  for (const text of texts) {
    const lines = text.split(/\r?\n/).filter((line) => !/^\s*[#;]/.test(line));
    let section = '';
    for (const line of lines.join('\n').replaceAll('\\\n', ' ').split('\n')) {
      section = /^\[(.*)\]$/.exec(line.trim())?.[1] ?? section;
      const equals = line.indexOf('=');
      if (equals < 0) continue;
      const [key, value] = [`${section}.${line.slice(0, equals).trim()}`, line.slice(equals + 1).trim()];
      if (!value) clear(settings, key);
      else if (settings.has(key)) settings.get(key)?.push(value);
      else settings.set(key, [value]);
    }
  }
  return settings;
}

/** The triggers of a timer, socket or path are one list, which an empty assignment to any of them clears. */
function clear(settings: UnitSettings, key: string): void {
  const [family] = Object.values(TRIGGERS).find((trigger) => trigger?.[0].test(key)) ?? [];
  for (const other of family ? settings.keys() : [key]) if (family?.test(other) ?? true) settings.delete(other);
}

const UNIT_FILE = /^(.*)\.(service|socket|device|mount|automount|swap|target|path|timer|snapshot|slice|scope)$/s;
const SERVICE_TYPES = ['simple', 'exec', 'forking', 'oneshot', 'dbus', 'notify', 'notify-reload', 'idle'];
/** A unit of these types needs one of these keys. */
const TRIGGERS: Record<string, [keys: RegExp, example: string] | undefined> = {
  timer: [
    /^Timer\.On(?:Calendar|(?:Active|Boot|Startup|UnitActive|UnitInactive)Sec|(?:Clock|Timezone)Change)$/,
    'OnCalendar',
  ],
  socket: [
    /^Socket\.Listen(?:Stream|Datagram|SequentialPacket|FIFO|Special|Netlink|MessageQueue|USBFunction)$/,
    'ListenStream',
  ],
  path: [/^Path\.(?:Path(?:Exists|ExistsGlob|Changed|Modified)|DirectoryNotEmpty)$/, 'PathChanged'],
};
/** Services of the OS that have one ExecStart, so that a drop-in for them can be judged without their own file. */
const PACKAGED_DAEMONS = ['kubelet', 'crio', 'containerd', 'sshd', 'ssh', 'chronyd', 'NetworkManager'];
/** A compressed file can hold megabytes. No real unit comes near this, so a larger one is not judged. */
const MAX_UNIT_BYTES = 64 * 1024;
const WORD = /(?:[^\s"'\\]|\\.?|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')+|["']/gs;

/** One line may hold several commands, with a lone semicolon between them. */
function commandsIn(line: string): string[][] {
  const commands: string[][] = [[]];
  for (const word of line.match(WORD) ?? []) {
    if (word === ';') commands.push([]);
    else commands.at(-1)?.push(word);
  }
  return commands.filter((words) => words.length > 0);
}

/** `flags` are the prefixes, such as `-` for a command that may fail. */
function programOf([word = '']: string[]): { flags: string; program: string } {
  const [, flags = '', program = ''] = /^([-@:+!|]*)(.*)$/s.exec(word.replace(/["']/g, '')) ?? [];
  return { flags, program };
}

export function programsOf(settings: UnitSettings): string[] {
  const lines = [...settings].flatMap(([key, values]) =>
    /^Service\.Exec(?:Condition|Start|Reload|Stop)/.test(key) ? values : [],
  );
  return lines.flatMap(commandsIn).map((words) => programOf(words).program);
}

function commandFault(words: string[]): string | undefined {
  const { flags, program } = programOf(words);
  if (flags.includes('-')) return undefined;
  if (words.some((word) => word === '"' || word === "'")) return 'has a quote that is never closed';
  return /^[^/%].*\//.test(program) ? 'names its program by a relative path' : undefined;
}

function serviceFault(settings: UnitSettings): string | undefined {
  const all = (key: string): string[] => settings.get(`Service.${key}`) ?? [];
  for (const key of ['Condition', 'StartPre', 'Start', 'StartPost', 'Reload', 'Stop', 'StopPost']) {
    const fault = all(`Exec${key}`).flatMap(commandsIn).map(commandFault).find(Boolean);
    if (fault) return `its Exec${key}= ${fault}`;
  }
  const starts = all('ExecStart').flatMap(commandsIn).length;
  const hasBus = all('BusName').length > 0;
  const implied = hasBus ? 'dbus' : starts > 0 ? 'simple' : 'oneshot';
  const type = all('Type').findLast((each) => SERVICE_TYPES.includes(each)) ?? implied;
  if (starts === 0) {
    const remains = /^(?:1|y|yes|t|true|on)$/i.test(all('RemainAfterExit').at(-1) ?? '');
    const hasPurpose =
      (remains && all('ExecStop').length > 0) || (settings.get('Unit.SuccessAction')?.at(-1) ?? 'none') !== 'none';
    if (type !== 'oneshot' || !hasPurpose) return 'it has no ExecStart= in a [Service] section';
  }
  if (starts > 1 && type !== 'oneshot') {
    return 'it has more than one ExecStart=, which only Type=oneshot allows; an empty ExecStart= clears those before it';
  }
  const restart = all('Restart').at(-1);
  if (type === 'oneshot' && (restart === 'always' || restart === 'on-success')) {
    return `Type=oneshot does not allow Restart=${restart}`;
  }
  return type === 'dbus' && !hasBus ? 'Type=dbus needs a BusName=' : undefined;
}

function nameFault(stem: string, type: string, settings: UnitSettings): string | undefined {
  const key = { mount: 'Mount.Where', automount: 'Automount.Where', swap: 'Swap.What' }[type];
  const path = key && settings.get(key)?.findLast((value) => value.startsWith('/'));
  if (!path || path.includes('%') || escapePath(path) === stem) return undefined;
  return `its ${key.split('.')[1]}= needs the unit to be named ${quote(`${escapePath(path)}.${type}`)}`;
}

function loadFault(stem: string, type: string, settings: UnitSettings): string | undefined {
  if (!/^[\w:.\\-][\w:.\\@-]*$/.test(stem)) return 'a name holds only ASCII letters, digits and :_.-\\@';
  if (type === 'scope' || type === 'snapshot') return `a ${type} cannot come from a file`;
  if (type === 'service') return serviceFault(settings);
  if (type === 'mount' && stem !== '-' && !settings.has('Mount.What')) return 'it has no What= in a [Mount] section';
  const [keys, example] = TRIGGERS[type] ?? [];
  if (keys && ![...settings.keys()].some((key) => keys.test(key))) {
    return `it has no ${example}= or the like, in the section of its type`;
  }
  return nameFault(stem, type, settings);
}

function installFault(settings: UnitSettings, { units }: Disk): [Code, string] | undefined {
  if (![...settings.keys()].some((key) => key.startsWith('Install.'))) {
    return ['no-install-section', 'the unit has no [Install] section, so enabling it does nothing'];
  }
  const aliases = settings.get('Install.Alias')?.flatMap((value) => value.split(/\s+/));
  const disabled = aliases?.find((alias) => units.get(alias)?.enabled === false);
  return disabled
    ? ['conflicting-fields', `the unit is enabled, and its alias ${quote(disabled)} is disabled`]
    : undefined;
}

/** The names whose drop-ins apply, the least specific first: `service`, `a-.service`, `a-b@.service`, `a-b@c.service`. */
function dropinOwners(stem: string, type: string): string[] {
  const [prefix = stem] = stem.split('@');
  const families = [...prefix.matchAll(/-/g)].map(({ index }) => prefix.slice(0, index + 1));
  return [type, ...[...families, ...(prefix === stem ? [] : [`${prefix}@`]), stem].map((each) => `${each}.${type}`)];
}

/** Units count the same whether a config writes them as units or as files. */
function unitFiles({ entries }: Disk): { files: Map<string, FileEntry>; dropins: Map<string, FileEntry[]> } {
  const [files, dropins] = [new Map<string, FileEntry>(), new Map<string, FileEntry[]>()];
  for (const entry of entries.values()) {
    if (entry.kind !== 'file' || !entry.path.startsWith(`${SYSTEMD_DIRECTORY}/`)) continue;
    const [name = '', dropin, deeper] = entry.path.slice(SYSTEMD_DIRECTORY.length + 1).split('/');
    const owner = name.slice(0, -'.d'.length);
    if (dropin === undefined) files.set(name, entry);
    else if (name.endsWith('.d') && dropin.endsWith('.conf') && !deeper) {
      if (!dropins.has(owner)) dropins.set(owner, []);
      dropins.get(owner)?.push(entry);
    }
  }
  return { files, dropins };
}

export interface LoadedUnit {
  name: string;
  /** With its drop-ins. */
  settings: UnitSettings;
  /** Its own file, or else its last drop-in. */
  path: string;
  /** Why systemd would not load it. */
  fault?: DiskProblem;
}

/** The units whose text is known, or of those only the ones that are `wanted`. */
export function loadUnits(disk: Disk, wanted?: readonly string[]): LoadedUnit[] {
  const { files, dropins } = unitFiles(disk);
  return [...new Set(wanted ?? [...files.keys(), ...dropins.keys(), ...disk.units.keys()])].flatMap((name) => {
    const [, stem = '', type = ''] = UNIT_FILE.exec(name) ?? [];
    if (!type || disk.entries.get(`${SYSTEMD_DIRECTORY}/${name}`)?.kind === 'link') return [];
    const file = files.get(name) ?? files.get(name.replace(/@.*\./s, '@.'));
    const isPackaged = !file && type === 'service' && PACKAGED_DAEMONS.includes(stem);
    // With no section, a file is empty, which systemd takes for a mask, or stands for what a dump left out.
    if (!file?.contents.includes('[') && !isPackaged) return [];
    const applicable = dropinOwners(stem, type).flatMap((owner) => dropins.get(owner) ?? []);
    const byName = new Map(applicable.map((entry) => [posix.basename(entry.path), entry]));
    const ordered = [...byName.keys()].sort().map((each) => byName.get(each) as FileEntry);
    const bytes = ordered.reduce((sum, { contents }) => sum + contents.length, file?.contents.length ?? 0);
    const path = (file ?? ordered.at(-1))?.path;
    if (!path || bytes > MAX_UNIT_BYTES) return [];
    const base = file?.contents.toString() ?? '[Service]\nExecStart=/packaged';
    const settings = readUnitSettings([base, ...ordered.map(({ contents }) => contents.toString())]);
    const fault = loadFault(stem, type, settings);
    if (!fault) return { name, settings, path };
    // A fault that the unit's file does not have alone is put down to its last drop-in.
    const isOwn = fault === loadFault(stem, type, readUnitSettings([base]));
    const subject = { path: (!isOwn && ordered.at(-1)?.path) || path, fields: ['contents'] };
    return {
      name,
      settings,
      path,
      fault: problem(subject, 'unit-not-loadable', `systemd would not load ${quote(name)}: ${fault}`),
    };
  });
}

export function* unitWarnings(disk: Disk, units = loadUnits(disk)): Generator<DiskProblem> {
  for (const { name, settings, path, fault } of units) {
    if (fault) yield fault;
    const hasFile = posix.dirname(path) === SYSTEMD_DIRECTORY;
    const [code, message] = (hasFile && disk.units.get(name)?.enabled && installFault(settings, disk)) || [];
    if (code) yield problem({ path, fields: ['contents'] }, code, `${quote(name)}: ${message}`);
  }
}
