import { printJson, printLines } from '../output/print.js';
import { printable } from '../output/text.js';

/** A copy in which no text can act on a terminal. Views are given only this, so none can forget a field. */
export function printableCopy<T>(data: T): T {
  return JSON.parse(JSON.stringify(data), (_, value) => (typeof value === 'string' ? printable(value) : value)) as T;
}

/** Prints `data` for `-o json`, and otherwise the lines that `view` makes of it. */
export function printResult<T>(format: string, data: T, view: (data: T) => string[]): void {
  if (format === 'json') printJson(data);
  else printLines(view(printableCopy(data)));
}
