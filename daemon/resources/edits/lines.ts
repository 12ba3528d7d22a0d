/** Edits to the lines of a file. A block and a line that is commented out name their edit, so they need no record. */

import { runInNewContext } from 'node:vm';
import type { Edit } from '../../../shared/disk/model.js';
import { errorCode } from '../../../shared/errors.js';
import { asBytes, asText } from '../../disk/path-state.js';
import type { EditRecord } from '../../records/state.js';

/** A real pattern takes milliseconds. This leaves room for a node that is short of CPU. */
const PATTERN_TIMEOUT_MS = 3000;

export class SlowPattern extends Error {}

const begin = (name: string): string => `# BEGIN mcfg ${name}`;
const end = (name: string): string => `# END mcfg ${name}`;
const comment = (name: string): string => `# mcfg ${name}: `;
const bare = (line: string): string => line.replace(/\r$/, '');
const linesOf = (text = ''): string[] => (text ? asBytes(text).replace(/\n$/, '').split('\n').map(bare) : []);

/** V8 can interrupt a regular expression only by ending the script that runs it. */
function withTimeLimit<T>(name: string, work: () => T): T {
  try {
    return runInNewContext('work()', { work }, { timeout: PATTERN_TIMEOUT_MS });
  } catch (error) {
    if (errorCode(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new SlowPattern(`the pattern of the edit ${name} takes more than ${PATTERN_TIMEOUT_MS / 1000} s`);
  }
}

/** Held as latin1, so that any bytes survive. New lines end as the file's first does. */
export class Lines {
  lacksFinalNewline: boolean;
  private lines: string[];
  private readonly carriageReturn: string;
  /** The `line` of each of the file's edits. No pattern touches those. */
  private readonly declared: Set<string>;

  constructor(contents: Buffer | undefined, edits: Edit[]) {
    this.lines = (contents?.toString('latin1') ?? '').split('\n');
    this.lacksFinalNewline = this.lines.at(-1) !== '';
    if (!this.lacksFinalNewline) this.lines.pop();
    this.carriageReturn = this.lines[0]?.endsWith('\r') ? '\r' : '';
    this.declared = new Set(edits.flatMap(({ line }) => linesOf(line)));
  }

  get contents(): Buffer {
    return Buffer.from(this.lines.join('\n') + (this.lacksFinalNewline || !this.lines.length ? '' : '\n'), 'latin1');
  }

  holds(edit: Edit): boolean {
    if (edit.block !== undefined) return this.blockAt(edit).lines.join('\n') === this.marked(edit).join('\n');
    const [line] = linesOf(edit.line);
    return (!line || this.lines.some((each) => bare(each) === line)) && this.matches(edit).size === 0;
  }

  /** For a `line`, returns what each copy of it has replaced, or null for one that was added. */
  make(edit: Edit, earlier = edit): (string | null)[] | undefined {
    if (edit.block !== undefined) return void this.replaceBlock(earlier, this.marked(edit));
    const [[line], matches, was] = [linesOf(edit.line), this.matches(edit), [] as string[]];
    this.lines = this.lines.map((each, index) => {
      if (matches.has(index) || bare(each) === line) was.push(each);
      if (!matches.has(index)) return each;
      return line ? line + this.carriageReturn : comment(edit.name) + each;
    });
    if (!line || was.length > 0) return line ? was : undefined;
    this.splice(this.lines.length, 0, [line]);
    return [null];
  }

  takeBack(edit: Edit, record: EditRecord | undefined): void {
    const [[line], prefix] = [linesOf(edit.line), comment(edit.name)];
    const was = [...(record?.replaced.find(({ name }) => name === edit.name)?.was ?? [])];
    if (edit.block !== undefined) this.replaceBlock(edit, []);
    this.lines = this.lines.flatMap((each) => {
      if (bare(each) === line && was.length > 0) return was.shift() ?? [];
      return each.startsWith(prefix) ? each.slice(prefix.length) : each;
    });
  }

  private marked({ name, block }: Edit): string[] {
    return [begin(name), ...linesOf(block), end(name)];
  }

  /** If someone has deleted one marker, the block reaches only as far from the other as the lines are its own. */
  private blockAt(edit: Edit): { start: number; lines: string[] } {
    const [lines, own] = [this.lines.map(bare), new Set(linesOf(edit.block))];
    let last = lines.indexOf(end(edit.name), Math.max(0, lines.indexOf(begin(edit.name))));
    let first = lines.lastIndexOf(begin(edit.name), last);
    if (first < 0 && last < 0) return { start: lines.length, lines: [] };
    if (first < 0) for (first = last; own.has(lines[first - 1] as string); ) first--;
    if (last < 0) for (last = first; own.has(lines[last + 1] as string); ) last++;
    return { start: first, lines: lines.slice(first, last + 1) };
  }

  private replaceBlock(edit: Edit, lines: string[]): void {
    const found = this.blockAt(edit);
    this.splice(found.start, found.lines.length, lines);
  }

  private splice(start: number, count: number, added: string[]): void {
    // Or the next line that someone appends would join ours.
    if (added.length > 0 && start + count === this.lines.length) this.lacksFinalNewline = false;
    const lines = added.map((line) => line + this.carriageReturn);
    this.lines = [...this.lines.slice(0, start), ...lines, ...this.lines.slice(start + count)];
  }

  /** The numbers of the lines that the edit's pattern matches, less those that an edit wrote. */
  private matches({ name, replaces, commentOut }: Edit): Set<number> {
    const source = replaces ?? commentOut;
    if (source === undefined) return new Set();
    const [pattern, lines] = [new RegExp(source), this.lines.map(bare)];
    const closed = new Set(lines.filter((line) => line.startsWith(end(''))));
    let awaited: string | undefined;
    const isMatch = (line: string): boolean => {
      if (line.startsWith(begin('')) && closed.has(line.replace('BEGIN', 'END')))
        awaited = line.replace('BEGIN', 'END');
      if (line === awaited) awaited = undefined;
      if (awaited || this.declared.has(line) || /^# (?:BEGIN |END )?mcfg /.test(line)) return false;
      return !(commentOut !== undefined && /^\s*(?:#|$)/.test(line)) && pattern.test(asText(line));
    };
    return new Set(withTimeLimit(name, () => lines.flatMap((line, index) => (isMatch(line) ? index : []))));
  }
}
