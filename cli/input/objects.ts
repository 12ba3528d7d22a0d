/** Documents to objects: Lists are opened, and each object of a kind that mcfg reads is tidied and checked. */

import { checkObject } from '../../shared/api/check-object.js';
import { isA, KINDS, type Kind, kindOf } from '../../shared/api/kinds.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import { GROUP } from '../../shared/api/names.js';
import { MachineConfigs } from '../../shared/api/resources.js';
import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { quote } from '../../shared/ignition/findings.js';
import { isObject } from '../../shared/ignition/json.js';
import type { JsonObject } from '../../shared/ignition/types.js';
import { type Entry, locateAt, type Origin } from './input.js';
import { fillRedactions } from './redaction.js';

/** Reading stops here, so that a huge file of nonsense takes little time. */
export const MAX_PROBLEMS = 10_000;

export interface Reading {
  entries: Entry[];
  diagnostics: Diagnostic[];
  /** A saved cluster, as opposed to files that someone means to apply. */
  isDump: boolean;
  /** Whether a word such as REDACTED stands for something left out, rather than for itself. */
  mayBeRedacted: boolean;
  /** The objects go to no API server, so its rules for names and labels do not apply. */
  anyName: boolean;
}

function withoutKind(document: unknown): Diagnostic {
  const problem = { code: 'not-an-object', message: 'this document is not a Kubernetes object: it has no kind' };
  if (!isObject(document) || String(document.apiVersion).startsWith(GROUP)) return { severity: 'error', ...problem };
  return { severity: 'warning', ...problem, hint: 'variant' in document ? 'run butane on it first' : undefined };
}

export function isBareIgnition(document: unknown): boolean {
  return isObject(document) && 'ignition' in document && !('kind' in document) && !('variant' in document);
}

/** An Ignition file is read as the `spec.config` of a MachineConfig with no name. */
function readBareIgnition(config: unknown, { file, lineOf }: Origin, reading: Reading): void {
  const object = {
    apiVersion: MachineConfigs.apiVersion,
    kind: MachineConfigs.kind,
    metadata: { name: '' },
    spec: { config },
  };
  reading.entries.push({ object, origin: { file, lineOf: (path) => lineOf(path.slice(2)) }, bare: true });
}

/** On OpenShift, other controllers turn these into MachineConfigs or OS images. */
const UNEVALUATED_KINDS =
  /^(?:(?:Cluster)?ImagePolicy|(?:ContainerRuntime|Kubelet|MachineOS)Config|ImageContentSourcePolicy|Image(?:Digest|Tag)MirrorSet|PerformanceProfile|PinnedImageSet)$/;

/** Whether the author clearly meant this kind, whatever the mistake in its spelling or apiVersion. */
function resembles(known: Kind, { apiVersion, kind }: JsonObject): boolean {
  if (!/^MachineConfig|.Config$/.test(known.kind) || String(kind).toLowerCase() !== known.kind.toLowerCase())
    return false;
  const version = typeof apiVersion === 'string' ? apiVersion.normalize('NFKC') : '';
  return !version.includes('.') || /openshift|machineconfig/i.test(version);
}

/** A misspelt kind or apiVersion would have the object passed over without a word. */
function checkOtherKind(object: JsonObject): Diagnostic[] {
  const kind = String(object.kind);
  const meant = Object.values<Kind>(KINDS).find((known) => resembles(known, object));
  if (meant) {
    const path = kind === meant.kind ? 'apiVersion' : 'kind';
    return [{ severity: 'error', code: 'unknown-kind', path, message: `must be ${meant[path]}` }];
  }
  if (UNEVALUATED_KINDS.test(kind)) {
    const message = `this ${kind} would change nodes, but is not evaluated`;
    return [{ severity: 'warning', code: 'not-evaluated', message }];
  }
  if (!String(object.apiVersion).startsWith(GROUP)) return [];
  const message = `mcfg does not read ${quote(kind)}`;
  return [{ severity: 'warning', code: 'unknown-kind', path: 'kind', message, hint: 'check its spelling' }];
}

function checkDocument(document: JsonObject, { isDump, anyName }: Reading): Diagnostic[] {
  const kind = kindOf(document);
  if (!kind) return isDump ? [] : checkOtherKind(document);
  // Generators written in Go give every object a status, though this kind has none.
  if (kind === KINDS.configs) delete document.status;
  return checkObject(kind, document, { stored: isDump }).filter(({ code }) => !(anyName && code === 'invalid-name'));
}

function readObject(document: JsonObject, origin: Origin, reading: Reading): void {
  const problems = checkDocument(document, reading);
  document.metadata ??= {};
  if (isObject(document.metadata)) document.metadata.name ??= '';
  const object = document as KubeObject & JsonObject;
  const config = typeof object.metadata.name === 'string' ? object.metadata.name : undefined;
  for (const problem of problems) reading.diagnostics.push(locateAt(origin, { ...problem, config }));
  // An object with only a bad name can still be read, so its other problems are reported in the same run.
  if (problems.some((problem) => isError(problem) && problem.code !== 'invalid-name') || config === undefined) return;
  reading.entries.push({ object, origin, redacted: isA(MachineConfigs, object) && fillRedactions(object, reading) });
}

function within({ file, lineOf }: Origin, ...steps: string[]): Origin {
  return { file, lineOf: (path) => lineOf([...steps, ...path]) };
}

function readList({ apiVersion, kind, items }: JsonObject, origin: Origin, reading: Reading): void {
  // The items of a typed list, as the API returns it, may leave out their own kind.
  const implied = kind === 'List' ? {} : { apiVersion, kind: String(kind).slice(0, -'List'.length) };
  const complete = (item: unknown): unknown => (isObject(item) ? { ...implied, ...item } : item);
  readDocument(Array.isArray(items) ? items.map(complete) : (items ?? null), within(origin, 'items'), reading);
}

export function readDocument(document: unknown, origin: Origin, reading: Reading): void {
  if (document === null || reading.diagnostics.length >= MAX_PROBLEMS) return;
  if (Array.isArray(document)) {
    for (const [index, item] of document.entries()) readDocument(item, within(origin, String(index)), reading);
  } else if (isBareIgnition(document)) {
    readBareIgnition(document, origin, reading);
  } else if (!isObject(document) || typeof document.kind !== 'string') {
    reading.diagnostics.push(locateAt(origin, withoutKind(document)));
  } else if (/list\W*$/i.test(document.kind) && 'items' in document) {
    readList(document, origin, reading);
  } else {
    readObject(document, origin, reading);
  }
}
