/** The syntax of a systemd unit, as far as Ignition checks it. */

interface UnitScan {
  /** The first thing that Ignition refuses, with its line but none of its text. */
  fault?: string;
  /** The first line that is too long for Ignition, where only its position in the file lets it pass. */
  longLine?: number;
}

export const MAX_LINE_BYTES = 2048;

/** Before the first section, anything but a comment or a bracket is passed over. */
const PREAMBLE = /[^[#;]*/y;
/** As Go has them. JavaScript's \s would also take a byte order mark, which Ignition refuses here. */
const BLANKS = /\p{White_Space}*/uy;
const OPTION_NAME = /[^=\r\n]*/y;

export function scanUnit(text: string): UnitScan {
  const scan = findLongLine(text);
  const failAt = (index: number, what: string): UnitScan => ({ ...scan, fault: `line ${lineOf(text, index)} ${what}` });
  let inSection = false;
  let index = skip(PREAMBLE, text, 0);
  while (index < text.length) {
    if (text[index] === '[') {
      const close = text.indexOf(']', index);
      if (close < 0) return failAt(index, 'opens a section name and never closes it');
      inSection = true;
      index = endOfLine(text, close);
      if (skip(BLANKS, text, close + 1) < index) return failAt(close, 'has text after the section name');
    } else if (text[index] === '#' || text[index] === ';') {
      index = endOfContinuedLine(text, index, true);
    } else {
      const equals = skip(OPTION_NAME, text, index);
      if (text[equals] !== '=') return failAt(index, 'is neither a section, a comment nor Key=value');
      index = endOfContinuedLine(text, equals, false);
    }
    index = skip(inSection ? BLANKS : PREAMBLE, text, index);
  }
  return scan;
}

function skip(pattern: RegExp, text: string, index: number): number {
  pattern.lastIndex = index;
  return pattern.test(text) ? pattern.lastIndex : index;
}

function endOfLine(text: string, index: number): number {
  const end = text.indexOf('\n', index);
  return end < 0 ? text.length : end;
}

/** A comment also continues when one space follows its backslash. */
function endOfContinuedLine(text: string, start: number, comment: boolean): number {
  let end = endOfLine(text, start);
  while (end < text.length && (text[end - 1] === '\\' || (comment && text.endsWith('\\ ', end)))) {
    end = endOfLine(text, end + 1);
  }
  return end;
}

function lineOf(text: string, index: number): number {
  return text.slice(0, index).split('\n').length;
}

/**
 * Ignition only sees a long line while enough of it is in its read buffer, which is certain early in a unit.
 * Refusing the later ones would refuse configs that clusters run today.
 */
function findLongLine(text: string): UnitScan {
  if (text.length * 3 < MAX_LINE_BYTES) return {};
  for (let start = 0; start < text.length; ) {
    const end = endOfLine(text, start);
    if ((end - start) * 3 >= MAX_LINE_BYTES && Buffer.byteLength(text.slice(start, end)) >= MAX_LINE_BYTES) {
      const line = lineOf(text, start);
      const certain = Buffer.byteLength(text.slice(0, start)) <= MAX_LINE_BYTES;
      return certain ? { fault: `line ${line} is ${MAX_LINE_BYTES} bytes or longer` } : { longLine: line };
    }
    start = end + 1;
  }
  return {};
}
