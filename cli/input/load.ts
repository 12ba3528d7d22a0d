/** What the flags name, as an Input: files, directories and kustomizations, a base, or a saved cluster. */
import { basename, dirname, join, relative } from 'node:path';
import { UserError } from '../../shared/errors.js';
import { printMessages } from '../output/print.js';
import { count, printable, someOf } from '../output/text.js';
import { isDirectory, isFile, isInside, leftOutOf, manifestsIn, STDIN } from './files.js';
import type { Input } from './input.js';
import { kustomizationAt } from './kustomize.js';
import { isArchive, mustGatherFiles, readMustGatherArchive } from './must-gather.js';
import { hasInput, type InputOptions } from './options.js';
import { Reader, type ReaderOptions, type Source } from './reader.js';

interface ReadOptions extends Partial<Omit<ReaderOptions, 'filesDir'>> {
  /** Directories and kustomizations may hold no objects, as when a change deletes the last of them. */
  mayBeEmpty?: boolean;
}

function sourcesAt(path: string, index: number, options: InputOptions, mayBeEmpty: boolean): Source[] {
  const { recursive = false, exclude } = options;
  if (!isDirectory(path)) return [{ path, relativePath: basename(path), place: `${index}`, wasFound: false }];
  const gathered = mustGatherFiles(path);
  const files = gathered ?? manifestsIn(path, { recursive, exclude });
  // Files that only -R would have found are more likely a forgotten flag than an emptied directory.
  const hasDeeper = files.length === 0 && !recursive && manifestsIn(path, { recursive: true, exclude }).length > 0;
  if (hasDeeper || (files.length === 0 && !mayBeEmpty)) {
    const hint = hasDeeper ? 'add -R to read the directories inside it' : undefined;
    throw new UserError(`${path} holds no .yaml, .yml, .json or .bu file to read`, hint);
  }
  const found = (file: string): Source => ({
    path: file,
    relativePath: relative(path, file),
    place: `${index}/${relative(path, dirname(file))}`,
    wasFound: true,
  });
  const leftOut = gathered ? [] : leftOutOf(path, { recursive, exclude });
  return [...files.map(found), ...leftOut.map((file) => ({ ...found(file), isLeftOut: true }))];
}

async function sourcesInArchive(archive: string): Promise<Source[]> {
  const files = [...(await readMustGatherArchive(archive))];
  const place = { place: '', wasFound: false };
  return files.map(([name, bytes]) => ({ path: `${archive}/${name}`, relativePath: name, ...place, bytes }));
}

function noObjects(what: string): UserError {
  return new UserError(`${what} holds no objects`, 'if another command wrote it, check that the command succeeded');
}

async function read(options: InputOptions, rules: ReadOptions): Promise<Reader> {
  const { isDump = false, mayBeRedacted = isDump, anyName = mayBeRedacted, preferButane = false } = rules;
  const reader = new Reader({ isDump, mayBeRedacted, anyName, preferButane, filesDir: options.filesDir });
  const sources: Source[][] = [];
  for (const [index, path] of (options.filename ?? []).entries()) {
    if (!isDump) sources.push(sourcesAt(path, index, options, rules.mayBeEmpty ?? false));
    else if (isArchive(path) && !isDirectory(path)) sources.push(await sourcesInArchive(path));
    // Nothing in a dump is a template, or there by chance.
    else sources.push(sourcesAt(path, index, options, false).map((source) => ({ ...source, wasFound: false })));
  }
  const kustomizations = [...new Set(options.kustomize)].map((path) => {
    const file = kustomizationAt(path);
    if (!file) throw new UserError(`${path} has no kustomization.yaml`, 'give a directory of plain files with -f');
    return file;
  });
  await reader.read(sources.flat(), kustomizations);
  return reader;
}

/**
 * Reads all that can be read, and reports the rest in `diagnostics`. Throws UserError if a file cannot be opened, a
 * kustomization does not build, or there are no objects, which is what a failed pipe gives.
 */
export async function readInput(options: InputOptions, rules: ReadOptions = {}): Promise<Input> {
  const { filename = [] } = options;
  const reader = await read(options, rules);
  const input = reader.finish();
  if (input.passedOver.length > 0 && !rules.isDump) {
    const files = `${count(input.passedOver.length, 'file')} of templates or other data`;
    printMessages([printable(`note: passed over ${files}: ${someOf(input.passedOver)}`)]);
  }
  const emptyPipe = reader.emptyFiles.find((path) => !isFile(path));
  if (rules.isDump) return input;
  if (emptyPipe) throw noObjects(emptyPipe === STDIN ? 'standard input' : emptyPipe);
  const mayBeEmpty = !hasInput(options) || (rules.mayBeEmpty && filename.every(isDirectory));
  if (reader.count === 0 && !mayBeEmpty) throw noObjects('the input');
  return input;
}

/**
 * What a repository held before the change that `options` name. It may be empty, and its errors are left in
 * `diagnostics`, since the change may be what corrects them.
 */
export async function readBase(paths: string[], options: InputOptions): Promise<Input> {
  const directories = (options.filename ?? []).filter(isDirectory);
  // Where the change has a kustomization that is not built, its counterpart is not built either.
  const isBuilt = (path: string): boolean => Boolean(kustomizationAt(path)) && !directories.some(kustomizationAt);
  const { recursive, exclude, filesDir } = options;
  const owner = directories.find((each) => filesDir && isInside(each, filesDir));
  const counterpart = paths.filter(isDirectory)[directories.indexOf(owner ?? '')];
  const base = {
    kustomize: paths.filter(isBuilt),
    filename: paths.filter((path) => !isBuilt(path)),
    recursive,
    exclude: exclude?.map((glob) => directories.reduce((rest, each) => withoutPrefix(rest, each), glob)),
    filesDir: owner && counterpart && filesDir ? join(counterpart, relative(owner, filesDir)) : filesDir,
  };
  const reader = await read(base, { mayBeEmpty: true, anyName: true });
  if (reader.emptyFiles.some((file) => !isFile(file))) throw noObjects('the base');
  return reader.finish();
}

/** Makes a glob relative to the change's directory, so that it excludes the same paths of the base. */
function withoutPrefix(glob: string, directory: string): string {
  const prefix = join(directory, '/');
  return join(glob).startsWith(prefix) ? `./${join(glob).slice(prefix.length)}` : glob;
}
