import { execa } from 'execa';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseYaml } from '../../../shared/yaml/parse.js';
import { printYaml } from '../../../shared/yaml/print.js';
import { findBinaries } from '../../simulator/control-plane/binaries.js';
import { describeCluster } from '../support/cluster.js';

const HEADER = 'apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: sample}\n';

/** The field `v`, as real kubectl reads it. It needs no server for that. */
async function kubectlReads(yaml) {
  const { kubectl } = await findBinaries({});
  const args = ['--kubeconfig=/dev/null', 'label', '--local', '-f', '-', 'read=yes', '-o', 'json'];
  return JSON.parse((await execa(kubectl, args, { input: HEADER + yaml })).stdout).v;
}

const WORDS =
  `0644 0o644 0O644 0x1F -0x1f +0644 0b101 089 08.5 1_000 _1 1_ .5 .5_0 ._5 5. 1e3 1E+3 e5 . + +.5 1e999 1:30
  2024-01-02 2024-01-02T10:00:00Z yes Y n Off oN ~ Null nULL = << 3.2 3.2.0 00 0x 0o8 0xFFFFFFFFFFFFFFFFFF .e5 +inf`.split(
    /\s+/,
  );

describeCluster('YAML beside real kubectl', () => {
  it('reads the same scalars', async () => {
    const numberLike = fc.sample(fc.stringMatching(/^[-+.]?[0-9][0-9_.eoxb]{0,5}$/), { seed: 3, numRuns: 2000 });
    const yaml = `v:\n${[...WORDS, ...numberLike].map((word) => `- ${word}\n`).join('')}`;
    // kubectl's JSON has no negative zero.
    const withoutSign = (values) => values.map((value) => (value === 0 ? 0 : value));
    expect(withoutSign(parseYaml(yaml)[0].v)).toEqual(withoutSign(await kubectlReads(yaml)));
  });

  it('reads the same merges, tags, repeated keys and line ends', async () => {
    const yaml = `x: &x {a: 2, b: 2}
z: &z {a: 3}
v:
- {a: 1, <<: *x, b: 1}
- {<<: [*x, *z]}
- {<<: *x, <<: *z}
- {"<<": 1}
- {a: 1, a: 2}
- {1: a, yes: b, 0644: c}
- [!!str 12, !!int "12", !!binary aGk=, !custom 12]
- |\r\n  one\r\n  two\r\n`;
    expect(parseYaml(yaml)[0].v).toEqual(await kubectlReads(yaml));
  });

  it('prints what kubectl reads back the same', async () => {
    const unit = fc.constantFrom(
      ...WORDS,
      ...' \n\t\r#:-"\'\\|>&*!%@`[{,?',
      '---',
      '...',
      '\u0085',
      '\u2028',
      '\ufeff',
      '\u00a0',
      '😀',
    );
    const text = fc.oneof(fc.string({ unit, maxLength: 5 }), fc.string({ unit: 'binary' }));
    const v = [
      WORDS,
      Object.fromEntries(WORDS.map((word) => [word, 1])),
      [1e21, 1e-7, -1.5, 420],
      ...fc.sample(fc.oneof(text, fc.record({ text })), { seed: 4, numRuns: 4000 }),
    ];
    expect(await kubectlReads(printYaml({ v }))).toEqual(v);
  });
});
