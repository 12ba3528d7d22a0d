/** How two texts differ: line by line, or only in numbers and names where the lines may not be shown. */
import { structuredPatch } from 'diff';
import { onlyIn } from '../lists.js';

/** A diff takes time by the square of this. Past it, every line is shown as replaced. */
export const MAX_EDITS = 1000;
const MAX_NAMES = 12;

/** Stops counting past `most`. */
export function countLines(text: Buffer | string, most = Number.POSITIVE_INFINITY): number {
  let count = 0;
  for (let at = 0; at < text.length && count <= most; count++) at = text.indexOf('\n', at) + 1 || text.length;
  return count;
}

const linesOf = (text: string, most?: number): string[] => (text ? text.replace(/\n$/, '').split('\n', most) : []);

/** Lines that start with `-`, `+`, a space, `@@` or `\`, as in a unified diff. Those past `most` are only counted. */
export function diffLines(before: string, after: string, most?: number): string {
  const patch =
    before && after && structuredPatch('', '', before, after, '', '', { context: 2, maxEditLength: MAX_EDITS });
  const lines = patch
    ? patch.hunks.flatMap(({ newStart, lines }) => [...(newStart > 1 ? [`@@ line ${newStart}`] : []), ...lines])
    : [...linesOf(before, most).map((line) => `-${line}`), ...linesOf(after, most).map((line) => `+${line}`)];
  const shown = lines.slice(0, most);
  const rest = (patch ? lines.length : countLines(before) + countLines(after)) - shown.length;
  return [...shown, ...(rest > 0 ? [`\\ ${rest} more lines`] : [])].join('\n');
}

/** Words such as `net.ipv4.ip_forward` or `ExecStart`. A token or a line of base64 mixes in digits, and is no name. */
const NAME = String.raw`(?:[A-Za-z]{1,32}\d{0,2}[._-]){0,8}[A-Za-z]{1,32}\d{0,2}`;
const ASSIGNMENT = new RegExp(String.raw`^\s*(?:export )?"?(${NAME})"?(?:\s*=\s*[^\s=]|:\s)`);
const KEYWORD = new RegExp(String.raw`^\s*(${NAME})[ \t]+\S`);

/** Such as `2 lines added, 1 removed` and `settings: server, makestep`. The result holds no value. */
export function summariseLines(before: string, after: string, names: 'none' | 'assigned' | 'keywords'): string[] {
  const [old, now] = [linesOf(before), linesOf(after)];
  const [added, removed] = [onlyIn(now, old), onlyIn(old, now)];
  const nameOf = (line: string): string | undefined =>
    (ASSIGNMENT.exec(line) ?? (names === 'keywords' ? KEYWORD.exec(line) : null))?.[1];
  const found =
    names === 'none' ? [] : [...new Set([...new Set([...added, ...removed])].flatMap((line) => nameOf(line) ?? []))];
  const more = found.length > MAX_NAMES ? ` and ${found.length - MAX_NAMES} more` : '';
  return [
    `${added.length} ${added.length === 1 ? 'line' : 'lines'} added, ${removed.length} removed`,
    ...(found.length > 0 ? [`settings: ${found.slice(0, MAX_NAMES).join(', ')}${more}`] : []),
  ];
}
