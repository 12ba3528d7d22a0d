import { stripVTControlCharacters } from 'node:util';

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
