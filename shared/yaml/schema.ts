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

export const KUBECTL_SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar('null', {
      resolve: (text: string | null) => text === null || NULL.test(text),
      construct: () => null,
    }),
    scalar('bool', {
      resolve: (text: string) => TRUE.test(text) || FALSE.test(text),
      construct: (text: string) => TRUE.test(text),
    }),
    scalar('int', numeric),
    scalar('merge', { resolve: (text: string) => text === '<<' }),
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
