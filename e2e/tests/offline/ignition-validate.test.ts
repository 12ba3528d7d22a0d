import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { convertIgnition } from '../../../shared/ignition/convert.js';
import { parseIgnition } from '../../../shared/ignition/parse.js';
import { SEEDED, sources } from '../../../shared/render/testing/arbitraries.js';
import { ignition, poolOf, render } from '../../../shared/render/testing/configs.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { corpus, mcfg } from '../support/cli.js';
import { describeIgnition, ignitionValidate } from '../support/ignition.js';

const convert = (config, version = '3.3.0') => convertIgnition(parseIgnition(config).config, version).config;

async function expectAccepted(config) {
  const { exitCode, all } = await ignitionValidate(config);
  expect(exitCode, all).toBe(0);
  expect(all).not.toMatch(/unused key/i);
}

async function expectSameVerdict(config) {
  const { exitCode, all } = await ignitionValidate(config);
  expect(parseIgnition(config).config !== undefined, `${JSON.stringify(config)}\n${all}`).toBe(exitCode === 0);
  return exitCode === 0;
}

const joined = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 4 }).map((all) => all.join(''));

describeIgnition("Debian's ignition-validate", () => {
  it('accepts what the conformance cases render, converted to 3.3', async () => {
    const lines = readFileSync(packagePath('e2e/conformance/merge.jsonl'), 'utf8').trim().split('\n');
    const rendered = lines.flatMap((line) => render(JSON.parse(line).input.configs, poolOf('infra')).rendered ?? []);
    const converted = rendered.flatMap(({ spec }) => convert(spec.config) ?? []);
    expect(converted.length).toBeGreaterThan(150);
    for (const config of converted) await expectAccepted(config);
  });

  it('accepts random renders in each version that it knows', async () => {
    for (const configs of fc.sample(sources, { ...SEEDED, numRuns: 15 })) {
      const { config } = render(configs, poolOf('infra')).rendered.spec;
      for (const version of ['3.0.0', '3.1.0', '3.2.0', '3.3.0']) await expectAccepted(convert(config, version));
    }
  });

  it.skipIf(!corpus).each(['spec2-cluster.yaml', 'current-cluster.yaml'])('accepts every pool of %s', async (dump) => {
    const rendered = await mcfg(['render', '-f', join(corpus, dump)]);
    const { stdout } = await mcfg(['convert', '-f', '-', '--to', '3.3.0', '-o', 'json'], { input: rendered.stdout });
    const { items } = JSON.parse(stdout);
    expect(items.length).toBeGreaterThan(1);
    for (const { spec } of items) await expectAccepted(spec.config);
  });

  it.each([
    [
      'data URLs',
      fc
        .tuple(
          fc.constantFrom('', ';base64', 'text/plain', 'text', 'font/x', ';a=b'),
          joined('YQ', '==', 'YWJj', '%41', '%', ' ', '_', '|'),
        )
        .map(([header, data]) => ({ files: [{ path: '/a', contents: { source: `data:${header},${data}` } }] })),
    ],
    [
      'units',
      joined('[A]\n', '[A', ']', 'B=1', 'C', '\\\n', '\n', '\r\n', '#', ' ').map((text) => ({
        units: [{ name: 'a.service', contents: `[S]\n${text}` }],
      })),
    ],
  ])('agrees with our parser on random %s, good and bad', async (_, lists) => {
    const verdicts = new Set();
    for (const each of fc.sample(lists, { ...SEEDED, numRuns: 120 }))
      verdicts.add(await expectSameVerdict(ignition(each, '3.3.0')));
    expect(verdicts.size).toBe(2);
  });
});
