import { describe, expect, it } from 'vitest';
import { UserError } from '../errors.js';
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

  it('reads a map of over 10,000 keys whole, but gives no lines for it', () => {
    const withKeys = (count) => readYaml(Array.from({ length: count }, (_, at) => `k${at}: 1\n`).join(''));
    expect(withKeys(10_000).lineOf(0, ['k9999'])).toBe(10_000);
    const { documents, lineOf } = withKeys(10_001);
    expect(Object.keys(documents[0])).toHaveLength(10_001);
    expect(lineOf(0, ['k9999'])).toBeUndefined();
  });
});

it('prints in quotes the text that kubectl or another reader would take for something else', () => {
  const texts = ['yes', 'n', '1_000', '0644', '089', '2024-01-02', '1:30', '<<'];
  expect(printYaml({ texts, mode: 420, absent: undefined })).toBe(
    `texts:\n${texts.map((text) => `- "${text}"\n`).join('')}mode: 420\n`,
  );
});
