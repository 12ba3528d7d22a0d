import { isDeepStrictEqual } from 'node:util';
import { GROUP } from '../../shared/api/names.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { decodeIgnitionPayload } from '../../shared/ignition/payload.js';
import { MIB } from '../../shared/limits.js';
import { decodeText } from '../../shared/text.js';
import { readYamlFile } from '../../shared/yaml/parse.js';
import type { InputOptions } from '../options.js';
import { isDirectory, manifestsIn, readBytes, STDIN } from './files.js';
import { collectInput, type Entry, type Input, identityOf, locateAt } from './input.js';
import { mustGatherFiles } from './must-gather.js';
import { isBareIgnition, MAX_PROBLEMS, type Reading, readDocument } from './objects.js';
import { fillDeletedSources } from './redaction.js';

export type { Input } from './input.js';

const MAX_FILE_BYTES = 256 * MIB;
const MAX_TOTAL_BYTES = 1024 * MIB;
const MAX_IGNITION_BYTES = 2 * MIB;

type ReadOptions = Partial<Pick<Reading, 'isDump' | 'mayBeRedacted' | 'anyName'>>;

function expand(path: string, recursive: boolean): string[] {
  if (!isDirectory(path)) return [path];
  const files = mustGatherFiles(path) ?? manifestsIn(path, { recursive });
  if (files.length > 0) return files;
  const hint = recursive ? undefined : 'add -R to read the directories inside it';
  throw new UserError(`${path} holds no .yaml, .yml or .json file to read`, hint);
}

/** A bare Ignition config as Ignition itself reads it: JSON, gzipped, or that again in base64. */
function asIgnition(bytes: Buffer): unknown {
  if (bytes.length > MAX_IGNITION_BYTES) return undefined;
  try {
    const config = decodeIgnitionPayload(bytes);
    return isBareIgnition(config) ? config : undefined;
  } catch {
    return undefined;
  }
}

function readText(file: string, bytes: Buffer, reading: Reading): void {
  const packed = /^(?:1f8b|48347349)/.test(bytes.toString('hex', 0, 4)) && asIgnition(bytes);
  if (packed) {
    readDocument(packed, { file, lineOf: () => undefined }, reading);
    return;
  }
  const decoded = decodeText(bytes);
  const { documents, diagnostics, lineOf } = readYamlFile(decoded);
  for (const diagnostic of diagnostics) reading.diagnostics.push({ ...diagnostic, file });
  if (isBareIgnition(documents[0])) documents[0] = asIgnition(Buffer.from(decoded.text)) ?? documents[0];
  for (const [index, document] of documents.entries()) {
    readDocument(document, { file, lineOf: (path) => lineOf(index, path) }, reading);
  }
}

function tooLarge(file: string): Diagnostic {
  const message = `is past the size limit of ${MAX_FILE_BYTES / MIB} MiB for a file, or ${MAX_TOTAL_BYTES / MIB} MiB for all`;
  return {
    severity: 'error',
    code: 'input-limit',
    message,
    hint: 'leave out old rendered configs and other kinds',
    file,
  };
}

function checkRepeatedNames(entries: Entry[]): Diagnostic[] {
  const seen = new Map<string, Entry>();
  return entries.flatMap((entry) => {
    const { object, origin } = entry;
    if (!object.metadata.name || !String(object.apiVersion).startsWith(GROUP)) return [];
    const earlier = seen.get(identityOf(object));
    seen.set(identityOf(object), entry);
    if (!earlier || isDeepStrictEqual(earlier.object, object)) return [];
    return locateAt(origin, {
      severity: 'warning',
      code: 'repeated-name',
      config: object.metadata.name,
      path: 'metadata.name',
      message: `replaces the ${object.kind} of the same name in ${earlier.origin?.file}`,
      hint: 'rename one of them if both should apply',
    });
  });
}

/** Reads all that can be read, and reports the rest in `diagnostics`. Throws only if a file cannot be opened. */
export async function readInput(
  { filename = [], recursive = false }: InputOptions,
  { isDump = false, mayBeRedacted = isDump, anyName = mayBeRedacted }: ReadOptions = {},
): Promise<Input> {
  const reading: Reading = { entries: [], diagnostics: [], isDump, mayBeRedacted, anyName };
  let room = MAX_TOTAL_BYTES;
  for (const path of new Set(filename.flatMap((name) => expand(name, recursive)))) {
    const file = path === STDIN ? '<stdin>' : path;
    const bytes = await readBytes(path, Math.min(room, MAX_FILE_BYTES));
    room -= bytes?.length ?? 0;
    if (bytes) readText(file, bytes, reading);
    else reading.diagnostics.push(tooLarge(file));
  }
  if (reading.diagnostics.length >= MAX_PROBLEMS) {
    reading.diagnostics.push({
      severity: 'error',
      code: 'too-many-problems',
      message: `stopped reading after ${MAX_PROBLEMS} problems`,
    });
  }
  if (mayBeRedacted) fillDeletedSources(reading.entries);
  const repeats = isDump ? [] : checkRepeatedNames(reading.entries);
  return collectInput(reading.entries, [...reading.diagnostics, ...repeats]);
}
