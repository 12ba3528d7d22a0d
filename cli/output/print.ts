/** Data goes to stdout, and messages to stderr. */
import picocolors from 'picocolors';
import { unicodeEscape } from './text.js';

export type Colours = ReturnType<typeof picocolors.createColors>;

/** Only a terminal gets colour. picocolors by itself would also colour whenever `CI` is set. */
export function coloursFor(stream: { isTTY?: boolean }): Colours {
  return picocolors.createColors(Boolean(stream.isTTY) && !process.env.NO_COLOR && process.env.TERM !== 'dumb');
}

/** For stdout. */
export const colour = coloursFor(process.stdout);

export function printJson(value: unknown): void {
  // JSON.stringify leaves these as they are, and a terminal or a CI system would obey them.
  const json = JSON.stringify(value, null, 2).replace(
    /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]|#(?=#(?:vso)?\[)/g,
    unicodeEscape,
  );
  process.stdout.write(`${json}\n`);
}

export function printLines(lines: string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
}

export function printMessages(lines: string[]): void {
  if (lines.length > 0) process.stderr.write(`${lines.join('\n')}\n`);
}
