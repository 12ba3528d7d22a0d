import type { Field, Shape } from './fields.js';
import { formatPath, Place, type Step } from './findings.js';
import type { Validator } from './generated/validators.js';
import { normalize, type Reading } from './normalize.js';
import type { JsonObject } from './types.js';

interface ShapedValue {
  /** Of the table's types throughout: mistyped values are left out. */
  value: JsonObject;
  mistyped: boolean;
  /** Where rules report. It drops findings about a mistyped value, which the rules see as missing. */
  place: Place;
}

/** Normalizes an object and checks its types, so that rules can still run and every problem shows at once. */
export function readShape(
  { shape, validate }: { shape: Shape; validate: Validator },
  input: JsonObject,
  place: Place,
  reading: Reading,
): ShapedValue {
  const value = normalize(shape, input, place, reading);
  if (validate(value)) return { value, mistyped: false, place };

  const mistyped = new Set<string>();
  for (const { instancePath } of validate.errors ?? []) {
    const steps = instancePath.split('/').slice(1).map(toStep);
    if (mistyped.has(formatPath(steps))) continue;
    mistyped.add(formatPath(steps));
    place.report({ severity: 'error', code: 'wrong-type', steps, ...describeField(shape, value, steps) });
  }
  validate.errors = null;
  return {
    value: normalize(shape, value, place, { minor: reading.minor, dropMistyped: true }),
    mistyped: true,
    place: Place.root((finding) => {
      const follows = finding.steps.some((_, index) => mistyped.has(formatPath(finding.steps.slice(0, index + 1))));
      if (!follows) place.report(finding);
    }),
  };
}

function toStep(segment: string): Step {
  return /^\d+$/.test(segment) ? Number(segment) : segment;
}

function describeField(shape: Shape, root: JsonObject, steps: Step[]): { message: string; hint: string } {
  let field: Field | undefined = { type: shape };
  let value: unknown = root;
  for (const step of steps) {
    const type: Field['type'] = field?.type ?? 'any';
    field = typeof step === 'number' || typeof type === 'string' ? { type } : type.get(step);
    value = (value as JsonObject)[step];
  }
  const type = field?.type;
  const expected = field?.list ? 'array' : typeof type === 'string' && type !== 'any' ? type : 'object';
  const found = describeMistype(expected, value);
  return steps.at(-1) === 'mode' ? { ...found, hint: `${found.hint}; a mode is written as 0644` } : found;
}

const EXPECTED = {
  array: ['a list', 'start each item with a dash, or put the items in square brackets'],
  object: ['an object', 'check the indentation of the keys under it'],
  string: ['a string', 'put the value in quotes'],
  number: ['a number', 'write it without quotes'],
  integer: ['a whole number', 'write it without quotes or a decimal point'],
  boolean: ['true or false', 'write true or false, without quotes'],
  'int-or-string': ['a whole number or a string', 'write a number, such as 2, or a percentage, such as "10%"'],
} as const;

export function describeMistype(type: keyof typeof EXPECTED, value: unknown): { message: string; hint: string } {
  const [expected, hint] = EXPECTED[type];
  return { message: `must be ${expected}, not ${describeValue(value)}`, hint };
}

function describeValue(value: unknown): string {
  if (value === null) return 'empty';
  if (Array.isArray(value)) return 'a list';
  if (typeof value !== 'number') return typeof value === 'object' ? 'an object' : `a ${typeof value}`;
  if (!Number.isInteger(value)) return 'a decimal number';
  return Number.isSafeInteger(value) ? 'a number' : 'a number too large to hold';
}
