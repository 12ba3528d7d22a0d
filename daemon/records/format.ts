/**
 * A stored record is declared once, as a schema, and its type is derived from that. Unknown fields pass, so that a field
 * can be added within one format.
 */
import { createHash } from 'node:crypto';
import { Ajv, type SchemaObject } from 'ajv';
import { UpdateError } from '../contract.js';

export const FORMAT_VERSION = 1;

declare const described: unique symbol;
export type Schema<T> = SchemaObject & { [described]?: T };
export type TypeOf<S> = S extends { [described]?: infer T } ? T : never;
type Fields = Record<string, Schema<unknown>>;
type Shape<F> = { [Name in keyof F]: TypeOf<F[Name]> };

export const TEXT: Schema<string> = { type: 'string' };
export const PATH: Schema<string> = { type: 'string', pattern: '^/.' };
export const FLAG: Schema<boolean> = { type: 'boolean' };
export const COUNT: Schema<number> = { type: 'integer', minimum: 0 };
export const oneOf = <const T>(...values: T[]): Schema<T> => ({ enum: values });
export const anyOf = <S extends Schema<unknown>[]>(...schemas: S): Schema<TypeOf<S[number]>> => ({ anyOf: schemas });
export const listOf = <T>(items: Schema<T>): Schema<T[]> => ({ type: 'array', items });

export function byPath<T>(values: Schema<T>): Schema<Record<string, T>> {
  return { type: 'object', propertyNames: PATH, additionalProperties: values };
}

export function object<Required extends Fields, Optional extends Fields = Record<never, never>>(
  required: Required,
  optional?: Optional,
): Schema<Shape<Required> & Partial<Shape<Optional>>> {
  return { type: 'object', required: Object.keys(required), properties: { ...required, ...optional } };
}

// Each schema is compiled when it is first used.
const ajv = new Ajv({ meta: false, validateSchema: false, strict: false });

export function damaged(
  path: string,
  where = '',
  hint = 'Move it away; docs/daemon.md says what is lost.',
): UpdateError {
  return new UpdateError('StateUnreadable', `${path} is damaged${where && `: ${where}`}`, { hint, retryable: false });
}

/** The JSON parser's own message is left out, since it quotes the text. */
export function parseRecord<T>(schema: Schema<T>, text: string, path: string): T {
  let stored: { version?: unknown } | null = null;
  try {
    stored = JSON.parse(text);
  } catch {
    // Reported below, as a file with no version is.
  }
  if (typeof stored?.version !== 'number') throw damaged(path);
  const { version, ...value } = stored;
  if (version !== FORMAT_VERSION) {
    throw new UpdateError('StateUnreadable', `${path} has format ${version}, and this mcfg reads ${FORMAT_VERSION}`, {
      hint: 'Run the newer mcfg that wrote it.',
      retryable: false,
    });
  }
  if (ajv.validate<T>(schema, value)) return value;
  throw damaged(path, ajv.errorsText(ajv.errors?.slice(0, 1), { dataVar: 'record' }));
}

/** Enough to notice damage. */
export function digestOf(data: Buffer | string | Buffer[]): string {
  const hash = [data].flat().reduce((sum, part) => sum.update(part), createHash('sha256'));
  return hash.digest('hex').slice(0, 16);
}
