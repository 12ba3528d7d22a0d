/** Documents to objects: Lists are opened, and each object of a kind that mcfg reads is tidied and checked. */

import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { MachineConfiguration } from '../../shared/api/machine-configuration.js';
import { GROUP } from '../../shared/api/names.js';
import { MachineConfigs, MachineConfigurations, Pools } from '../../shared/api/resources.js';
import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { isObject } from '../../shared/ignition/json.js';
import type { JsonObject } from '../../shared/ignition/types.js';
import { checkPolicy } from '../../shared/update/check-policy.js';
import { type Entry, isA, locateAt, type Origin } from './input.js';
import { KNOWN_KINDS, type KnownKind, METADATA } from './kinds.js';
import { fillRedactions } from './redaction.js';
import { checkShape, dropNulls } from './shape.js';
import { checkKeys, checkOtherKind, checkPoolValues } from './slips.js';

/** Reading stops here, so that a huge file of nonsense takes little time. */
export const MAX_PROBLEMS = 10_000;

export interface Reading {
  entries: Entry[];
  diagnostics: Diagnostic[];
  /** A saved cluster, as opposed to files that someone means to apply. */
  isDump: boolean;
  /** Whether a word such as REDACTED stands for something left out, rather than for itself. */
  mayBeRedacted: boolean;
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

function checkKnown(object: KubeObject & JsonObject, { spec, status = {} }: KnownKind): Diagnostic[] {
  dropNulls(object);
  object.spec ??= {};
  const problems = checkShape(object, { metadata: METADATA, spec, status });
  if (problems.length > 0) return problems;
  if (!object.metadata.name && !isA(MachineConfigs, object)) {
    return [{ severity: 'error', code: 'missing-field', path: 'metadata.name', message: 'is required' }];
  }
  if (isA(Pools, object)) return checkPoolValues(object);
  return isA(MachineConfigurations, object)
    ? checkPolicy((object as MachineConfiguration).spec?.nodeDisruptionPolicy)
    : [];
}

function readObject(document: JsonObject, origin: Origin, reading: Reading): void {
  document.metadata ??= {};
  if (isObject(document.metadata)) document.metadata.name ??= '';
  const object = document as KubeObject & JsonObject;
  const known = KNOWN_KINDS.find(
    ({ resource }) => resource.kind === object.kind && resource.apiVersion === object.apiVersion,
  );
  const problems = known ? checkKnown(object, known) : checkOtherKind(document, reading.isDump);
  if (known && !reading.isDump && isObject(object.metadata)) problems.push(...checkKeys(object, known));
  const config = typeof object.metadata.name === 'string' ? object.metadata.name : undefined;
  for (const problem of problems) reading.diagnostics.push(locateAt(origin, { ...problem, config }));
  if (problems.some(isError) || config === undefined) return;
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
