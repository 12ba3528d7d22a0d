/** One JSON Schema for editors. It is made from the CRDs and the field tables that `validate` reads. */
import { readFileSync } from 'node:fs';
import { KINDS } from '../../shared/api/kinds.js';
import type { Field as GeneratorField } from '../../shared/generators/fields.js';
import { KUBELET_FIELDS } from '../../shared/generators/kubelet/fields.js';
import { KUBELET_SPEC } from '../../shared/generators/kubelet/spec.js';
import { RUNTIME_SPEC } from '../../shared/generators/runtime.js';
import type { Field } from '../../shared/ignition/fields.js';
import { SPEC2 } from '../../shared/ignition/fields-spec2.js';
import { SPEC3 } from '../../shared/ignition/fields-spec3.js';
import { dig } from '../../shared/ignition/json.js';
import type { JsonObject } from '../../shared/ignition/types.js';
import { READABLE } from '../../shared/ignition/versions.js';
import { packagePath } from '../../shared/runtime/package.js';
import { parseYaml } from '../../shared/yaml/parse.js';
import { printJson } from '../output/print.js';

/** An editor should mark a misspelt key. A null means unset, as it does to the API server. */
function closed<T>(fields: Iterable<[string, T]>, convert: (field: T, name: string) => object): JsonObject {
  const properties = Object.fromEntries([...fields].map(([name, field]) => [name, convert(field, name)]));
  return { type: ['object', 'null'], properties, additionalProperties: false };
}

function ofIgnition({ type, list }: Field, name?: string): object {
  if (list) return { type: ['array', 'null'], items: ofIgnition({ type }) };
  if (name === 'version') return { enum: READABLE.map((version) => version.name) };
  if (typeof type !== 'string') return closed(type, ofIgnition);
  return type === 'any' ? {} : { type: [type, 'null'] };
}

function ofGenerator(field: GeneratorField, name?: string): object {
  if (name === 'kubeletConfig') return ofGenerator(KUBELET_FIELDS);
  if (field.type === 'object') return closed(field.fields, ofGenerator);
  if (field.type === 'scalar') return { description: field.expected, ...(field.zero === false && { type: 'boolean' }) };
  const inner = ofGenerator(field.of);
  return field.type === 'list' ? { type: 'array', items: inner } : { type: 'object', additionalProperties: inner };
}

const IGNITION = {
  if: { properties: { ignition: { properties: { version: { pattern: '^2\\.' } } } } },
  // biome-ignore lint/suspicious/noThenProperty: JSON Schema's keyword
  then: ofIgnition({ type: SPEC2 }),
  else: ofIgnition({ type: SPEC3 }),
};

function ofCrd(schema: JsonObject, name?: string): object {
  const { type, properties, items, ...rest } = schema;
  const own = Object.fromEntries(Object.entries(rest).filter(([key]) => !/^(?:x-|nullable|format)/.test(key)));
  if (name === 'config') return { ...own, ...IGNITION };
  if (schema['x-kubernetes-int-or-string']) return { ...own, type: ['integer', 'string'] };
  if (!properties) return { ...own, type: [type, 'null'], items: items ? ofCrd(items as JsonObject) : undefined };
  const inner = closed(Object.entries(properties as Record<string, JsonObject>), ofCrd);
  return { ...own, ...inner, additionalProperties: Boolean(schema['x-kubernetes-preserve-unknown-fields']) };
}

const SPEC_TABLES: Record<string, GeneratorField> = {
  KubeletConfig: KUBELET_SPEC,
  ContainerRuntimeConfig: RUNTIME_SPEC,
};

export function printSchema(): void {
  const kinds = Object.values(KINDS).filter(
    ({ apiVersion, role }) =>
      role === 'declared' && /^(?:machineconfiguration|operator)\.openshift\.io\/v1$/.test(apiVersion),
  );
  const allOf = kinds.map(({ apiVersion, kind, plural }) => {
    const [crd] = parseYaml(readFileSync(packagePath('manifests/crds', `${plural}.yaml`), 'utf8'));
    const [version] = dig(crd, 'spec', 'versions') as JsonObject[];
    const table = SPEC_TABLES[kind];
    const spec = table
      ? ofGenerator(table)
      : ofCrd(dig(version, 'schema', 'openAPIV3Schema', 'properties', 'spec') as JsonObject);
    const isKind = { required: ['kind'], properties: { kind: { const: kind } } };
    // biome-ignore lint/suspicious/noThenProperty: JSON Schema's keyword
    return { if: isKind, then: { properties: { apiVersion: { const: apiVersion }, spec } } };
  });
  printJson({ $schema: 'http://json-schema.org/draft-07/schema#', title: 'The objects that mcfg reads', allOf });
}
