/** Does to an object from a file what the API server would: drops nulls, prunes, applies defaults and validates. */
import { Environment, type ParseResult } from '@marcbachmann/cel-js';
import type { ErrorObject } from 'ajv';
import type { Diagnostic } from '../diagnostic.js';
import { simplifyPath } from '../disk/paths.js';
import { attempt } from '../errors.js';
import { Findings, formatPath, type Place, quote, type Step } from '../ignition/findings.js';
import { isObject } from '../ignition/json.js';
import { describeMistype } from '../ignition/read-shape.js';
import type { JsonObject } from '../ignition/types.js';
import { reportUnknownKey } from '../ignition/unknown-keys.js';
import { canApplyWithin } from '../known-files/lookup.js';
import { checkMetadata, checkSelectors } from './check-metadata.js';
import { type CompiledSchema, METADATA, SCHEMAS, type Schema } from './generated/schemas.js';
import { KINDS, type Kind } from './kinds.js';
import type { ObjectMeta } from './kubernetes.js';
import type { MachineConfiguration } from './machine-configuration.js';

export interface CheckOptions {
  /**
   * A server has accepted the object, perhaps under another operator's CRD. Nothing is pruned, and only what would
   * make it unsafe to read is reported.
   */
  stored?: boolean;
}

/**
 * Checks an object against its kind's schema and Kubernetes' rules for metadata, and edits it into what a server would
 * store. It may be read as its type unless there is a `wrong-type` or `missing-field` error. A MachineConfig may lack
 * a name, as a fragment, and what is inside its spec is left to `checkMachineConfig`.
 */
export function checkObject(kind: Kind, object: JsonObject, { stored = false }: CheckOptions = {}): Diagnostic[] {
  const findings = new Findings();
  const { root } = findings;
  const compiled = SCHEMAS[`${kind.apiVersion} ${kind.kind}`];
  const isConfig = kind.kind === KINDS.configs.kind;

  object.metadata ??= {};
  tidy(METADATA.schema.properties?.metadata, object.metadata, stored ? undefined : root.at('metadata'));
  reportErrors(METADATA, object, root, () => true);
  const metadata = findings.failed ? undefined : (object.metadata as ObjectMeta);
  if (metadata) {
    metadata.name ??= '';
    // kustomize gives a namespace to every kind that it does not know, and the server ignores it.
    if (!kind.namespaced) delete metadata.namespace;
    if (!metadata.name && !isConfig) root.at('metadata').at('name').error('missing-field', 'is required');
    if (!stored) checkMetadata(metadata, root.at('metadata'));
  }

  if (compiled) {
    const judged = compiled.isCrd && !stored;
    const asWritten = (key: string): boolean => key === 'metadata' || key === 'status' || (isConfig && key === 'spec');
    tidy(compiled.schema, object, judged ? root : undefined, asWritten);
    const faulty = reportErrors(compiled, object, root, ({ keyword }, steps, value) => {
      if (steps[0] === 'metadata') return false;
      // The renderer reads a null item as Go does, but no server would store it.
      if (isConfig && steps[0] === 'spec') return judged && value === null;
      if (judged && steps[0] !== 'status') return true;
      return keyword === 'type' || (keyword === 'required' && steps.some((step) => typeof step === 'number'));
    });
    if (judged) checkRules(compiled.schema, { ...object, status: undefined }, [], root, faulty);
  }
  object.spec ??= {};
  if (!stored && !findings.failed) checkSelectors(kind.kind, object.spec as JsonObject, root.at('spec'));
  if (kind.kind === KINDS.configurations.kind && !stored && !findings.failed)
    checkApply(object as unknown as MachineConfiguration, root);
  return findings.diagnostics(metadata?.name);
}

/** A copy of some fields of a MachineConfig's spec, as a server would store them. Undefined, and reported, if it would not. */
export function readByCrd(fields: JsonObject, root: Place): JsonObject | undefined {
  const compiled = SCHEMAS[`${KINDS.configs.apiVersion} ${KINDS.configs.kind}`] as CompiledSchema;
  const object = { spec: structuredClone(fields) };
  tidy(compiled.schema, object, root);
  return reportErrors(compiled, object, root, () => true).size > 0 ? undefined : object.spec;
}

/** The CRD cannot know which paths the table of known files has. */
function checkApply({ spec }: MachineConfiguration, root: Place): void {
  const { files = [], units = [], sshkey } = spec?.nodeDisruptionPolicy ?? {};
  const policy = root.at('spec').at('nodeDisruptionPolicy');
  const message = 'Apply is only for the known kinds of file that can take effect with no reboot';
  const refuse = (place: Place, actions: { type: string }[] = []): void => {
    if (actions.some(({ type }) => type === 'Apply')) place.at('actions').error('invalid-policy', message);
  };
  for (const [index, { path, actions }] of files.entries())
    if (!canApplyWithin(simplifyPath(path))) refuse(policy.at('files').at(index), actions);
  for (const [index, { actions }] of units.entries()) refuse(policy.at('units').at(index), actions);
  refuse(policy.at('sshkey'), sshkey?.actions);
}

function fieldOf({ properties = {}, additionalProperties }: Schema, key: string): Schema | undefined {
  if (Object.hasOwn(properties, key)) return properties[key];
  return typeof additionalProperties === 'object' ? additionalProperties : undefined;
}

/** With a place to report them at, unknown keys are pruned. It follows the schema, so input cannot make it recurse. */
function tidy(schema: Schema | undefined, value: unknown, place?: Place, asWritten?: (key: string) => boolean): void {
  if (Array.isArray(value) && schema?.items) {
    for (const [index, item] of value.entries()) tidy(schema.items, item, place?.at(index));
  }
  if (!schema || !isObject(value) || (schema.type ?? 'object') !== 'object') return;
  const keepsUnknown = schema['x-kubernetes-preserve-unknown-fields'] || schema.additionalProperties === true;
  if (keepsUnknown && !schema.properties) return;
  const names = Object.keys(schema.properties ?? {});
  for (const key of Object.keys(value)) {
    const field = fieldOf(schema, key);
    if (field && value[key] === null && !(field.nullable && schema.required?.includes(key))) delete value[key];
    else if (field) tidy(field, value[key], asWritten?.(key) ? undefined : place?.at(key));
    else if (place && !keepsUnknown) {
      reportUnknownKey(place.at(key), key, names);
      delete value[key];
    }
  }
  for (const [key, field] of Object.entries(schema.properties ?? {})) {
    if (value[key] !== undefined || field.default === undefined) continue;
    value[key] = structuredClone(field.default);
    tidy(field, value[key]);
  }
}

const placeAt = (root: Place, steps: Step[]): Place => steps.reduce((place, step) => place.at(step), root);

/** Reports those of ajv's errors that `counts`. Returns the paths that hold any error, at any depth. */
function reportErrors(
  { validate }: CompiledSchema,
  object: JsonObject,
  root: Place,
  counts: (error: ErrorObject, steps: Step[], value: unknown) => boolean,
): Set<string> {
  const faulty = new Set<string>();
  let mistyped: string | undefined;
  for (const error of validate(object) ? [] : (validate.errors ?? [])) {
    const steps: Step[] = [];
    let value: unknown = object;
    for (const segment of error.instancePath.split('/').slice(1)) {
      const key = segment.replaceAll('~1', '/').replaceAll('~0', '~');
      steps.push(Array.isArray(value) ? Number(key) : key);
      value = (value as JsonObject)[key];
    }
    if (error.instancePath === mistyped || !counts(error, steps, value)) continue;
    if (error.keyword === 'type') mistyped = error.instancePath;
    for (let depth = 0; depth <= steps.length; depth++) faulty.add(formatPath(steps.slice(0, depth)));
    reportError(error, value, placeAt(root, steps));
  }
  return faulty;
}

function reportError({ keyword, params }: ErrorObject, value: unknown, place: Place): void {
  const { type, missingProperty, allowedValues, comparison, limit, pattern } = params;
  if (keyword === 'type') {
    const { message, hint } = describeMistype(Array.isArray(type) ? 'int-or-string' : type, value);
    place.error('wrong-type', message, hint);
  } else if (keyword === 'required') place.at(missingProperty).error('missing-field', 'is required');
  else {
    const bound = `${keyword.startsWith('max') ? 'at most' : 'at least'} ${limit}`;
    const demands: Record<string, string> = {
      enum: `be one of ${allowedValues?.join(', ')}`,
      pattern: `match ${pattern}`,
      minimum: comparison === '>=' ? `be ${bound}` : `be more than ${limit}`,
      maximum: comparison === '<=' ? `be ${bound}` : `be less than ${limit}`,
      minLength: `have ${bound} characters`,
      maxLength: `have ${bound} characters`,
      minItems: `have ${bound} items`,
      maxItems: `have ${bound} items`,
    };
    place.error('invalid-value', `must ${demands[keyword] ?? `meet the ${keyword} of its CRD`}`);
  }
}

/** What a CRD asks for beyond JSON Schema: unique list keys, and CEL rules on values that are otherwise sound. */
function checkRules(schema: Schema | undefined, value: unknown, steps: Step[], root: Place, faulty: Set<string>): void {
  if (!schema || value === undefined || value === null) return;
  if (Array.isArray(value) && schema.items) {
    checkListKeys(schema, value, placeAt(root, steps));
    for (const [index, item] of value.entries()) checkRules(schema.items, item, [...steps, index], root, faulty);
  } else if (isObject(value) && (schema.properties || schema.additionalProperties)) {
    for (const key of Object.keys(value)) checkRules(fieldOf(schema, key), value[key], [...steps, key], root, faulty);
  }
  for (const { rule, message = `must satisfy ${rule}` } of schema['x-kubernetes-validations'] ?? []) {
    if (!faulty.has(formatPath(steps)) && !holds(rule, value)) placeAt(root, steps).error('invalid-value', message);
  }
}

function checkListKeys(schema: Schema, items: unknown[], list: Place): void {
  const keys = schema['x-kubernetes-list-map-keys'];
  if (!keys && schema['x-kubernetes-list-type'] !== 'set') return;
  const seen = new Set<string>();
  for (const [index, item] of items.entries()) {
    const parts = keys && isObject(item) ? keys.map((key) => item[key]) : [item];
    const identity = parts.map((part) => (typeof part === 'string' ? part : JSON.stringify(part))).join(' ');
    if (seen.has(identity)) list.at(index).error('duplicate-entry', `${quote(identity)} is listed twice`);
    seen.add(identity);
  }
}

/** CEL tells integers from other numbers by their type. */
function toCel(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(toCel);
  if (isObject(value)) return new Map(Object.entries(value).map(([key, field]) => [key, toCel(field)]));
  return Number.isInteger(value) ? BigInt(value as number) : value;
}

// Made on first use: a MachineConfig has no rule.
let cel: Environment | undefined;
const programs = new Map<string, ParseResult>();

/** The tz database's names without a slash, and the spelling of its older names with one, such as US/Eastern. */
const SHORT_ZONE =
  /^(?:[CEMW]ET|[EHM]ST|CST6CDT|EST5EDT|MST7MDT|PST8PDT|GB(?:-Eire)?|GMT(?:[+-]?0)?|NZ(?:-CHAT)?|PRC|RO[CK]|UCT|UTC|W-SU|[A-Z][a-z]{3,})$/;
const OLDER_ZONE =
  /^(?:US|Etc|[A-Z][a-z]{3,})(?:\/(?:[A-Z][a-z]+(?:[_-]?[A-Z][a-z]+|_IN)*|ACT|LHI|NSW|GMT(?:[+-]?0)?|UCT|UTC))+$/;

/** Intl also takes any letter case, and abbreviations of its own: BST is Dhaka to it. The server takes neither. */
function isZoneOnServer(timeZone: string): boolean {
  if (!timeZone.includes('/')) return SHORT_ZONE.test(timeZone);
  if (/^(?:SystemV\/|US\/Pacific-New|Canada\/East-)/.test(timeZone)) return false;
  const known = new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
  return known.toLowerCase() === timeZone.toLowerCase() ? known === timeZone : OLDER_ZONE.test(timeZone);
}

/** As on the server, a rule that fails to evaluate does not hold. */
function holds(rule: string, self: unknown): boolean {
  cel ??= new Environment({ enableOptionalTypes: true }).registerVariable('self', 'dyn');
  const program = programs.get(rule) ?? cel.parse(rule);
  programs.set(rule, program);
  if (attempt(() => program({ self: toCel(self) })) !== true) return false;
  return !rule.includes('.getHours(self)') || attempt(() => isZoneOnServer(String(self))) === true;
}
