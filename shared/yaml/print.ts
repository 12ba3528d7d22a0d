/** Written here because js-yaml's printer inspects each character, and took a quarter of a large render's time. */
import { readPlainScalar } from './schema.js';

const SAFELY_PLAIN = /^[\w/][ -~]*$/;
const ENDS_OR_CUTS_PLAIN = /: | #|[: ]$/;
/** kubectl keeps these as text, but other readers take them for a date or a number in base 60. */
const DATE_OR_TIME = /^(?:\d{4}-\d\d?-\d\d?(?:$|[Tt ])|[\d_]+:[\d:._]+$)/;
const NEEDS_ESCAPE = /[^ -~\xa0-\u2027\u202a-\ufefe\uff00-\ufffd]/g;
/** Lines of printable text, the first not indented, and at most one final newline. */
const LITERAL = /^[!-~][\n -~]*$/;
const SPOILS_LITERAL = / \n| $|\n\n$/;
/** YAML wants a longer key marked with `? `. */
const MAX_SIMPLE_KEY = 1000;

function oneLine(text: string): string {
  const isPlain = SAFELY_PLAIN.test(text) && !ENDS_OR_CUTS_PLAIN.test(text) && !DATE_OR_TIME.test(text);
  if (isPlain && readPlainScalar(text) === text) return text;
  return JSON.stringify(text).replace(NEEDS_ESCAPE, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function scalar(value: unknown, indent: string): string {
  if (typeof value !== 'string') return JSON.stringify(value ?? null);
  if (!value.includes('\n') || !LITERAL.test(value) || SPOILS_LITERAL.test(value)) return oneLine(value);
  const [header, body] = value.endsWith('\n') ? ['|', value.slice(0, -1)] : ['|-', value];
  return `${header}\n${indent}${body.replace(/\n(?!\n)/g, `\n${indent}`)}`;
}

function hasContents(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  return Array.isArray(value) ? value.length > 0 : Object.values(value).some((child) => child !== undefined);
}

/** The first line goes where the caller is; the others get `indent`. Lists are not indented under their key. */
function block(value: unknown, indent: string): string {
  if (!hasContents(value)) return scalar(value, indent || '  ');
  const inner = `${indent}  `;
  if (Array.isArray(value)) return value.map((item) => `- ${block(item, inner)}`).join(`\n${indent}`);
  const entries: string[] = [];
  for (const [name, child] of Object.entries(value)) {
    if (child === undefined) continue;
    const text = oneLine(name);
    const key = text.length > MAX_SIMPLE_KEY ? `? ${text}\n${indent}` : text;
    const below = Array.isArray(child) ? indent : inner;
    entries.push(hasContents(child) ? `${key}:\n${below}${block(child, below)}` : `${key}: ${scalar(child, inner)}`);
  }
  return entries.join(`\n${indent}`);
}

/** One document of JSON data, which kubectl reads back as the same value. */
export function printYaml(value: unknown): string {
  return `${block(value, '')}\n`;
}
