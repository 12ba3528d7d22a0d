import fc from 'fast-check';
import { dump, loadAll } from 'js-yaml';
import { expect, it } from 'vitest';
import { readBlockStyle } from './block-style.js';
import { printYaml } from './print.js';
import { KUBECTL_SCHEMA } from './schema.js';

const RUNS = Number(process.env.MCFG_YAML_RUNS ?? 5000);
const FRAGMENTS = [
  'a',
  'b c',
  'yes',
  '0644',
  '.inf',
  '~',
  ':',
  ': ',
  '- ',
  '-',
  '#',
  ' #',
  '"',
  "'",
  '\\',
  '\\n',
  '|',
  '|-',
  '>',
  '|+',
  '|2',
  '{}',
  '[]',
  '---',
  '...',
  '&x',
  '*x',
  '? ',
  'é',
  ' ',
  '  ',
  '\n',
  '\n\n',
  '\n  ',
];
const text = fc.string({ unit: fc.constantFrom(...FRAGMENTS), maxLength: 4 });
const { value } = fc.letrec((self) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(text, fc.constantFrom('word', 'two\nlines\n', 'a b '.repeat(12).trim(), 7, null)),
    self('map'),
    fc.array(fc.oneof(text, self('map')), { maxLength: 3 }),
  ),
  map: fc.dictionary(fc.constantFrom('a', 'b', 'c.d/e'), self('value'), { noNullPrototype: true }),
}));

/** The share of texts that the fast reader took. */
function compareWithJsYaml(texts) {
  let taken = 0;
  fc.assert(
    fc.property(texts, (yaml) => {
      const documents = readBlockStyle(yaml);
      if (documents === undefined) return;
      taken++;
      const expected = loadAll(yaml, null, { schema: KUBECTL_SCHEMA });
      // With nothing but comments, js-yaml sees one empty document.
      expect(documents).toEqual(documents.length === 0 && expected[0] === null ? [] : expected);
    }),
    { seed: 5, numRuns: RUNS },
  );
  return taken / RUNS;
}

const printed = fc
  .tuple(value, fc.boolean())
  .map(([v, ours]) => (ours ? printYaml({ v }) : dump({ v }, { lineWidth: 20, noRefs: true })));

it('reads what printers write just as js-yaml does', () => {
  expect(compareWithJsYaml(printed)).toBeGreaterThan(0.8);
});

it('reads damaged text just as js-yaml does, or leaves it to js-yaml', () => {
  const edit = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom('', ...FRAGMENTS));
  const damage = (yaml, [at, cut, insert]) =>
    yaml.slice(0, at % (yaml.length + 1)) + insert + yaml.slice((at % (yaml.length + 1)) + cut);
  const damaged = fc
    .tuple(printed, fc.array(edit, { minLength: 1, maxLength: 3 }))
    .map(([yaml, edits]) => edits.reduce(damage, yaml));
  expect(compareWithJsYaml(damaged)).toBeGreaterThan(0.05);
});

it('reads arbitrary lines just as js-yaml does, or leaves them to js-yaml', () => {
  const line = fc.tuple(
    fc.constantFrom('', '', ' ', '  ', '    '),
    fc.constantFrom('a:', 'b: ', 'c: ', 'd: |', '- ', '- e: ', '# ', '---', ''),
    fc.oneof(fc.constant(''), fc.constant('x'), text),
  );
  const lines = fc.array(line, { maxLength: 5 }).map((parts) => parts.map((each) => each.join('')).join('\n'));
  expect(compareWithJsYaml(lines)).toBeGreaterThan(0.1);
});
