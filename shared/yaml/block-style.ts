/**
 * A fast reader for plain block style, which is what kubectl and most people write. It takes whole lines with regular
 * expressions where js-yaml takes one character at a time, which costs a short process most of its run. It judges
 * nothing: on anything else, valid or not, it gives up and js-yaml reads the text.
 */
import { load } from 'js-yaml';
import { Refusal, tooManyKeys, tooManyValues, YAML_LIMITS } from './limits.js';
import { KUBECTL_SCHEMA, readPlainScalar } from './schema.js';

/** Tabs, CR, control characters, and all else whose meaning depends on where it stands. */
const UNUSUAL_CHARACTER = /[^\n -~\xa1-\u2027\u202a-\ud7ff\ue000-\ufefe]/;
/** Blank and comment lines, then the indentation of the next line. */
const GAP = /[ \n]*(?:#.*[ \n]*){0,1000}/y;
const KEY = /([A-Za-z_][\w./-]{0,200}):(?: +|(?=\n))/y;
const DASH = /-(?: +|(?=\n))/y;
const NOT_SIMPLY_PLAIN = /^(?![\w/.])|: | #|[: ]$/;
const SIMPLE_SINGLE_QUOTED = /^'[^']*'$/;

class NotBlockStyle extends Error {}

/** The text of `|` or `|-`, whose first line sets the indentation. */
function readLiteral(source: string): string | undefined {
  const [, strip, margin] = /^\|(-?)\n( +)[^ \n]/.exec(source) ?? [];
  if (!margin || source.endsWith(' ')) return undefined;
  const lines = source.split('\n').slice(1);
  if (!lines.every((line) => line === '' || line.startsWith(margin))) return undefined;
  return lines.map((line) => line.slice(margin.length)).join('\n') + (strip ? '' : '\n');
}

function readOneLine(source: string): unknown {
  // Where both accept a double-quoted text, JSON and YAML agree on it.
  if (source.startsWith('"') && source.endsWith('"') && !/\\[^n"\\]/.test(source)) return JSON.parse(source);
  if (source === '{}' || source === '[]') return JSON.parse(source);
  if (SIMPLE_SINGLE_QUOTED.test(source)) return source.slice(1, -1);
  return NOT_SIMPLY_PLAIN.test(source) ? undefined : readPlainScalar(source);
}

class BlockReader {
  private readonly text: string;
  private position = 0;
  /** The column of `position`; -1 at the end of a document. */
  private column = 0;
  private values = 0;

  constructor(text: string) {
    this.text = text;
  }

  documents(): unknown[] {
    const documents: unknown[] = [];
    this.skipGap();
    while (this.position < this.text.length) {
      if (this.column === -1) this.skipGap(this.position + '---'.length);
      documents.push(this.column === -1 ? null : this.collection(1));
      if (this.column !== -1) throw new NotBlockStyle();
    }
    return documents;
  }

  private skipGap(from = this.position): void {
    GAP.lastIndex = from;
    GAP.test(this.text);
    this.position = GAP.lastIndex;
    this.column = this.position === 0 ? 0 : this.position - this.text.lastIndexOf('\n', this.position - 1) - 1;
    const isSeparator = this.column === 0 && this.text.startsWith('---\n', this.position);
    if (isSeparator || this.position === this.text.length) this.column = -1;
  }

  private peek(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.position;
    return pattern.exec(this.text);
  }

  private advance([token]: RegExpExecArray): void {
    if (++this.values > YAML_LIMITS.values) throw tooManyValues();
    this.position += token.length;
    this.column += token.length;
  }

  private collection(depth: number): unknown {
    if (depth >= YAML_LIMITS.depth / 2) throw new NotBlockStyle();
    return this.peek(DASH) ? this.sequence(this.column, depth) : this.mapping(this.column, depth);
  }

  private sequence(column: number, depth: number): unknown[] {
    const items: unknown[] = [];
    for (let dash = this.peek(DASH); dash && this.column === column; dash = this.peek(DASH)) {
      this.advance(dash);
      items.push(this.peek(KEY) ? this.collection(depth + 1) : this.scalar(column));
    }
    return items;
  }

  private mapping(column: number, depth: number): Record<string, unknown> {
    const mapping: Record<string, unknown> = {};
    for (let keys = 1; this.column === column; keys++) {
      const token = this.peek(KEY);
      const key = token?.[1];
      if (!token || !key || key in mapping || readPlainScalar(key) !== key) throw new NotBlockStyle();
      if (keys > YAML_LIMITS.keys) throw tooManyKeys();
      this.advance(token);
      this.values++;
      mapping[key] = this.text[this.position] === '\n' ? this.nested(column, depth) : this.scalar(column);
    }
    return mapping;
  }

  private nested(column: number, depth: number): unknown {
    this.skipGap();
    const isInside = this.column > column || (this.column === column && this.peek(DASH));
    return isInside ? this.collection(depth + 1) : null;
  }

  /** The rest of this line, and the lines below that are indented past `column`. */
  private takeLines(column: number): string {
    const { text, position } = this;
    let end = text.indexOf('\n', position);
    for (let next = end + 1; next < text.length; ) {
      const start = next;
      while (text[next] === ' ') next++;
      const isBlank = text[next] === '\n';
      if (!isBlank && next - start <= column) break;
      next = text.indexOf('\n', next) + 1;
      if (next - 1 > start) end = next - 1;
    }
    this.skipGap(end);
    return text.slice(position, end);
  }

  private scalar(column: number): unknown {
    const source = this.takeLines(column);
    const simple = source.includes('\n') ? readLiteral(source) : readOneLine(source);
    if (simple !== undefined && !Number.isNaN(simple)) return simple;
    // A folded or oddly quoted text goes to js-yaml alone, which spares the rest of the file.
    if (!/^(?:[\w"'/]|[|>][1-9-]*\n)/.test(source)) throw new NotBlockStyle();
    const { text } = load(`${' '.repeat(column)}text: ${source}\n`, { schema: KUBECTL_SCHEMA }) as { text: unknown };
    return text;
  }
}

/** The documents, exactly as js-yaml would give them; undefined if the text needs js-yaml. */
export function readBlockStyle(text: string): unknown[] | undefined {
  if (UNUSUAL_CHARACTER.test(text)) return undefined;
  try {
    return new BlockReader(text.endsWith('\n') ? text : `${text}\n`).documents();
  } catch (error) {
    if (error instanceof Refusal) throw error;
    return undefined;
  }
}
