/** Puts `inline` text, `local` files and trees into the config. */
import { posix } from 'node:path';
import { gzipSync } from 'node:zlib';
import { UserError } from '../errors.js';
import type { Shape } from '../ignition/fields.js';
import { quote, type Step } from '../ignition/findings.js';
import type { JsonObject, Resource } from '../ignition/types.js';
import { decodeText } from '../text.js';
import type { Translation } from './translation.js';

type Contents = Resource & { inline?: string; local?: string };

export interface Tree {
  local?: string;
  path?: string;
}

export interface FileEntry {
  path?: string;
  mode?: number;
  contents?: Contents;
}

const NEEDS_ESCAPE = /[^\w.!~*'()-]/g;
const GZIP_OS_OFFSET = 9;
const GZIP_UNKNOWN_OS = 255;

const base64Url = (bytes: Buffer): string => `data:;base64,${bytes.toString('base64')}`;

function shorterUrl(bytes: Buffer): string {
  const text = bytes.toString('latin1');
  const base64 = base64Url(bytes);
  const escapes = text.length - text.replace(NEEDS_ESCAPE, '').length;
  if (base64.length < 'data:,'.length + text.length + 2 * escapes) return base64;
  const percent = (byte: string): string => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
  return `data:,${text.replace(NEEDS_ESCAPE, percent)}`;
}

/** The shortest data URL, chosen as Butane chooses it. A `compression` that is set says the bytes are compressed. */
function encode(bytes: Buffer, compression: string | undefined, { release }: Translation): Contents {
  const source = shorterUrl(bytes);
  if (compression || release < 10) return { compression: compression ?? '', source };
  const gzipped = gzipSync(bytes, { level: 9 });
  // zlib records the OS that it runs on, which would make the result differ from one computer to another.
  gzipped[GZIP_OS_OFFSET] = GZIP_UNKNOWN_OS;
  const packed = base64Url(gzipped);
  return packed.length + 'gzip'.length < source.length
    ? { compression: 'gzip', source: packed }
    : { compression: '', source };
}

function embedResource(contents: Contents, translation: Translation): void {
  const { inline, local, source, compression } = contents;
  if (inline === undefined && local === undefined) return;
  const key = inline === undefined ? 'local' : 'inline';
  const steps = translation.stepsOf(contents, key);
  if ([inline, local, source].filter((each) => each !== undefined).length > 1) {
    translation.error(steps, 'conflicting-fields', 'only one of inline, local and source may be given');
    return;
  }
  const bytes = translation.tryReading(steps, (files) =>
    local === undefined ? Buffer.from(inline ?? '') : files.read(local),
  );
  delete contents[key];
  if (bytes) Object.assign(contents, encode(bytes, compression, translation));
  translation.trackField(contents, 'source', key);
}

function readLocalText(path: string, steps: Step[], translation: Translation): string | undefined {
  return translation.tryReading(steps, (files) => {
    const { text, isDamaged } = decodeText(files.read(path));
    if (isDamaged) throw new UserError(`${quote(path)} holds bytes that are not UTF-8`, 'save it as UTF-8');
    return text;
  });
}

function embedUnit(unit: { contents?: string; contentsLocal?: string }, translation: Translation): void {
  if (unit.contentsLocal === undefined) return;
  const steps = translation.stepsOf(unit, 'contentsLocal');
  if (unit.contents !== undefined) {
    translation.error(steps, 'conflicting-fields', 'only one of contents and contents_local may be given');
  }
  unit.contents = readLocalText(unit.contentsLocal, steps, translation);
  delete unit.contentsLocal;
  translation.trackField(unit, 'contents', 'contents_local');
}

function embedKeys(
  user: { sshAuthorizedKeys?: string[]; sshAuthorizedKeysLocal?: string[] },
  translation: Translation,
): void {
  const keys = (user.sshAuthorizedKeysLocal ?? []).flatMap((path, index) => {
    const text = readLocalText(path, translation.stepsOf(user, 'sshAuthorizedKeysLocal', index), translation);
    return (text ?? '').split(/\r?\n/).filter(Boolean);
  });
  delete user.sshAuthorizedKeysLocal;
  if (keys.length === 0) return;
  if (!user.sshAuthorizedKeys) translation.trackField(user, 'sshAuthorizedKeys', 'ssh_authorized_keys_local');
  user.sshAuthorizedKeys = [...(user.sshAuthorizedKeys ?? []), ...keys];
}

/** Changes an object that has just been read, in place. */
export function embedContents(fields: Shape, value: JsonObject, translation: Translation): void {
  if (fields.has('inline')) embedResource(value, translation);
  if (fields.has('contentsLocal')) embedUnit(value, translation);
  if (fields.has('sshAuthorizedKeysLocal')) embedKeys(value, translation);
}

/** The listed files, then those of each tree. A listed file with no contents takes those that a tree has for it. */
export function withTrees(listed: FileEntry[], trees: Tree[], translation: Translation): FileEntry[] {
  const entries = [...listed];
  const byPath = new Map(listed.map((entry) => [entry.path, entry]));
  for (const tree of trees) {
    const { local, path: destination } = tree;
    const steps = translation.stepsOf(tree, 'local');
    if (!local) translation.error(steps, 'missing-field', 'is required');
    for (const file of (local && translation.tryReading(steps, (files) => files.tree(local))) || []) {
      const path = posix.join(destination || '/', file.path);
      const entry = byPath.get(path) ?? translation.track<FileEntry>({ path }, steps);
      if (entry.contents?.source) translation.error(steps, 'path-conflict', `${quote(path)} already has contents`);
      if (!byPath.has(path)) entries.push(entry);
      byPath.set(path, entry);
      const encoded = encode(file.contents, entry.contents?.compression, translation);
      entry.contents = translation.track({ ...entry.contents, ...encoded }, steps);
      entry.mode ??= file.isExecutable ? 0o755 : 0o644;
    }
  }
  return entries;
}
