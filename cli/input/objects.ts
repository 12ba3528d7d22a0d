/** Documents to objects: Lists are opened, and each object of a kind that mcfg reads is tidied and checked. */

import { checkObject } from '../../shared/api/check-object.js';
import { isA, KINDS, type Kind, kindOf } from '../../shared/api/kinds.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import { API_VERSION, GROUP } from '../../shared/api/names.js';
import { MachineConfigs } from '../../shared/api/resources.js';
import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { quote } from '../../shared/ignition/findings.js';
import { dig, isObject } from '../../shared/ignition/json.js';
import type { JsonObject } from '../../shared/ignition/types.js';
import { completeObjectsIn } from './embedded.js';
import type { Entry } from './input.js';
import { isNodeObject } from './node-objects.js';
import { locateAt, type Origin, within } from './origin.js';
import { fillRedactions } from './redaction.js';
import { hasPlaceholders } from './templates.js';

/** Reading stops here, so that a huge file of nonsense takes little time. */
export const MAX_PROBLEMS = 10_000;

export interface ObjectRules {
  /** A saved cluster, as opposed to files that someone means to apply. */
  isDump: boolean;
  /** Whether a word such as REDACTED stands for something left out, rather than for itself. */
  mayBeRedacted: boolean;
  /** The objects go to no API server, so its rules for names and labels do not apply. */
  anyName: boolean;
}

/** What one file holds. */
export interface Reading extends ObjectRules {
  /** It was found in a directory, among files of every sort. A file that was named is meant to be a manifest. */
  wasFound: boolean;
  entries: Entry[];
  diagnostics: Diagnostic[];
  /** Of a file that was found: the documents that are no Kubernetes objects. */
  fragments: unknown[];
  /** Of a file that was found: whether it has node configuration with placeholders. */
  isTemplate: boolean;
}

function readFragment(document: unknown, origin: Origin, reading: Reading): void {
  const hasOurApi = isObject(document) && String(document.apiVersion).startsWith(GROUP);
  if (reading.wasFound && !hasOurApi) {
    reading.fragments.push(document);
    return;
  }
  const severity = hasOurApi || !isObject(document) ? 'error' : 'warning';
  const message = 'this document is not a Kubernetes object: it has no kind';
  reading.diagnostics.push(locateAt(origin, { severity, code: 'not-an-object', message }));
}

export function isBareIgnition(document: unknown): boolean {
  return isObject(document) && isObject(document.ignition) && !('kind' in document) && !('variant' in document);
}

/** An Ignition file is read as the `spec.config` of a MachineConfig with no name. */
function readBareIgnition(config: unknown, { file, lineOf }: Origin, reading: Reading): void {
  const object = { apiVersion: API_VERSION, kind: MachineConfigs.kind, metadata: { name: '' }, spec: { config } };
  reading.entries.push({ object, origin: { file, lineOf: (path) => lineOf(path.slice(2)) }, bare: true });
}

/** Whether the author clearly meant this kind, whatever the mistake in its spelling or apiVersion. */
function resembles(known: Kind, { apiVersion, kind }: JsonObject): boolean {
  const letters = String(kind).normalize('NFKC').replace(/\W/g, '').toLowerCase();
  // Other operators have a Node, an Image and an ImagePolicy of their own.
  if (letters !== known.kind.toLowerCase() || !/Config|Mirror|Source/.test(known.kind)) return false;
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
  if (!String(object.apiVersion).startsWith(GROUP) || isNodeObject(object)) return [];
  const message = `mcfg does not read ${quote(kind)}`;
  return [{ severity: 'warning', code: 'unknown-kind', path: 'kind', message, hint: 'check its spelling' }];
}

function checkDocument(document: JsonObject, { isDump, anyName }: Reading): Diagnostic[] {
  const kind = kindOf(document);
  if (!kind) return isDump ? [] : checkOtherKind(document);
  // Generators written in Go give every object a status, though this kind has none.
  if (kind === KINDS.configs) delete document.status;
  return checkObject(kind, document, { stored: isDump }).filter(
    ({ code, path }) => !(anyName && code.startsWith('invalid-') && path?.startsWith('metadata')),
  );
}

function readObject(document: JsonObject, origin: Origin, reading: Reading, embeddedIn?: KubeObject): void {
  // Other tools keep files that name an object, or give the status that they wait for it to reach.
  const onlyRefers = !document.spec && ('status' in document || !document.metadata);
  const problems = checkDocument(document, reading);
  const errors = problems.filter(isError);
  // Redactions are filled first, since `<redacted>` looks like a template's placeholder.
  const object = document as KubeObject & JsonObject;
  const redacted = isA(MachineConfigs, object) && fillRedactions(object, reading);
  if (reading.wasFound && isNodeObject(document) && hasPlaceholders(document, errors)) {
    reading.isTemplate = true;
    return;
  }
  if (reading.wasFound && errors.length > 0 && (onlyRefers || kindOf(document)?.role === 'workload')) {
    reading.fragments.push(document);
    return;
  }
  if (!isObject(document.metadata)) document.metadata = {};
  if (typeof object.metadata.name !== 'string') object.metadata.name = '';
  const config = object.metadata.name;
  for (const problem of problems) reading.diagnostics.push(locateAt(origin, { ...problem, config }));
  // An object with only a bad name can still be read, so its other problems are reported in the same run.
  if (errors.some(({ code }) => code !== 'invalid-name')) return;
  reading.entries.push({ object, origin, redacted, embeddedIn });
  // What a cluster has applied from a policy is in its dump as objects of their own.
  for (const inner of reading.isDump ? [] : completeObjectsIn(object)) {
    readObject(inner.object, within(origin, ...inner.steps), reading, embeddedIn ?? object);
  }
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
  } else if (isBareIgnition(document) && (!reading.wasFound || dig(document, 'ignition', 'version'))) {
    readBareIgnition(document, origin, reading);
  } else if (!isObject(document) || typeof document.kind !== 'string') {
    readFragment(document, origin, reading);
  } else if (/list\W*$/i.test(document.kind) && 'items' in document) {
    readList(document, origin, reading);
  } else {
    readObject(document, origin, reading);
  }
}
