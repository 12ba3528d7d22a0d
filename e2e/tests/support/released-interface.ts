/** Reads the interface that programs rely on, in the form in which released-interface.json holds the last release's. */
import { readFileSync } from 'node:fs';
import { packagePath } from '../../../shared/runtime/package.js';
import { mcfg } from './cli.js';

export const released = JSON.parse(readFileSync(packagePath('e2e/tests/support/released-interface.json'), 'utf8'));

/** Every leaf of a JSON value with its type, such as `pools[].name: string`. */
export function keysOf(value: unknown, path = ''): string[] {
  if (value === null) return [];
  if (Array.isArray(value)) return [...new Set(value.flatMap((item) => keysOf(item, `${path}[]`)))];
  if (typeof value !== 'object') return [`${path}: ${typeof value}`];
  return Object.entries(value).flatMap(([key, child]) => keysOf(child, path ? `${path}.${key}` : key));
}

export async function jsonKeysOf(commandLine: string, env = {}) {
  const { stdout, stderr } = await mcfg([...commandLine.split(' '), '-o', 'json'], { cwd: packagePath(), env });
  if (!stdout) throw new Error(`mcfg ${commandLine} printed nothing: ${stderr}`);
  return keysOf(JSON.parse(stdout));
}

/** A command's flags, each with `<>` if it takes a value, and the choices that any of them offers. */
export async function flagsOf(command: string) {
  const { stdout } = await mcfg([...command.split(' '), '--help']);
  if (!stdout.startsWith(`Usage: mcfg ${command} `)) throw new Error(`mcfg ${command} is not a command`);
  return stdout.split(/\n(?= {2}-)/).flatMap((entry) => {
    const [, short, long, value] = /^ {2}(?:(-\w), )?(--[\w-]+)( <)?/.exec(entry) ?? [];
    const choices = /choices:([^)]*?)(?:default:|\))/.exec(entry)?.[1].match(/(?<=")\w+(?=")/g) ?? [];
    const spellings = [short, long].filter(Boolean).map((flag) => (value ? `${flag} <>` : flag));
    return [...spellings, ...choices.map((choice) => `${long} ${choice}`)];
  });
}

/** The fields of a CRD's schema, with their types and each value of an enumeration. */
export function fieldsOf(schema, path = ''): string[] {
  return [
    ...(path && schema.type !== 'object' && !schema.items ? [`${path}: ${schema.type ?? 'any'}`] : []),
    ...(schema.enum ?? []).map((value) => `${path} = ${value}`),
    ...(schema.items ? fieldsOf(schema.items, `${path}[]`) : []),
    ...Object.entries(schema.properties ?? {}).flatMap(([key, child]) => fieldsOf(child, `${path}.${key}`)),
  ];
}

export const lostFrom = (present: string[], promised: string[]) => promised.filter((each) => !present.includes(each));
