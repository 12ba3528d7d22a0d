/** Quantities, YAML and TOML as Go writes them. Their spelling is part of a rendered config's name. */
import { compareText } from '../order.js';
import { writeGoYaml } from '../render/go-yaml.js';
import { writeText } from '../render/go-yaml-text.js';

const SECOND = 10n ** 9n;
const MAX_INT64 = 2n ** 63n - 1n;
const MAX_LENGTH = 100;

const BINARY = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const DECIMAL = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const QUANTITY = /^([-+]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|[eE]([-+]?\d\d?)|([numkMGTPE]?))$/;

const divideUp = (amount: bigint, by: bigint): bigint => (amount + by - 1n) / by;

/** Divides by `step` while that is exact, at most `limit` times. */
function reduce(amount: bigint, step: bigint, limit: number): [bigint, number] {
  let steps = 0;
  while (steps < limit && amount % step ** BigInt(steps + 1) === 0n) steps++;
  return [amount / step ** BigInt(steps), steps];
}

/** A Kubernetes quantity in its canonical spelling, and as a whole number rounded away from zero. */
export function parseQuantity(text: string): { canonical: string; whole: bigint } | undefined {
  const match = text.length > MAX_LENGTH ? null : QUANTITY.exec(text);
  if (!match) return undefined;
  const [, sign, digits = '', fraction = '', binary, exponent, suffix = ''] = match;
  const power = (exponent ? 9 + Number(exponent) : 3 * DECIMAL.indexOf(suffix)) - fraction.length;
  const scaled = BigInt(digits + fraction) * 1024n ** BigInt(BINARY.indexOf(binary ?? ''));
  const nanos = power < 0 ? divideUp(scaled, 10n ** BigInt(-power)) : scaled * 10n ** BigInt(power);
  if (nanos === 0n) return { canonical: '0', whole: 0n };
  const size = divideUp(nanos, SECOND);
  if (size > MAX_INT64) return undefined;
  const [minus, whole] = sign === '-' ? ['-', -size] : ['', size];
  if (binary && size >= 1024n && nanos % SECOND === 0n) {
    const [amount, steps] = reduce(size, 1024n, BINARY.length - 1);
    return { canonical: `${minus}${amount}${BINARY[steps]}`, whole };
  }
  const [amount, steps] = reduce(nanos, 1000n, DECIMAL.length - 1);
  return { canonical: `${minus}${amount}${exponent && steps !== 3 ? `e${3 * steps - 9}` : DECIMAL[steps]}`, whole };
}

/** go-yaml's order of keys: letters come last, and runs of digits compare as numbers. */
function compareKeys(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a[index] === b[index]) index++;
  const [restOfA, restOfB] = [a.slice(index), b.slice(index)];
  if (!restOfA || !restOfB) return a.length - b.length;
  const isLetter = (rest: string): number => Number(/^\p{L}/u.test(rest));
  if (isLetter(restOfA) || isLetter(restOfB)) return isLetter(restOfA) - isLetter(restOfB) || compareText(a, b);
  // After a digit other than 0, a zero is not a leading one.
  const lead = /[1-9]0*$/.test(a.slice(0, index)) ? '1' : '';
  const [runOfA = '', runOfB = ''] = [restOfA, restOfB].map((rest) => lead + rest.replace(/\D.*/s, ''));
  return Number(runOfA) - Number(runOfB) || runOfA.length - runOfB.length || compareText(a, b);
}

/** No key may hold white space. */
export function goYaml(mapping: object): string {
  const pieces: string[] = [];
  const quote = (key: string): string => writeText(key, 0, '').trimEnd();
  writeGoYaml(mapping, (piece) => pieces.push(piece), { compare: compareKeys, quote });
  return pieces.join('');
}

/** A string, number, boolean or list of them in TOML, whose strings are JSON's but for one character. */
export function tomlValue(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(tomlValue).join(', ')}]`;
  return JSON.stringify(value).replaceAll('\x7f', '\\u007f');
}

/** A table, indented by the depth of its name. Keys without a value are left out. */
export function tomlTable(header: string, values: object): string {
  const depth = header ? header.split('.').length : 0;
  const name = (key: string): string => (/^[\w-]+$/.test(key) ? key : tomlValue(key));
  const lines = Object.entries(values)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${'  '.repeat(depth)}${name(key)} = ${tomlValue(value)}\n`);
  return (header && `${'  '.repeat(depth - 1)}${header}\n`) + lines.join('');
}
