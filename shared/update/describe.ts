/** Changes as a person reads them. Unlike a Change, the result holds file contents: never log or store it. */
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { diffArrays } from 'diff';
import picomatch from 'picomatch';
import { textEntry } from '../disk/entries.js';
import type { Disk, DiskEntry, Edit, UserSettings } from '../disk/model.js';
import { MASK_TARGET } from '../disk/paths.js';
import { octal } from '../ignition/modes.js';
import { holdsSecrets, knownFile } from '../known-files/lookup.js';
import { hasSecretName, isSecretFile, redact, redactArgument } from '../secrets.js';
import { diffDisks, OS_SETTINGS, ownerName } from './diff.js';
import { countLines, diffLines, MAX_EDITS, summariseLines } from './lines.js';
import type { Change } from './model.js';

export interface DescribedChange extends Change {
  /** What differs besides the lines, such as `mode 0644 -> 0600`. */
  details: string[];
  /** Lines that start with `-`, `+`, a space, `@@` or `\`, as in a unified diff. Unset if there are none to show. */
  diff?: string;
  /** Something was left out as a likely secret. */
  hidden?: boolean;
  /** The lines were left out of output that is made to be posted, since this kind of file may hold a secret. */
  withheld?: boolean;
}

export interface DescribeOptions {
  showSecrets?: boolean;
  /** For Markdown and HTML, which get posted: contents appear only for kinds that hold no secret, and for these globs. */
  posted?: { show?: string[] };
}

type Description = Pick<DescribedChange, 'details' | 'diff' | 'hidden' | 'withheld'>;

const MAX_COMPARED_BYTES = 2 * 1024 * 1024;
const MAX_COMPARED_LINES = 50_000;
const MAX_POSTED_LINES = 200;

function attributesOf(entry: DiskEntry | undefined): Record<string, string> {
  if (!entry) return {};
  const owner = `${ownerName(entry.user)}:${ownerName(entry.group)}`;
  if (entry.kind !== 'link') return { type: entry.kind, mode: octal(entry.mode), owner };
  if (entry.unit && entry.target === MASK_TARGET) return { type: 'mask', owner };
  return { type: entry.hard ? 'hard link' : 'link', target: entry.target, owner };
}

const USUAL_ATTRIBUTES: Record<string, string> = { type: 'file', mode: '0644', owner: 'root:root' };

function describeAttributes(before: DiskEntry | undefined, after: DiskEntry | undefined): string[] {
  const old = attributesOf(before);
  return Object.entries(attributesOf(after)).flatMap(([name, value]) => {
    if (value === (old[name] ?? USUAL_ATTRIBUTES[name])) return [];
    const text = old[name] ? `${old[name]} -> ${value}` : value;
    return name === 'type' ? text : `${name} ${text}`;
  });
}

function isWithheld(path: string, { posted, showSecrets }: DescribeOptions): boolean {
  if (!posted || showSecrets || holdsSecrets(path) === 'never') return false;
  return !picomatch.isMatch(path, posted.show?.filter(Boolean) ?? [], { dot: true });
}

function describeEntry(
  path: string,
  before: DiskEntry | undefined,
  after: DiskEntry | undefined,
  options: DescribeOptions,
): Description {
  const details = describeAttributes(before, after);
  const bytesOf = (entry: DiskEntry | undefined): Buffer => (entry?.kind === 'file' ? entry.contents : Buffer.alloc(0));
  const [old, now] = [bytesOf(before), bytesOf(after)];
  if (old.equals(now)) return { details };
  const sizes = `${old.length} -> ${now.length} bytes`;
  const isLarge = (bytes: Buffer): boolean =>
    bytes.length > MAX_COMPARED_BYTES || countLines(bytes, MAX_COMPARED_LINES) > MAX_COMPARED_LINES;
  if (isLarge(old) || isLarge(now)) return { details: [...details, `too large to show, ${sizes}`] };
  const hidden = !options.showSecrets && (isSecretFile(before) || isSecretFile(after));
  if ([old, now].some((bytes) => bytes.includes(0) || !isUtf8(bytes)))
    return hidden ? { details, hidden } : { details: [...details, `binary, ${sizes}`] };
  if (!hidden && !isWithheld(path, options))
    return { details, diff: diffLines(old.toString(), now.toString(), options.posted && MAX_POSTED_LINES) };
  // In a file of no known format, the first word of a line may be the first word of a passphrase.
  const hasKeywords = knownFile(path) !== undefined || /\.(?:conf|cfg)$/.test(path);
  const names = hasSecretName(path) ? 'none' : hasKeywords ? 'keywords' : 'assigned';
  const summary = options.posted ? summariseLines(old.toString(), now.toString(), names) : [];
  return { details: [...details, ...summary], ...(hidden ? { hidden } : { withheld: true }) };
}

function diffItems(before: string[], after: string[], show: (item: string) => string): Description {
  const parts = diffArrays(before, after, { maxEditLength: MAX_EDITS }) ?? [
    { value: before, added: false, removed: true },
    { value: after, added: true, removed: false },
  ];
  const changed = parts.filter(({ added, removed }) => added || removed);
  const diff = changed.flatMap(({ added, value }) => value.map((item) => (added ? '+' : '-') + show(item))).join('\n');
  const isHidden = changed.some(({ value }) => value.some((item) => show(item) !== item));
  return { details: [], diff, ...(isHidden && { hidden: true }) };
}

/** The key's type, fingerprint and comment, as `ssh-keygen -l` identifies it. */
function fingerprint(key: string): string {
  const [, type = 'key', body = key, comment = ''] = /(?:^| )((?:ssh|ecdsa|sk)-\S+) +(\S+)(.*)/.exec(key) ?? [];
  const hash = createHash('sha256').update(Buffer.from(body, 'base64')).digest('base64');
  return `${type} SHA256:${hash.replace(/=+$/, '')}${comment}`;
}

function describeUnit(name: string, from: Disk, to: Disk): Description {
  const stateOf = ({ units }: Disk): string => {
    const enabled = units.get(name)?.enabled;
    return enabled === undefined ? 'as the OS presets it' : enabled ? 'enabled' : 'disabled';
  };
  if (stateOf(from) === stateOf(to)) return { details: ['unmasked'] };
  return {
    details: [from.units.get(name)?.enabled === undefined ? stateOf(to) : `${stateOf(from)} -> ${stateOf(to)}`],
  };
}

/** The edits of a path as a file, so that they are compared, and hidden, as that file's contents would be. */
function editsAsEntry({ edits }: Disk, path: string): DiskEntry {
  const textOf = ({ name, block, line, replaces, commentOut, mode }: Edit): string[] => [
    `# edit ${name}${mode === undefined ? '' : `, mode ${octal(mode)}`}`,
    ...(replaces === undefined ? [] : [`# in place of lines that match ${replaces}`]),
    ...(commentOut === undefined ? [] : [`# comments out lines that match ${commentOut}`]),
    ...((block ?? line)?.replace(/\n$/, '').split('\n') ?? []),
  ];
  return textEntry(
    path,
    (edits.get(path) ?? [])
      .flatMap(textOf)
      .map((line) => `${line}\n`)
      .join(''),
  );
}

function describeStates(what: string, states: (string | undefined)[]): Description {
  const [before, after = 'no longer declared'] = states;
  return { details: [`${what}: ${before ? `${before} -> ` : ''}${after}`] };
}

function describe({ kind, path, user = '' }: Change, from: Disk, to: Disk, options: DescribeOptions): Description {
  const unlessShown = (hide: (item: string) => string): typeof hide => (options.showSecrets ? String : hide);
  const setting = OS_SETTINGS.find((candidate) => candidate.path === path);
  if (setting) {
    const hide = kind === 'kernelArguments' && isWithheld(path, options) ? redactArgument : redact;
    return diffItems(setting.values(from.os), setting.values(to.os), unlessShown(hide));
  }
  if (kind === 'unit') return describeUnit(path, from, to);
  if (kind === 'edit') return describeEntry(path, editsAsEntry(from, path), editsAsEntry(to, path), options);
  if (kind === 'package') {
    const wishes = [from, to].map(({ packages }) => packages.get(path));
    return describeStates(
      'package',
      wishes.map((wish) => wish && (wish.absent ? 'absent' : (wish.version ?? 'installed'))),
    );
  }
  if (kind === 'user') {
    const textOf = ({ groups, shell }: UserSettings): string =>
      ['exists', ...groups.map((group) => `in ${group}`), shell ?? []].flat().join(', ');
    return describeStates(
      `user ${user}`,
      [from, to].map(({ users }) => users.get(user)).map((each) => each && textOf(each)),
    );
  }
  if (kind === 'sshKeys') {
    const keysOf = ({ accounts }: Disk): string[] => accounts.get(user)?.sshKeys.toSorted() ?? [];
    return diffItems(keysOf(from), keysOf(to), unlessShown(fingerprint));
  }
  if (kind === 'password') {
    const hashOf = ({ accounts }: Disk): string[] => [accounts.get(user)?.passwordHash ?? []].flat();
    const details = [`password of ${user}`];
    return options.showSecrets
      ? { ...diffItems(hashOf(from), hashOf(to), String), details }
      : { details, hidden: true };
  }
  return describeEntry(path, from.entries.get(path), to.entries.get(path), options);
}

/** `changes` are those of a plan; by default, every difference. */
export function describeChanges(
  from: Disk,
  to: Disk,
  options: DescribeOptions = {},
  changes: Change[] = diffDisks(from, to),
): DescribedChange[] {
  return changes.map((change) => ({ ...change, ...describe(change, from, to, options) }));
}
