import { isEmpty } from '../ignition/json.js';
import type { JsonObject } from '../ignition/types.js';
import { writeText } from './go-yaml-text.js';

type Write = (text: string) => void;

/** How keys are sorted and written. Those of a rendered spec are plain words, which need neither. */
interface Keys {
  compare?: (a: string, b: string) => number;
  quote?: (key: string) => string;
}

/** Writes a mapping byte for byte as go-yaml 2 does. No list may hold a list. */
export function writeGoYaml(mapping: object, write: Write, keys: Keys = {}): void {
  writeMapping(mapping as JsonObject, '', '', write, keys);
}

/** `lead` starts the first line, which in a list holds the dash. */
function writeMapping(mapping: JsonObject, lead: string, indent: string, write: Write, keys: Keys): void {
  const deeper = `${indent}  `;
  let start = lead;
  for (const key of Object.keys(mapping).sort(keys.compare)) {
    const value = mapping[key];
    const label = `${start}${keys.quote?.(key) ?? key}:`;
    start = indent;
    if (isLeaf(value)) write(`${label} ${writeLeaf(value, label.length + 1, deeper)}`);
    else if (Array.isArray(value)) {
      write(`${label}\n`);
      writeSequence(value, indent, write, keys);
    } else {
      write(`${label}\n`);
      writeMapping(value as JsonObject, deeper, deeper, write, keys);
    }
  }
}

function writeSequence(items: unknown[], indent: string, write: Write, keys: Keys): void {
  const [dash, deeper] = [`${indent}- `, `${indent}  `];
  for (const item of items) {
    if (isLeaf(item)) write(dash + writeLeaf(item, dash.length, deeper));
    else writeMapping(item as JsonObject, dash, deeper, write, keys);
  }
}

function isLeaf(value: unknown): boolean {
  return typeof value !== 'object' || isEmpty(value);
}

function writeLeaf(value: unknown, column: number, indent: string): string {
  return typeof value === 'string' ? writeText(value, column, indent) : `${JSON.stringify(value)}\n`;
}
