import fc from 'fast-check';
import { expect, it } from 'vitest';
import { isError } from '../diagnostic.js';
import { readDisk } from '../disk/read.js';
import { UserError } from '../errors.js';
import { convertIgnition } from '../ignition/convert.js';
import { decodeContents } from '../ignition/data-url.js';
import { SPEC2 } from '../ignition/fields-spec2.js';
import { SPEC3 } from '../ignition/fields-spec3.js';
import { parseIgnition } from '../ignition/parse.js';
import { decodeIgnitionPayload } from '../ignition/payload.js';
import { scanUnit } from '../ignition/unit-syntax.js';
import { diffDisks } from '../update/diff.js';
import { checkMachineConfig } from './check.js';
import { checkConfigSet } from './check-set.js';
import { looselyShaped, SEEDED, sources, spec2Config, spec3Config } from './testing/arbitraries.js';
import { machineConfig, poolOf, render } from './testing/configs.js';

const INFRA = poolOf('infra');
const diskOf = (config) => readDisk(machineConfig('50-x', { config }));
const convert = (config, version) => convertIgnition(parseIgnition(config).config, version).config;

it('renders the same config whatever the order of its input, and modifies none of it', () => {
  const shuffled = sources.chain((all) =>
    fc.tuple(fc.constant(all), fc.shuffledSubarray(all, { minLength: all.length })),
  );
  const property = fc.property(shuffled, ([configs, reordered]) => {
    const before = JSON.stringify(configs);
    const { rendered } = render(configs, INFRA);
    expect(rendered).toBeDefined();
    expect(render(reordered, INFRA).rendered).toStrictEqual(rendered);
    expect(JSON.stringify(configs)).toBe(before);
  });
  fc.assert(property, SEEDED);
});

it('gives the same disk for a spec 2 config and its conversion', () => {
  const property = fc.property(spec2Config, fc.constantFrom('3.0.0', '3.5.0'), (config, version) => {
    const converted = convert(config, version);
    expect(converted.ignition.version).toBe(version);
    expect(diffDisks(diskOf(config), diskOf(converted))).toEqual([]);
  });
  fc.assert(property, SEEDED);
});

it('gives the same files for a spec 3 config and its way back to spec 2', () => {
  const property = fc.property(spec3Config, (config) => {
    const converted = convert(config, '2.2.0');
    expect(parseIgnition(converted).config?.version).toBe('2.2.0');
    expect(diskOf(converted).entries).toEqual(diskOf(config).entries);
  });
  fc.assert(property, SEEDED);
});

it('renders only what parses again, unchanged, and renders to itself', () => {
  const property = fc.property(sources, (configs) => {
    const { rendered } = render(configs, INFRA);
    expect(parseIgnition(rendered.spec.config).config?.config).toStrictEqual(rendered.spec.config);
    expect(render([machineConfig('00-all', rendered.spec)], INFRA).rendered).toStrictEqual(rendered);
  });
  fc.assert(property, SEEDED);
});

it('reports on any value in any field without throwing, and renders none that it finds invalid', () => {
  const versioned = (shape, versions) =>
    fc
      .tuple(looselyShaped(shape), fc.constantFrom(...versions))
      .map(([config, version]) => ({ ...config, ignition: { version } }));
  const config = fc.oneof(
    versioned(SPEC2, ['2.0.0', '2.2.0', '2.4.0']),
    versioned(SPEC3, ['3.0.0', '3.5.0', '3.6.0']),
    looselyShaped(SPEC3),
    fc.jsonValue(),
  );
  const spec = fc.oneof({ weight: 9, arbitrary: fc.record({ config }) }, fc.jsonValue());
  const property = fc.property(spec, (value) => {
    const source = machineConfig('50-x', value);
    const { rendered } = render([source]);
    checkConfigSet([source], [INFRA]);
    const parsed = parseIgnition(value?.config);
    if (parsed.config) convertIgnition(parsed.config, '2.2.0');
    if (checkMachineConfig(source).some(isError)) expect(rendered).toBeUndefined();
    if (rendered) expect(parseIgnition(rendered.spec.config).config).toBeDefined();
  });
  fc.assert(property, { ...SEEDED, numRuns: 1000 });
});

it('reads arbitrary text as a unit, a data URL or a whole config with no error but a UserError', () => {
  const pieces = fc.constantFrom(
    'data:',
    ';base64',
    ',',
    '%',
    '=',
    '[',
    ']',
    '\n',
    '\\',
    '#',
    '"',
    '{',
    '}',
    '1.',
    'H4sI',
  );
  const text = fc.array(fc.oneof(pieces, fc.string({ unit: 'binary', maxLength: 3 }))).map((all) => all.join(''));
  const property = fc.property(text, (input) => {
    expect(scanUnit(input).fault ?? 'line 1 ').toMatch(/^line \d+ /);
    expect(parseIgnition(input).config).toBeUndefined();
    for (const read of [
      () => decodeContents({ source: `data:${input}`, compression: 'gzip' }),
      () => decodeIgnitionPayload(Buffer.from(input)),
    ]) {
      try {
        read();
      } catch (error) {
        expect(error).toBeInstanceOf(UserError);
      }
    }
  });
  fc.assert(property, { ...SEEDED, numRuns: 1000 });
});
