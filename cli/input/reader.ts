/** Reads files one by one, and decides what each is: manifests, Butane, a kustomization, a template or none of ours. */
import { dirname, join, relative, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { KINDS, kindOf } from '../../shared/api/kinds.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { attempt } from '../../shared/errors.js';
import { dig, isObject } from '../../shared/ignition/json.js';
import { decodeIgnitionPayload } from '../../shared/ignition/payload.js';
import { MIB } from '../../shared/limits.js';
import { getOrInsert } from '../../shared/lists.js';
import { type Decoded, decodeText } from '../../shared/text.js';
import { readYamlFile, type YamlText } from '../../shared/yaml/parse.js';
import { type ButaneFile, checkStale, generatedFrom, readButane, staleBeside } from './butane.js';
import { findEmbedded } from './embedded.js';
import {
  digestOf,
  MAX_FILE_BYTES,
  MAX_TOTAL_BYTES,
  readBytes,
  readReferredFile,
  readReferredText,
  SIZE_LIMITS,
  STDIN,
  TEMPLATE_NAME,
} from './files.js';
import { collectInput, type Entry, type Input, identityOf } from './input.js';
import { buildKustomization, isKustomizationFile, KustomizationIndex } from './kustomize.js';
import { nodeKindInText } from './node-objects.js';
import { isBareIgnition, MAX_PROBLEMS, type ObjectRules, type Reading, readDocument } from './objects.js';
import { locateAt, type Origin } from './origin.js';
import { fillDeletedSources } from './redaction.js';
import { chartOf, digestOfChart, isTemplateText } from './templates.js';
import { type UnevaluatedFile, warnOfUnevaluated } from './unevaluated.js';

const MAX_IGNITION_BYTES = 2 * MIB;

export interface Source {
  path: string;
  /** From the directory that it was found in. Of a file that was named, its last part. */
  relativePath: string;
  /** Tells the copies of an object apart. See `Origin`. */
  place: string;
  wasFound: boolean;
  /** Set for a file from an archive. */
  bytes?: Buffer;
  /** kubectl would not read it either. It is only reported, and only if it names node configuration. */
  isLeftOut?: boolean;
}

export interface ReaderOptions extends ObjectRules {
  filesDir?: string;
  /** A Butane file counts instead of the YAML that was generated from it. */
  preferButane: boolean;
}

/** A bare Ignition config as Ignition itself reads it: JSON, gzipped, or that again in base64. */
function asIgnition(bytes: Buffer): unknown {
  const config = bytes.length > MAX_IGNITION_BYTES ? undefined : attempt(() => decodeIgnitionPayload(bytes));
  return isBareIgnition(config) ? config : undefined;
}

/** Helm values may have a `variant` too, so in a directory it takes more than that to be Butane for OpenShift. */
function isButane(document: unknown, { path, wasFound }: Source): boolean {
  const variant = dig(document, 'variant');
  if (path.toLowerCase().endsWith('.bu')) return !wasFound || variant === undefined || variant === 'openshift';
  if (variant === undefined || dig(document, 'kind')) return false;
  return !wasFound || (variant === 'openshift' && ['version', 'metadata'].every((key) => dig(document, key)));
}

function tooLarge(file: string): Diagnostic {
  const message = `is past the size limit of ${SIZE_LIMITS}`;
  const hint = 'leave out old rendered configs and other kinds';
  return { severity: 'error', code: 'input-limit', message, hint, file };
}

function checkRepeatedNames(entries: Entry[]): Diagnostic[] {
  const seen = new Map<string, Entry>();
  return entries.flatMap((entry) => {
    const { object, origin } = entry;
    if (!object.metadata.name || kindOf(object)?.role !== 'declared') return [];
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

export class Reader {
  /** The files that were named, and gave nothing. */
  readonly emptyFiles: string[] = [];
  private entries: Entry[] = [];
  private readonly diagnostics: Diagnostic[] = [];
  private readonly butane: ButaneFile[] = [];
  private readonly unevaluated: UnevaluatedFile[] = [];
  private readonly passedOver: string[] = [];
  private readonly kustomizations = new KustomizationIndex();
  private readonly chartDigests = new Map<string, string>();
  private room = MAX_TOTAL_BYTES;

  constructor(private readonly options: ReaderOptions) {}

  /** Grows with each object, and with each file that cannot be read or evaluated. */
  get count(): number {
    return this.entries.length + this.butane.length + this.unevaluated.length + this.diagnostics.filter(isError).length;
  }

  async read(sources: Source[], kustomizations: string[]): Promise<void> {
    const given = new Map(sources.flatMap((source) => (source.isLeftOut ? [] : [[source.path, source] as const])));
    await this.readFiles([...given.values()]);
    for (const [index, file] of kustomizations.entries()) this.readKustomization(file, `-k ${index}`);
    const built = kustomizations.flatMap((file) => this.kustomizations.filesOf(file));
    const known = new Set([...given.keys(), ...built].map((path) => resolve(path)));
    for (const { path, relativePath } of sources.filter(({ path }) => !known.has(resolve(path)))) {
      const bytes = readReferredFile(path);
      if (!bytes || !nodeKindInText(decodeText(bytes).text)) continue;
      const form = TEMPLATE_NAME.test(path) ? 'template' : 'file';
      this.unevaluated.push({ form, file: path, relativePath, digest: digestOf(bytes) });
    }
  }

  private async readFiles(sources: Source[]): Promise<void> {
    const kustomizations = sources.filter(({ path }) => isKustomizationFile(path));
    const patches = new Set(kustomizations.flatMap(({ path }) => this.kustomizations.patchesOf(path)));
    for (const source of sources) {
      if (this.diagnostics.length >= MAX_PROBLEMS) return;
      // A patch has the kind and name of the object that it changes, and would replace it.
      if (patches.has(resolve(source.path))) continue;
      const file = source.path === STDIN ? '<stdin>' : source.path;
      const bytes = source.bytes ?? (await readBytes(source.path, Math.min(this.room, MAX_FILE_BYTES)));
      this.room -= bytes?.length ?? 0;
      const before = source.wasFound ? undefined : this.count;
      if (!bytes) this.diagnostics.push(tooLarge(file));
      else if (isKustomizationFile(file)) this.noteKustomization(source);
      else this.readFile(source, file, bytes);
      if (before !== undefined && before === this.count) this.emptyFiles.push(source.path);
    }
  }

  /** Reads what a kustomization builds. An object that no patch has changed keeps the file and lines of its source. */
  private readKustomization(file: string, place: string): void {
    const { documents, diagnostics } = readYamlFile(decodeText(buildKustomization(file)));
    const written = this.kustomizations
      .filesOf(file)
      .filter((path) => this.kustomizations.mayConfigureNodes(path))
      .flatMap((path) => {
        const yaml = readYamlFile(readReferredText(path));
        const shown = join(dirname(file), relative(dirname(file), path));
        return yaml.documents.map((document, index) => ({ document, origin: originIn(shown, yaml, index) }));
      });
    const reading = this.newReading(false);
    reading.diagnostics.push(...diagnostics.map((each) => ({ ...each, file, line: undefined })));
    for (const built of documents) {
      const agrees = (document: unknown, ...path: string[]): boolean =>
        isDeepStrictEqual(dig(document, ...path), dig(built, ...path));
      const source = written.find(
        ({ document }) => agrees(document, 'metadata', 'name') && agrees(document, 'kind') && agrees(document, 'spec'),
      );
      readDocument(built, { file, lineOf: () => undefined, ...source?.origin, place }, reading);
    }
    this.keep(reading);
    const configs = written.flatMap(({ document, origin }) =>
      isObject(document) && isObject(document.metadata) && kindOf(document) === KINDS.configs
        ? { object: document as unknown as KubeObject, origin }
        : [],
    );
    for (const stale of staleBeside(configs, this.options.filesDir)) this.diagnostics.push(stale);
  }

  finish(): Input {
    const { isDump, mayBeRedacted } = this.options;
    for (const file of this.butane) this.chooseButaneOrYaml(file);
    const diagnostics = this.diagnostics.slice(0, MAX_PROBLEMS);
    if (diagnostics.length === MAX_PROBLEMS) {
      const message = `stopped reading after ${MAX_PROBLEMS} problems`;
      diagnostics.push({ severity: 'error', code: 'too-many-problems', message });
    }
    if (mayBeRedacted) fillDeletedSources(this.entries);
    const input = collectInput(this.entries, diagnostics, this.unevaluated, this.passedOver);
    const warnings = isDump
      ? warnOfUnevaluated([], this.unevaluated)
      : [...checkRepeatedNames(this.entries), ...warnOfUnevaluated(input.unevaluated, this.unevaluated)];
    return { ...input, diagnostics: [...diagnostics, ...warnings] };
  }

  private newReading(wasFound: boolean): Reading {
    return { ...this.options, wasFound, entries: [], diagnostics: [], fragments: [], isTemplate: false };
  }

  private keep({ entries, diagnostics }: Pick<Reading, 'entries' | 'diagnostics'>): void {
    for (const entry of entries) this.entries.push(entry);
    for (const diagnostic of diagnostics) this.diagnostics.push(diagnostic);
  }

  private readFile(source: Source, file: string, bytes: Buffer): void {
    const reading = this.newReading(source.wasFound);
    const leaveUnevaluated = (form: UnevaluatedFile['form'], digest = digestOf(bytes)): void =>
      void this.unevaluated.push({ form, file, relativePath: source.relativePath, digest });
    const packed = /^(?:1f8b|48347349)/.test(bytes.toString('hex', 0, 4)) && asIgnition(bytes);
    const decoded = decodeText(packed ? Buffer.alloc(0) : bytes);
    const { text } = decoded;
    const chart = source.path !== STDIN && text.includes('{{') ? chartOf(source.path) : undefined;
    const yaml = readYamlFile(decoded);
    const first = yaml.documents.find((document) => document !== null);
    const fault = yaml.diagnostics.find(({ code }) => code === 'syntax-error');

    if (chart || (source.wasFound && fault && isTemplateText(text, fault))) {
      if (nodeKindInText(text)) leaveUnevaluated('template', chart && this.digestOfChart(chart));
      else this.passedOver.push(file);
    } else if (String(dig(first, 'apiVersion')).startsWith('kustomize.config.k8s.io/')) {
      leaveUnevaluated('kustomization');
    } else if (isButane(first, source)) {
      this.readButaneFile(source, file, decoded, reading);
      if (reading.isTemplate) leaveUnevaluated('template');
    } else {
      const ignition = packed || (isBareIgnition(yaml.documents[0]) && asIgnition(Buffer.from(text)));
      const documents = ignition ? [ignition] : yaml.documents;
      for (const [index, document] of documents.entries())
        readDocument(document, { ...originIn(file, yaml, index), place: source.place }, reading);
      // A file with no node configuration gets no warnings about its YAML.
      const isUnrelated = (each: Diagnostic): boolean => source.wasFound && !isError(each) && !nodeKindInText(text);
      for (const each of yaml.diagnostics) if (!isUnrelated(each)) this.diagnostics.push({ ...each, file });
      this.keep(reading);
      if (reading.isTemplate) leaveUnevaluated('template');
      else if (findEmbedded(reading.fragments).length > 0) leaveUnevaluated('fragment');
      else if (reading.fragments.length > 0) this.passedOver.push(file);
    }
  }

  private digestOfChart(chart: string): string {
    return getOrInsert(this.chartDigests, chart, () => digestOfChart(chart));
  }

  /** Reports a kustomization that is not built. One in a subdirectory is skipped if none of its files concerns nodes. */
  private noteKustomization({ path, relativePath }: Source): void {
    const index = this.kustomizations;
    if (dirname(relativePath) !== '.' && !index.filesOf(path).some((each) => index.mayConfigureNodes(each))) return;
    this.unevaluated.push({ form: 'kustomization', file: path, relativePath, digest: index.digestOf(path) });
  }

  private readButaneFile({ path, place }: Source, file: string, decoded: Decoded, reading: Reading): void {
    const butane = readButane(file, decoded, this.options.filesDir ?? (path === STDIN ? undefined : dirname(path)));
    readDocument(butane.config ?? null, { ...butane.origin, place }, reading);
    if (reading.isTemplate) return;
    this.butane.push({ ...butane, diagnostics: [...butane.diagnostics, ...reading.diagnostics] });
    for (const entry of reading.entries) this.entries.push({ ...entry, isButane: true });
  }

  private chooseButaneOrYaml(butane: ButaneFile): void {
    const yaml = generatedFrom(butane, this.entries);
    const usesYaml = yaml && !this.options.preferButane;
    const unused = usesYaml ? butane.config : yaml?.object;
    this.entries = this.entries.filter(({ object }) => object !== unused);
    this.keep({ entries: [], diagnostics: usesYaml ? checkStale(butane, yaml) : butane.diagnostics });
  }
}

function originIn(file: string, { lineOf }: YamlText, document: number): Origin {
  return { file, lineOf: (path) => lineOf(document, path) };
}
