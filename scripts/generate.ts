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
  if (type === 'integer') return { type, minimum: Number.MIN_SAFE_INTEGER, maximum: Number.MAX_SAFE_INTEGER };
  return typeof type === 'string' ? { type } : shapeSchema(type);
}

function shapeSchema(shape: Shape): SchemaObject {
  const properties = Object.fromEntries([...shape].map(([name, field]) => [name, fieldSchema(field)]));
  return { type: 'object', properties };
}

/** Only an error's place is read, and the rest of each error literal is most of the generated text. */
function keepOnlyErrorPaths(code: string): string {
  return code.replace(/,schemaPath:"[^"]*",keyword:"\w+",params:\{[^{}]*\}/g, '');
}

const tables = { validateSpec2: SPEC2, validateSpec3: SPEC3, validateMachineConfigSpec: MACHINE_CONFIG_SPEC };
const ajv = new Ajv({ allErrors: true, messages: false, code: { source: true, esm: true } });
for (const [name, shape] of Object.entries(tables)) ajv.addSchema(shapeSchema(shape), name);
const exported = Object.fromEntries(Object.keys(tables).map((name) => [name, name]));

// Renamed into place, so that a build running beside this one never reads half a file.
const target = packagePath('shared/ignition/generated/validators.js');
const temporary = `${target}.${process.pid}.js`;
writeFileSync(temporary, keepOnlyErrorPaths(standalone.default(ajv, exported)));
renameSync(temporary, target);
