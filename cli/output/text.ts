/** Text for a terminal: users' text made safe, counts and lists, tables and trees. */
import { stripVTControlCharacters } from 'node:util';

const ESCAPES: Record<string, string> = { '\t': '\t', '\n': '\\n', '\r': '\\r' };

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** The first character of a command in a CI log: `::error::` at the start of a line, or `##[error]` and `##vso[` anywhere. */
const CI_COMMAND = /^\s*:(?=:[a-z][\w-]*(?:::| .*::))|#(?=#(?:vso)?\[)/gi;

/** Users' text for one line of a terminal or a log: control characters and commands are shown, not obeyed. */
export function printable(text: string): string {
  return text
    .replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) => ESCAPES[character] ?? unicodeEscape(character))
    .replace(CI_COMMAND, (start) => start.slice(0, -1) + unicodeEscape(start.slice(-1)));
}

/** `1 node`, `2 nodes`. */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** `a, b, c and 4 more`. */
export function someOf(items: string[], most = 3): string {
  const shown = items.slice(0, most).join(', ');
  return items.length > most ? `${shown} and ${items.length - most} more` : shown;
}

const GAP = 3;

/** Columns as kubectl sets them: left-aligned, with no borders and no trailing space. Cells may be coloured. */
export function table(rows: string[][]): string[] {
  const widthOf = (cell: string): number => stripVTControlCharacters(cell).length;
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
  }
  const padded = (cell: string, column: number): string =>
    cell + ' '.repeat((widths[column] ?? 0) - widthOf(cell) + GAP);
  return rows.map((row) => row.map(padded).join('').trimEnd());
}

/** A line, the lines that go on from it, and what hangs beneath. */
export interface Branch {
  label: string;
  details?: string[];
  children?: Branch[];
}

export function drawTree({ label, details = [], children = [] }: Branch): string[] {
  const beneath = children.flatMap((child, index) => {
    const [first, rest] = index === children.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
    return drawTree(child).map((line, row) => (row === 0 ? first : rest) + line);
  });
  return [label, ...details.map((line) => (children.length > 0 ? '│ ' : '  ') + line), ...beneath];
}
