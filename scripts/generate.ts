// Compiles Ignition's field tables and the CRDs into ajv validators, so that no process pays for ajv when it starts.
import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { Environment } from '@marcbachmann/cel-js';
import { Ajv, type SchemaObject } from 'ajv';
import standalone from 'ajv/dist/standalone/index.js';
import { load } from 'js-yaml';
import { type Field, MACHINE_CONFIG_SPEC, type Shape } from '../shared/ignition/fields.js';
import { SPEC2 } from '../shared/ignition/fields-spec2.js';
import { SPEC3 } from '../shared/ignition/fields-spec3.js';
import { packagePath } from '../shared/runtime/package.js';

interface Crd {
  spec: {
    group: string;
    names: { kind: string };
    versions: { name: string; schema: { openAPIV3Schema: SchemaObject } }[];
  };
}

/** A module that exports a validator under each name. */
function compile(schemas: Record<string, SchemaObject>): string {
  const ajv = new Ajv({
    allErrors: true,
    messages: false,
    strict: false,
    validateFormats: false,
    // Counting code points would make the output call require(), which a module does not have.
    unicode: false,
    logger: false,
    code: { source: true, esm: true },
  });
  for (const [name, schema] of Object.entries(schemas)) ajv.addSchema(schema, name);
  return standalone.default(ajv, Object.fromEntries(Object.keys(schemas).map((name) => [name, name])));
}

/** Renamed into place, so that a build running beside this one never reads half a file. */
function write(path: string, code: string): void {
  const temporary = `${packagePath(path)}.${process.pid}.js`;
  writeFileSync(temporary, code);
  renameSync(temporary, packagePath(path));
}

function fieldSchema({ type, list }: Field): SchemaObject {
  if (list) return { type: 'array', items: fieldSchema({ type }) };
  if (type === 'any') return {};
  // ajv's integers go beyond those that a JavaScript number holds exactly.
  if (type === 'integer') return { type, minimum: Number.MIN_SAFE_INTEGER, maximum: Number.MAX_SAFE_INTEGER };
  return typeof type === 'string' ? { type } : shapeSchema(type);
}

function shapeSchema(shape: Shape): SchemaObject {
  return {
    type: 'object',
    properties: Object.fromEntries([...shape].map(([key, field]) => [key, fieldSchema(field)])),
  };
}

const cel = new Environment({ enableOptionalTypes: true }).registerVariable('self', 'dyn');

/** A CRD's schema as JSON Schema. It fails on a CEL rule that needs a function which only the API server has. */
function fromOpenApi({ description: _, ...schema }: SchemaObject): SchemaObject {
  const { properties, items, additionalProperties, 'x-kubernetes-validations': rules } = schema;
  if (schema['x-kubernetes-int-or-string']) Object.assign(schema, { type: ['integer', 'string'], anyOf: undefined });
  if (items) schema.items = fromOpenApi(items);
  if (typeof additionalProperties === 'object') schema.additionalProperties = fromOpenApi(additionalProperties);
  if (properties) {
    const fields = Object.entries<SchemaObject>(properties);
    schema.properties = Object.fromEntries(fields.map(([key, field]) => [key, fromOpenApi(field)]));
  }
  // A rule about oldSelf judges an edit, and a file is judged alone.
  schema['x-kubernetes-validations'] = rules?.filter(({ rule }: { rule: string }) => !rule.includes('oldSelf'));
  for (const { rule } of schema['x-kubernetes-validations'] ?? []) {
    const { error } = cel.check(rule);
    if (error) throw new Error(`a rule of a CRD cannot be evaluated offline: ${error.message}`);
  }
  return JSON.parse(JSON.stringify(schema));
}

function objectSchemas(): string {
  const read = <T>(...path: string[]): T => load(readFileSync(packagePath(...path), 'utf8')) as T;
  const builtIn = read<{ metadata: SchemaObject; kinds: Record<string, SchemaObject> }>('shared/api/schemas.yaml');
  const rows = [
    ...Object.entries(builtIn.kinds).map(([key, properties]) => ({
      key,
      schema: { properties },
      isCrd: 'kind' in properties,
    })),
    ...readdirSync(packagePath('manifests/crds')).flatMap((file) => {
      const { group, names, versions } = read<Crd>('manifests/crds', file).spec;
      const keyOf = (version: string): string => `${group}/${version} ${names.kind}`;
      return versions.map(({ name, schema }) => ({ key: keyOf(name), schema: schema.openAPIV3Schema, isCrd: true }));
    }),
  ].map((row, index) => ({ ...row, schema: fromOpenApi(row.schema), name: `validateKind${index}` }));
  const metadata = { name: 'validateMetadata', schema: { properties: { metadata: builtIn.metadata } }, isCrd: false };
  const entry = ({ name, schema, isCrd }: { name: string; schema: SchemaObject; isCrd: boolean }): string =>
    `{ validate: ${name}, isCrd: ${isCrd}, schema: ${JSON.stringify(schema)} }`;
  return [
    compile(Object.fromEntries([metadata, ...rows].map(({ name, schema }) => [name, schema]))),
    `export const METADATA = ${entry(metadata)};`,
    `export const SCHEMAS = { ${rows.map((row) => `${JSON.stringify(row.key)}: ${entry(row)}`).join(',\n')} };`,
  ].join('\n');
}

write('shared/api/generated/schemas.js', objectSchemas());
write(
  'shared/ignition/generated/validators.js',
  compile({
    validateSpec2: shapeSchema(SPEC2),
    validateSpec3: shapeSchema(SPEC3),
    validateMachineConfigSpec: shapeSchema(MACHINE_CONFIG_SPEC),
  }),
);
const style = readFileSync(packagePath('e2e/simulator/report/style.css'), 'utf8');
write('e2e/simulator/report/generated/style.js', `export const STYLE = ${JSON.stringify(style)};`);
