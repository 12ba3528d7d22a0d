/** A string as go-yaml 2 writes it: its choice of style, its escapes and its line folding. */

const WIDTH = 80;

const NOT_ONE_WORD = /[^!-~]/;
/** Lone surrogates count as printable: they become U+FFFD, here as in the API server. */
const UNPRINTABLE = /[^\n -~\xa0-\ufefe\uff00-\ufffd]/u;
const BREAK = /[\n\u2028\u2029]/;
const LINE = /[^\n\u2028\u2029]+/g;
const SPACE_THEN_BREAK = / [\n\u2028\u2029]/;
const BREAK_THEN_SPACE = /[\n\u2028\u2029] /;
const INDICATOR_FIRST = /^(?:[ #,[\]{}&*!|>'"%@`]|[-?:](?: |$)|---|\.\.\.)/;
const INDICATOR_LATER = /: | #|[: ]$/;

const ESCAPED = /[^ !#-[\]-~\xa0-\u2027\u202a-\ufefe\uff00-\ufffd]/u;
const SHORT_ESCAPES = new Map(
  [...'\0\x07\b\t\n\v\f\r\x1b"\\\x85\xa0\u2028\u2029'].map((character, index) => [
    character,
    '0abtnvfre"\\N_LP'[index],
  ]),
);

/** The text, up to and including its last newline. It starts at `column`, and further lines at `indent`. */
export function writeText(text: string, column: number, indent: string): string {
  if (!NOT_ONE_WORD.test(text)) return `${writeWord(text, column, indent)}\n`;
  const needsEscapes = UNPRINTABLE.test(text) || SPACE_THEN_BREAK.test(text);
  if (text.includes('\n')) {
    return needsEscapes || text.endsWith(' ') ? `${doubleQuoted(text, column, indent)}\n` : literal(text, indent);
  }
  if (needsEscapes || BREAK_THEN_SPACE.test(text) || readsAsAnotherType(text)) {
    return `${doubleQuoted(text, column, indent)}\n`;
  }
  const plain = !BREAK.test(text) && !INDICATOR_FIRST.test(text) && !INDICATOR_LATER.test(text);
  return plain ? `${fold(text, column, indent)}\n` : `'${fold(text.replaceAll("'", "''"), column + 1, indent)}'\n`;
}

/** Nearly all bytes are data URLs, which take this path: one scan and no copy. */
function writeWord(word: string, column: number, indent: string): string {
  if (readsAsAnotherType(word)) return doubleQuoted(word, column, indent);
  return INDICATOR_FIRST.test(word) || word.endsWith(':') ? `'${word.replaceAll("'", "''")}'` : word;
}

function literal(text: string, indent: string): string {
  const isBreak = (offset: number): boolean => BREAK.test(text.at(offset) ?? '\n');
  const indentDigit = text.startsWith(' ') || isBreak(0) ? '2' : '';
  const lines = text.replace(LINE, `${indent}$&`);
  if (!isBreak(-1)) return `|${indentDigit}-\n${lines}\n`;
  return `|${indentDigit}${isBreak(-2) ? '+' : ''}\n${lines}`;
}

/** Breaks at the first lone space past the width. */
function fold(text: string, start: number, indent: string): string {
  let written = '';
  let column = start;
  for (let index = 0; index < text.length; index++) {
    const character = text.charAt(index);
    const lone = character === ' ' && (text[index - 1] ?? ' ') !== ' ' && (text[index + 1] ?? ' ') !== ' ';
    if (lone && column > WIDTH) {
      written += `\n${indent}`;
      column = indent.length;
    } else if (character === '\u2028' || character === '\u2029') {
      written += character;
      column = 0;
    } else {
      const piece = column === 0 ? indent + character : character;
      written += piece;
      column += piece.length;
    }
  }
  return written;
}

function doubleQuoted(text: string, start: number, indent: string): string {
  // go-yaml looks for a byte order mark at the start of the string, whichever character it is writing.
  const escapeAll = text.startsWith('\ufeff');
  const characters = [...text];
  let written = '"';
  let column = start + 1;
  characters.forEach((character, index) => {
    const inside = index > 0 && index < characters.length - 1;
    if (character === ' ' && !escapeAll && inside && column > WIDTH && characters[index - 1] !== ' ') {
      const lead = characters[index + 1] === ' ' ? `${indent}\\` : indent;
      written += `\n${lead}`;
      column = lead.length;
    } else {
      const piece = escapeAll || ESCAPED.test(character) ? escapeCharacter(character) : character;
      written += piece;
      column += piece.length;
    }
  });
  return `${written}"`;
}

function escapeCharacter(character: string): string {
  const short = SHORT_ESCAPES.get(character);
  if (short) return `\\${short}`;
  const hex = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
  if (hex.length <= 2) return `\\x${hex.padStart(2, '0')}`;
  return hex.length <= 4 ? `\\u${hex.padStart(4, '0')}` : `\\U${hex.padStart(8, '0')}`;
}

// The strings that go-yaml 2 would read back as something else, and so puts in double quotes.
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

function readsAsAnotherType(text: string): boolean {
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
