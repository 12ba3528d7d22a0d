/** Documents to objects: Lists are opened, and each object of a kind that mcfg reads is tidied and checked. */
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { MachineConfiguration } from '../../shared/api/machine-configuration.js';
import { GROUP } from '../../shared/api/names.js';
import { MachineConfigs, MachineConfigurations } from '../../shared/api/resources.js';
import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { checkPolicy } from '../../shared/update/check-policy.js';
import { type Entry, isA, locateAt, type Origin } from './input.js';
import { KNOWN_KINDS, type KnownKind, METADATA, UNEVALUATED_KINDS } from './kinds.js';
import { fillRedactions } from './redaction.js';
import { checkShape, dropNulls, isMapping, type Mapping } from './shape.js';

export interface Reading {
  entries: Entry[];
  diagnostics: Diagnostic[];
  /** A saved cluster, as opposed to files that someone means to apply. */
  isDump: boolean;
}

function withoutKind(document: unknown): Diagnostic {
  const problem = { code: 'not-an-object', message: 'this document is not a Kubernetes object: it has no kind' };
  if (!isMapping(document) || String(document.apiVersion).startsWith(GROUP)) return { severity: 'error', ...problem };
  if ('variant' in document) return { severity: 'warning', ...problem, hint: 'run butane on it first' };
  const hint = 'ignition' in document ? 'put an Ignition config under spec.config of a MachineConfig' : undefined;
  return { severity: 'warning', ...problem, hint };
}

/** Whether the author clearly meant this kind, whatever the slip in its spelling or apiVersion. */
function resembles({ resource }: KnownKind, { apiVersion, kind }: Mapping): boolean {
  if (!resource.kind.startsWith('MachineConfig') || String(kind).toLowerCase() !== resource.kind.toLowerCase())
    return false;
  return typeof apiVersion !== 'string' || !apiVersion.includes('.') || /openshift|machineconfig/i.test(apiVersion);
}

function checkOther(document: Mapping, isDump: boolean): Diagnostic[] {
  const meant = KNOWN_KINDS.find((known) => resembles(known, document))?.resource;
  if (meant && !isDump) {
    const path = document.kind === meant.kind ? 'apiVersion' : 'kind';
    return [{ severity: 'error', code: 'unknown-kind', path, message: `must be ${meant[path]}` }];
  }
  // What a dump holds is already in force, through the MachineConfigs generated from it.
  if (isDump || !UNEVALUATED_KINDS.has(String(document.kind))) return [];
  const message = `this ${document.kind} would change nodes, but is not evaluated`;
  return [
    { severity: 'warning', code: 'not-evaluated', message, hint: 'give the MachineConfig that is generated from it' },
  ];
}

function checkKnown(object: KubeObject & Mapping, { spec, status = {} }: KnownKind): Diagnostic[] {
  dropNulls(object);
  object.spec ??= {};
  const problems = checkShape(object, { metadata: METADATA, spec, status });
  if (problems.length > 0) return problems;
  if (!object.metadata.name && !isA(MachineConfigs, object)) {
    return [{ severity: 'error', code: 'missing-field', path: 'metadata.name', message: 'is required' }];
  }
  return isA(MachineConfigurations, object)
    ? checkPolicy((object as MachineConfiguration).spec?.nodeDisruptionPolicy)
    : [];
}

function readObject(document: Mapping, origin: Origin, reading: Reading): void {
  document.metadata ??= {};
  if (isMapping(document.metadata)) document.metadata.name ??= '';
  const object = document as KubeObject & Mapping;
  const known = KNOWN_KINDS.find(
    ({ resource }) => resource.kind === object.kind && resource.apiVersion === object.apiVersion,
  );
  const problems = known ? checkKnown(object, known) : checkOther(document, reading.isDump);
  const config = typeof object.metadata.name === 'string' ? object.metadata.name : undefined;
  for (const problem of problems) reading.diagnostics.push(locateAt(origin, { ...problem, config }));
  if (problems.some(isError) || config === undefined) return;
  reading.entries.push({ object, origin, redacted: isA(MachineConfigs, object) && fillRedactions(object, reading) });
}

function within({ file, lineOf }: Origin, ...steps: string[]): Origin {
  return { file, lineOf: (path) => lineOf([...steps, ...path]) };
}

function readList({ apiVersion, kind, items }: Mapping, origin: Origin, reading: Reading): void {
  // The items of a typed list, as the API returns it, may leave out their own kind.
  const implied = kind === 'List' ? {} : { apiVersion, kind: String(kind).slice(0, -'List'.length) };
  const complete = (item: unknown): unknown => (isMapping(item) ? { ...implied, ...item } : item);
  readDocument(Array.isArray(items) ? items.map(complete) : (items ?? null), within(origin, 'items'), reading);
}

export function readDocument(document: unknown, origin: Origin, reading: Reading): void {
  if (document === null) return;
  if (Array.isArray(document)) {
    for (const [index, item] of document.entries()) readDocument(item, within(origin, String(index)), reading);
  } else if (!isMapping(document) || typeof document.kind !== 'string') {
    reading.diagnostics.push(locateAt(origin, withoutKind(document)));
  } else if (document.kind.endsWith('List') && 'items' in document) {
    readList(document, origin, reading);
  } else {
    readObject(document, origin, reading);
  }
}
