import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { UserError } from '../errors.js';
import { YAML_LIMITS } from './limits.js';
import { parseYaml, readYaml } from './parse.js';
import { printYaml } from './print.js';

const faultOf = (text) => readYaml(text).diagnostics[0];

describe('reading YAML', () => {
  it.each([
    ['0644', 420],
    ['0o644', 420],
    ['644', 644],
    ['0x1F', 31],
    ['1_000', 1000],
    ['089', 89],
    ['yes', true],
    ['Off', false],
    ['"yes"', 'yes'],
    ['~', null],
    ['2024-01-02', '2024-01-02'],
    ['1:30', '1:30'],
    ['3.2.0', '3.2.0'],
    ['e5', 'e5'],
  ])('reads %s as %j', (text, value) => {
    expect(parseYaml(`v: ${text}`)).toEqual([{ v: value }]);
  });

  it('leaves out empty documents', () => {
    expect(parseYaml('---\n# nothing\n---\na: 1\n---\n')).toEqual([{ a: 1 }]);
  });

  it('reads JSON values that follow one another', () => {
    expect(parseYaml('{"a": "}\\"{"}\n{\n\t"b": [2]}')).toEqual([{ a: '}"{' }, { b: [2] }]);
  });

  it('reads flow-style YAML that only starts like JSON', () => {
    expect(parseYaml('{a: yes}\n---\n{"b": 0644}')).toEqual([{ a: true }, { b: 420 }]);
  });

  it('lets a merge overwrite the keys above it but not those below, as kubectl does', () => {
    const [{ v }] = parseYaml('x: &x {a: 2, b: 2}\nv:\n  a: 1\n  <<: *x\n  b: 3');
    expect(v).toEqual({ a: 2, b: 3 });
  });

  it('keeps the last of a repeated key, and warns with both lines', () => {
    const { documents, diagnostics } = readYaml('a: 1\nb: 2\na: 3\n');
    expect(documents).toEqual([{ a: 3, b: 2 }]);
    expect(diagnostics).toMatchObject([{ code: 'repeated-key', line: 3, message: expect.stringContaining('line 1') }]);
  });

  it('treats __proto__ as an ordinary key', () => {
    const [{ v }] = parseYaml('x: &x {__proto__: {polluted: 1}}\nv: {<<: *x}');
    expect(Object.keys(v)).toEqual(['__proto__']);
    expect(v.polluted).toBeUndefined();
  });

  it('gives the line of a syntax error without quoting the text around it', () => {
    const fault = faultOf('password: hunter2\n  b: 1\n');
    expect(fault).toMatchObject({ severity: 'error', code: 'syntax-error', line: 2 });
    expect(JSON.stringify(fault)).not.toContain('hunter2');
    expect(() => parseYaml('a: [')).toThrow(UserError);
  });

  it.each([
    ['```yaml\na: 1\n```', 'remove the ```'],
    ['a:\u00a01\nb: 2', 'no-break spaces'],
    ['// note\n{"a": 1,\n "b": 2}', 'no // comments'],
  ])('names the cause in %j, as pasted from a page', (text, hint) => {
    expect(faultOf(text).hint).toContain(hint);
  });

  it.each(['v: .inf', 'v: {{ .Values.role }}', 'v: {<<: 1}'])('refuses %s, as kubectl does', (text) => {
    expect(faultOf(text)).toMatchObject({ severity: 'error', code: 'syntax-error' });
  });
});

describe('finding lines', () => {
  it('follows keys and items, and stops at the nearest that is written', () => {
    const { lineOf } = readYaml('a: 1\n---\nlist:\n-\n- name: x\n\n  mode: 1\n- {b: [1,\n    2]}\n');
    expect(lineOf(1, ['list', '1', 'mode'])).toBe(7);
    expect(lineOf(1, ['list', '1', 'absent'])).toBe(5);
    expect(lineOf(1, ['list', '2', 'b', '1'])).toBe(9);
    expect(lineOf(1, [])).toBe(3);
  });

  it('counts from the top of a JSON stream', () => {
    expect(readYaml('{"a": 1}\n{\n\t"b": {\n\t\t"c": 1}}').lineOf(1, ['b', 'c'])).toBe(4);
  });
});

describe('limits', () => {
  const doubling = (first, next) =>
    [`a0: &a0 ${first}`, ...Array.from({ length: 40 }, (_, i) => `a${i + 1}: &a${i + 1} ${next(`*a${i}`)}`)].join('\n');

  it.each([
    ['aliases that double', doubling('[x]', (alias) => `[${alias}, ${alias}]`)],
    ['many aliases of one long text', `a: &a ${'x'.repeat(1e6)}\nb: [${'*a,'.repeat(100)}]`],
    ['an alias of itself', 'a: &a [*a]'],
    ['many merges', `a: &a {${Array.from({ length: 2000 }, (_, i) => `k${i}: 1`)}}\nb: [${'{<<: *a},'.repeat(600)}]`],
    ['deep YAML', `a: ${'['.repeat(100_000)}`],
    ['deep JSON', '{"a":'.repeat(100_000)],
  ])('refuses %s', (_, text) => {
    expect(faultOf(text)).toMatchObject({ severity: 'error', code: 'input-limit' });
  });

  const numbered = (count, entry) => Array.from({ length: count }, (_, i) => entry(i));
  it.each([
    ['block style', (count) => numbered(count, (i) => `k${i}: 1\n`).join('')],
    ['flow style', (count) => `a: {${numbered(count, (i) => `k${i}: [1]`)}}`],
    ['JSON', (count) => `{${numbered(count, (i) => `"k${i}": {"a": 1}`)}}`],
  ])('reads a map of as many keys as the limit, and refuses one more, in %s', (_, textOf) => {
    expect(readYaml(textOf(YAML_LIMITS.keys)).diagnostics).toEqual([]);
    expect(faultOf(textOf(YAML_LIMITS.keys + 1)).message).toContain('limit of 100000 keys');
  });

  it('does not count the items of a list as keys', () => {
    const items = numbered(2 * YAML_LIMITS.keys + 1, () => '{"a": 1}');
    for (const text of [`[${items}]`, `a: [${items}]`]) expect(readYaml(text).diagnostics).toEqual([]);
  });
});

describe('for any input', () => {
  const pieces = fc.constantFrom(
    ...'a : - ? [ ] { } , " \' &x *x << ! !!int | > # --- ... % \\ 0644'.split(' '),
    ' ',
    '\n',
    '\t',
    ': ',
  );
  const texts = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: pieces, maxLength: 30 }));

  it('the reader never throws, and gives documents or an error', () => {
    fc.assert(
      fc.property(texts, (text) => {
        const { documents, diagnostics, lineOf } = readYaml(text);
        lineOf(0, ['a']);
        if (diagnostics.some(({ severity }) => severity === 'error')) expect(documents).toEqual([]);
        else expect(() => JSON.stringify(documents)).not.toThrow();
      }),
      { seed: 1, numRuns: 5000 },
    );
  });

  it('what is printed reads back the same', () => {
    fc.assert(
      fc.property(fc.oneof(fc.jsonValue(), texts, fc.dictionary(texts, texts)), (generated) => {
        const value = JSON.parse(JSON.stringify({ v: generated }));
        expect(parseYaml(printYaml(value))).toEqual([value]);
      }),
      { seed: 2, numRuns: 3000 },
    );
  });
});
