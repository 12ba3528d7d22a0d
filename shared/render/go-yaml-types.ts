/** Which strings go-yaml 2 would read back as something else, and so puts in double quotes. */

const WORD =
  /^(?:|~|y|Y|yes|Yes|YES|n|N|no|No|NO|true|True|TRUE|false|False|FALSE|on|On|ON|off|Off|OFF|null|Null|NULL|\.(?:nan|NaN|NAN)|[-+]?\.(?:inf|Inf|INF))$/;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?$/;
const DOT_FLOAT = /^\.\d+(?:_\d+)*(?:[eE][-+]?\d+(?:_\d+)*)?$/;
const PREFIXED_INTEGER = /^([-+]?)(0[xX][\da-fA-F]+|0[oO][0-7]+|0[bB][01]+)$/;
const SIGNED_BINARY_DIGITS = /^0b[-+][01]{1,63}$/;
const BASE_60 = /^[-+]?\d[\d_]*(?::[0-5]?\d)+(?:\.[\d_]*)?$/;
const TIME = '(?:[01]?\\d|2[0-3]):[0-5]?\\d:[0-5]?\\d(?:[.,]\\d+)?';
const ZONE = '(?:Z|[-+](?:[01]\\d|2[0-4]):(?:[0-5]\\d|60))';
const TIMESTAMP = new RegExp(`^(\\d{4})-(\\d\\d?)-(\\d\\d?)(?:[Tt]${TIME}${ZONE}| +${TIME})?$`);

export function readsAsAnotherType(text: string): boolean {
  if (WORD.test(text)) return true;
  if (!/^[-+.\d]/.test(text)) return false;
  const digits = text.replaceAll('_', '');
  if (text.startsWith('.')) return DOT_FLOAT.test(text) && Number.isFinite(Number(digits));
  if (FLOAT.test(digits)) return Number.isFinite(Number(digits));
  return isPrefixedInteger(digits) || SIGNED_BINARY_DIGITS.test(digits) || BASE_60.test(text) || isTimestamp(text);
}

/** It must fit 64 bits, of which a written sign takes one. */
function isPrefixedInteger(text: string): boolean {
  const [, sign, digits] = PREFIXED_INTEGER.exec(text) ?? [];
  if (!digits) return false;
  const value = BigInt(digits);
  return sign === '-' ? value <= 2n ** 63n : value < 2n ** (sign ? 63n : 64n);
}

function isTimestamp(text: string): boolean {
  const [, year, month, day] = TIMESTAMP.exec(text)?.map(Number) ?? [];
  if (year === undefined || !month || !day) return false;
  const date = new Date(0);
  date.setUTCFullYear(year, month - 1, day);
  return date.getUTCMonth() === month - 1 && date.getUTCDate() === day;
}
