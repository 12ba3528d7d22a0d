/** Scalars as kubectl reads them: YAML 1.1 booleans, Go's number syntax, and no dates. */
import { FAILSAFE_SCHEMA, Type } from 'js-yaml';

const NULL = /^(?:~|null|Null|NULL)$/;
const TRUE = /^(?:y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/;
const FALSE = /^(?:n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/;
const PREFIXED_INTEGER = /^([-+]?)(0x[0-9a-f]+|0o?[0-7]+|0b[01]+)$/i;
const DECIMAL = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;
const STRAY_UNDERSCORE = /(?<!\d)_|_(?!\d)/;

/** NaN stands for `.inf` and `.nan`, which JSON cannot hold. */
export function readNumber(text: string): number | undefined {
  if (!/^[-+.\d]/.test(text)) return undefined;
  if (NOT_FINITE.test(text)) return Number.NaN;
  if (text.startsWith('.') && STRAY_UNDERSCORE.test(text)) return undefined;
  const plain = text.replaceAll('_', '');
  const [, sign, digits] = PREFIXED_INTEGER.exec(plain) ?? [];
  if (digits) {
    const magnitude = Number(digits.replace(/^0(?=\d)/, '0o'));
    if (magnitude <= 2 ** 64) return sign === '-' ? 0 - magnitude : magnitude;
  }
  return DECIMAL.test(plain) && Number.isFinite(Number(plain)) ? Number(plain) : undefined;
}

function scalar(name: string, options: ConstructorParameters<typeof Type>[1]): Type {
  return new Type(`tag:yaml.org,2002:${name}`, { kind: 'scalar', ...options });
}

const numeric = {
  resolve: (text: string | null): boolean => text !== null && readNumber(text) !== undefined,
  construct: readNumber,
};

const isBoolean = (text: string): boolean => TRUE.test(text) || FALSE.test(text);

const COMMON_TYPES = [
  scalar('null', { resolve: (text: string | null) => text === null || NULL.test(text), construct: () => null }),
  scalar('merge', { resolve: (text: string) => text === '<<' }),
];

export const KUBECTL_SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [
    ...COMMON_TYPES,
    scalar('bool', { resolve: isBoolean, construct: (text: string) => TRUE.test(text) }),
    scalar('int', numeric),
  ],
  explicit: [
    scalar('float', numeric),
    scalar('binary', { construct: (text: string | null) => Buffer.from(text ?? '', 'base64').toString() }),
    // kubectl passes over any other tag.
    new Type('', { kind: 'scalar', multi: true, construct: (text: string | null) => text ?? '' }),
    new Type('', { kind: 'sequence', multi: true }),
    new Type('', { kind: 'mapping', multi: true }),
  ],
});

/** A number or boolean without quotes, with its spelling: `1.10` is that text in a field that takes text. */
export class BareScalar {
  // js-yaml turns only an object with a tag of its own into a key's name.
  readonly [Symbol.toStringTag] = 'BareScalar';
  readonly value: number | boolean;

  constructor(private readonly text: string) {
    this.value = readNumber(text) ?? TRUE.test(text);
  }

  toString(): string {
    return this.text;
  }
}

/** For Butane, where the field decides a scalar's type, and `<<` merges as the YAML specification says. */
export const SPELLING_SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [
    ...COMMON_TYPES,
    scalar('int', {
      resolve: (text: string) => isBoolean(text) || numeric.resolve(text),
      construct: (text: string) => new BareScalar(text),
    }),
  ],
});
