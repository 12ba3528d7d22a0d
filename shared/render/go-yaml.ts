import { isEmpty } from '../ignition/json.js';
import type { JsonObject } from '../ignition/types.js';
import { writeText } from './go-yaml-text.js';

type Write = (text: string) => void;

/** Writes a rendered spec byte for byte as go-yaml 2 does. Its keys are all plain words, and no list holds a list. */
export function writeGoYaml(spec: object, write: Write): void {
  writeMapping(spec as JsonObject, '', '', write);
}

/** `lead` starts the first line, which in a list holds the dash. */
function writeMapping(mapping: JsonObject, lead: string, indent: string, write: Write): void {
  const deeper = `${indent}  `;
  let start = lead;
  for (const key of Object.keys(mapping).sort()) {
    const value = mapping[key];
    const label = `${start}${key}:`;
    start = indent;
    if (isLeaf(value)) write(`${label} ${writeLeaf(value, label.length + 1, deeper)}`);
    else if (Array.isArray(value)) {
      write(`${label}\n`);
      writeSequence(value, indent, write);
    } else writeMappingUnder(label, value as JsonObject, deeper, write);
  }
}

function writeMappingUnder(label: string, mapping: JsonObject, indent: string, write: Write): void {
  write(`${label}\n`);
  writeMapping(mapping, indent, indent, write);
}

function writeSequence(items: unknown[], indent: string, write: Write): void {
  const [dash, deeper] = [`${indent}- `, `${indent}  `];
  for (const item of items) {
    if (isLeaf(item)) write(dash + writeLeaf(item, dash.length, deeper));
    else writeMapping(item as JsonObject, dash, deeper, write);
  }
}

function isLeaf(value: unknown): boolean {
  return typeof value !== 'object' || isEmpty(value);
}

function writeLeaf(value: unknown, column: number, indent: string): string {
  return typeof value === 'string' ? writeText(value, column, indent) : `${JSON.stringify(value)}\n`;
}
