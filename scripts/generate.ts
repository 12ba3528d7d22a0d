// Compiles the field tables into ajv validators, so that no process pays for ajv when it starts.
import { renameSync, writeFileSync } from 'node:fs';
import { Ajv, type SchemaObject } from 'ajv';
import standalone from 'ajv/dist/standalone/index.js';
import type { Field, Shape } from '../shared/ignition/fields.js';
import { MACHINE_CONFIG_SPEC } from '../shared/ignition/fields-machine-config.js';
import { SPEC2 } from '../shared/ignition/fields-spec2.js';
import { SPEC3 } from '../shared/ignition/fields-spec3.js';
import { packagePath } from '../shared/runtime/package.js';

function fieldSchema({ type, list }: Field): SchemaObject {
  if (list) return { type: 'array', items: fieldSchema({ type }) };
  if (type === 'any') return {};
  // ajv's integers go beyond those that a JavaScript number holds exactly.
  if (type === 'integer') return { type, minimum: Number.MIN_SAFE_INTEGER, maximum: Number.MAX_SAFE_INTEGER };
  return typeof type === 'string' ? { type } : shapeSchema(type, fieldSchema);
}

function shapeSchema(shape: Shape, schemaOf: (field: Field) => SchemaObject): SchemaObject {
  const properties = Object.fromEntries([...shape].map(([name, field]) => [name, schemaOf(field)]));
  return { type: 'object', properties };
}

/** Each part of a section, such as `storage.luks`, is a function of its own, which V8 compiles only if it is used. */
function tableSchema(table: Shape): SchemaObject {
  const $defs: Record<string, SchemaObject> = {};
  const partSchema = (field: Field): SchemaObject => {
    if (typeof field.type === 'string') return fieldSchema(field);
    const name = `part${Object.keys($defs).length}`;
    $defs[name] = fieldSchema(field);
    return { $ref: `#/$defs/${name}` };
  };
  const sectionSchema = (field: Field): SchemaObject =>
    typeof field.type === 'string' ? fieldSchema(field) : shapeSchema(field.type, partSchema);
  return { ...shapeSchema(table, sectionSchema), $defs };
}

/** Only the place of an error is read, and recording the rest is most of the generated text. */
function keepOnlyErrorPaths(code: string): string {
  const recording =
    /const (err\d+) = \{(instancePath[^;]*?),schemaPath[^;]*;if\(vErrors === null\)[^}]*\}else \{[^}]*\}/g;
  return code.replace(recording, '(vErrors ??= []).push({$2});');
}

const tables = { validateSpec2: SPEC2, validateSpec3: SPEC3, validateMachineConfigSpec: MACHINE_CONFIG_SPEC };
const ajv = new Ajv({ allErrors: true, messages: false, inlineRefs: false, code: { source: true, esm: true } });
for (const [name, table] of Object.entries(tables)) ajv.addSchema(tableSchema(table), name);
const exported = Object.fromEntries(Object.keys(tables).map((name) => [name, name]));

// Renamed into place, so that a build running beside this one never reads half a file.
const target = packagePath('shared/ignition/generated/validators.js');
const temporary = `${target}.${process.pid}.js`;
writeFileSync(temporary, keepOnlyErrorPaths(standalone.default(ajv, exported)));
renameSync(temporary, target);
