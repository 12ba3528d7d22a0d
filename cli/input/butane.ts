/** Butane files on disk: their files directory, and the generated YAML that often sits beside them. */
import { lstatSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, posix, relative, sep } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isA } from '../../shared/api/kinds.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { MachineConfigs } from '../../shared/api/resources.js';
import { translateButane } from '../../shared/butane/translate.js';
import type { LocalFiles } from '../../shared/butane/translation.js';
import { type Diagnostic, describeDiagnostic, isError } from '../../shared/diagnostic.js';
import { readDisk } from '../../shared/disk/read.js';
import { orUserError, UserError } from '../../shared/errors.js';
import { HINTS } from '../../shared/ignition/codes.js';
import { quote } from '../../shared/ignition/findings.js';
import { CONFIG_LIMITS, MIB } from '../../shared/limits.js';
import type { Decoded } from '../../shared/text.js';
import { diffDisks } from '../../shared/update/diff.js';
import { firstBootDifferences } from '../../shared/update/first-boot.js';
import { someOf } from '../output/text.js';
import { cannotRead, digestOf, filesIn, isInside, readReferredText, subdirectories } from './files.js';
import type { Entry } from './input.js';
import { locateAt, type Origin } from './origin.js';

const MAX_LOCAL_ENTRIES = 10_000;

/** Reads nothing outside `directory`, whether a path leaves it by `..` or through a link. */
class FilesDirectory implements LocalFiles {
  private bytes = 0;
  private entries = 0;

  constructor(private readonly directory: string | undefined) {}

  read(path: string): Buffer {
    return this.at(path, (real) => this.contentsOf(real, path));
  }

  tree(path: string): ReturnType<LocalFiles['tree']> {
    return this.at(path, (real) => {
      if (!statSync(real).isDirectory()) throw new UserError(`${quote(path)} is not a directory`);
      return this.walk(real, '');
    });
  }

  private at<T>(path: string, read: (real: string) => T): T {
    if (this.directory === undefined) throw new UserError('standard input has no directory', 'give --files-dir');
    const outside = new UserError(
      `${quote(path)} is outside the files directory`,
      'move it inside, or give a directory that holds it with --files-dir',
    );
    try {
      const root = realpathSync(this.directory);
      // The text is judged first, so that the answer does not tell what exists outside.
      if (!isInside(root, join(root, path))) throw outside;
      const real = realpathSync(join(root, path));
      if (!isInside(root, real)) throw outside;
      return read(real);
    } catch (error) {
      if (error instanceof UserError) throw error;
      const hint = `it is looked for in ${this.directory}; --files-dir sets that`;
      throw new UserError(cannotRead(quote(path), error).message, hint);
    }
  }

  private walk(directory: string, prefix: string): ReturnType<LocalFiles['tree']> {
    const names = readdirSync(directory).sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
    return names.flatMap((name) => {
      const [real, path] = [join(directory, name), posix.join(prefix, name)];
      if (++this.entries > MAX_LOCAL_ENTRIES)
        throw new UserError(`the trees hold more than ${MAX_LOCAL_ENTRIES} entries`);
      const stats = lstatSync(real);
      if (stats.isDirectory()) return this.walk(real, path);
      return { path, contents: this.contentsOf(real, path), isExecutable: (stats.mode & 0o111) !== 0 };
    });
  }

  private contentsOf(real: string, path: string): Buffer {
    const stats = lstatSync(real);
    if (!stats.isFile()) throw new UserError(`${quote(path)} is not a regular file`, 'put a file in its place');
    const { fileBytes, decompressedBytes } = CONFIG_LIMITS;
    this.bytes += stats.size;
    if (stats.size > fileBytes || this.bytes > decompressedBytes) {
      const limit = `${fileBytes / MIB} MiB for a file, or ${decompressedBytes / MIB} MiB for a config`;
      throw new UserError(`${quote(path)} is past the limit of ${limit}`, HINTS['decompressed-too-large']);
    }
    return readFileSync(real);
  }
}

export interface ButaneFile {
  origin: Origin;
  name?: string;
  /** Unset if there is an error. */
  config?: MachineConfig;
  diagnostics: Diagnostic[];
  /** Of what it says, with its local files. */
  digest: string;
}

/** With the digest of the Butane source, so that a further edit to it counts as a new warning. */
export type StaleWarning = Diagnostic & { sourceDigest?: string };

export function readButane(file: string, decoded: Decoded, filesDirectory: string | undefined): ButaneFile {
  const { config, name, diagnostics, lineOf } = translateButane(decoded, new FilesDirectory(filesDirectory));
  const origin = { file, lineOf };
  const digest = digestOf(config ? JSON.stringify(config) : decoded.text);
  return { origin, name, config, digest, diagnostics: diagnostics.map((each) => locateAt(origin, each)) };
}

/**
 * The YAML that Butane made from this file: a config of the same name in its directory or one step away, as with
 * `src/` or `generated/`. If the name was edited, it is the config in a file of the same stem.
 */
export function generatedFrom({ origin, name }: ButaneFile, entries: Entry[]): Entry | undefined {
  const configs = entries.filter(({ object, isButane }) => !isButane && isA(MachineConfigs, object));
  const distanceTo = (entry: Entry): number => {
    const steps = relative(dirname(origin.file), dirname(entry.origin?.file ?? ''))
      .split(sep)
      .filter(Boolean);
    return steps.length > 2 || steps[1] === '..' ? Number.POSITIVE_INFINITY : steps.length;
  };
  const [nearest] = configs
    .filter((entry) => entry.object.metadata.name === name && Number.isFinite(distanceTo(entry)))
    .sort((a, b) => distanceTo(a) - distanceTo(b));
  const stem = origin.file.replace(/\.bu$/, '');
  return nearest ?? configs.find((entry) => [`${stem}.yaml`, `${stem}.yml`].includes(entry.origin?.file ?? ''));
}

/** What the two would do differently. Encodings do not count, since Node's gzip bytes are not Butane's. */
function differences(yaml: MachineConfig, butane: MachineConfig): string[] {
  const fields = (['name', 'labels'] as const).filter(
    (key) => !isDeepStrictEqual(yaml.metadata[key], butane.metadata[key]),
  );
  const changes = orUserError(() => [
    ...diffDisks(readDisk(yaml), readDisk(butane)).map(({ path }) => path),
    ...firstBootDifferences(yaml, butane),
  ]);
  if (changes instanceof UserError) return ['what cannot be read in one of them'];
  return [...fields.map((key) => `metadata.${key}`), ...changes];
}

/** The YAML is what gets applied, so nothing in the Butane file is an error. */
export function checkStale({ origin, config, digest, diagnostics }: ButaneFile, yaml: Entry): Diagnostic[] {
  const { name } = yaml.object.metadata;
  const warning = { severity: 'warning', code: 'stale-yaml', config: name, sourceDigest: digest } as const;
  const error = diagnostics.find(isError);
  if (error || !config) {
    const message = `${yaml.origin?.file} is used, and may be stale: ${error && describeDiagnostic({ ...error, config: '', hint: '' })}`;
    return [{ ...warning, message, hint: error?.hint, file: origin.file, line: error?.line }];
  }
  const found = differences(yaml.object, config);
  if (found.length === 0) return diagnostics;
  const message = `this YAML is used, but is stale: it differs from ${origin.file} in ${someOf(found.map(quote))}`;
  return [
    ...diagnostics,
    locateAt(yaml.origin, { ...warning, message, hint: `write it again: mcfg generate -f ${origin.file}` }),
  ];
}

/** A kustomization names only the generated YAML, so an edit to its Butane source alone would go unseen. */
export function staleBeside(configs: Entry[], filesDirectory: string | undefined): Diagnostic[] {
  const homes = new Set(configs.map(({ origin }) => dirname(origin?.file ?? '')));
  const near = new Set([...homes].flatMap((home) => [home, join(home, '..'), ...subdirectories(home)]));
  const sources = [...near]
    .flatMap((each) => filesIn(each, { recursive: false, isLenient: true }))
    .filter((path) => path.endsWith('.bu'));
  return sources.flatMap((path) => {
    const butane = readButane(path, readReferredText(path), filesDirectory ?? dirname(path));
    const yaml = generatedFrom(butane, configs);
    return yaml ? checkStale(butane, yaml).filter(({ code }) => code === 'stale-yaml') : [];
  });
}
