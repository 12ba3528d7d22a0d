import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { YAML_LIMITS } from './limits.js';
import { parseYaml, readYaml } from './parse.js';
import { printYaml } from './print.js';

const faultOf = (text) => readYaml(text).diagnostics[0];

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
      { seed: 1, numRuns: 2500 },
    );
  });

  it('what is printed reads back the same', () => {
    fc.assert(
      fc.property(fc.oneof(fc.jsonValue(), texts, fc.dictionary(texts, texts)), (generated) => {
        const value = JSON.parse(JSON.stringify({ v: generated }));
        expect(parseYaml(printYaml(value))).toEqual([value]);
      }),
      { seed: 2, numRuns: 1000 },
    );
  });
});
