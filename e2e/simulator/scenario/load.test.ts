import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { UserError } from '../../../shared/errors.js';
import { chaosScenario } from './chaos.js';
import { loadScenario, parseScenario } from './load.js';
import { ACTIONS, CLUSTER_FAULTS, NODE_FAULTS } from './scenario.js';

const withSteps = (...steps) => ['version: 1', 'steps:', ...steps.map((step) => `  - ${step}`)].join('\n');

describe('reading a scenario', () => {
  it('reads a file as PowerShell saves it', () => {
    const folder = mkdtempSync(join(tmpdir(), 'mcfg-test-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, 's.yaml'), `\uFEFF${withSteps('delete: x')}`.replaceAll('\n', '\r\n'), 'utf16le');
    expect(loadScenario(join(folder, 's.yaml')).steps).toEqual([{ delete: 'x' }]);
  });

  it('lists every mistake, with its line and field', () => {
    const text = withSteps('fault: {type: meteor}', '{after: soon, delete: x}', 'expect: {reboot: 1}');
    expect(() => parseScenario(text, 's.yaml')).toThrow(
      /s\.yaml:3: steps\[0\]\.fault\.type must be one of: powerCut.*s\.yaml:4: steps\[1\]\.after must be a duration.*s\.yaml:5: steps\[2\]\.expect\.reboot is not a known field/s,
    );
  });

  it.each([
    ['needs exactly one of', withSteps('{delete: x, repair: worker-0}')],
    ['needs exactly one of', withSteps('after: 1s')],
    ['needs a path', withSteps('fault: {type: handEdit}')],
    ['needs `for`', withSteps('fault: {type: slowBoot}')],
    ['takes no node', withSteps('fault: {type: controllerKill, node: worker-0}')],
    ["required property 'apiVersion'", withSteps('apply: [{kind: Pod, metadata: {name: x}}]')],
    ['start must be a time with its offset', 'version: 1\ncluster: {start: Friday}'],
    ['daemonSets[0] must be lower-case', 'version: 1\ncluster: {daemonSets: [Not A Name]}'],
    ['upgrade mcfg', 'version: 2\nnovelty: true'],
    ["required property 'version'", 'steps: []'],
    ['is not a scenario', 'kind: MachineConfig'],
    ['is not a scenario', ''],
    ['s.yaml:2: not valid YAML', 'version: 1\n  steps: ['],
  ])('says "%s"', (words, text) => {
    expect(() => parseScenario(text, 's.yaml')).toThrow(words);
  });

  it('reads a mode as kubectl does', () => {
    expect(
      parseScenario(withSteps('fault: {type: handEdit, path: /x, mode: 0600}'), 's.yaml').steps[0].fault.mode,
    ).toBe(0o600);
  });

  it('says how to find the names', () => {
    expect(() => loadScenario('defualt')).toThrow(expect.objectContaining({ hint: expect.stringContaining('--list') }));
  });

  it('throws nothing but a clear error, whatever the steps hold', () => {
    const step = fc.dictionary(
      fc.constantFrom('apply', 'fault', 'expect', 'when', 'delete'),
      fc.jsonValue({ maxDepth: 2 }),
    );
    const property = fc.property(fc.array(fc.oneof(step, fc.jsonValue()), { maxLength: 3 }), (steps) => {
      try {
        return parseScenario(JSON.stringify({ version: 1, steps }), 's.json').steps.length === steps.length;
      } catch (error) {
        return error instanceof UserError;
      }
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe('a chaos scenario', () => {
  const faultsOf = (seed) => chaosScenario(seed).steps.flatMap(({ fault }) => fault ?? []);

  it('has the same faults for the same seed, and others for another', () => {
    expect(faultsOf(7)).toEqual(faultsOf(7));
    expect(faultsOf(7)).not.toEqual(faultsOf(8));
  });

  it('draws on every kind of fault and action, and is a scenario like any other', () => {
    const seeds = Array.from({ length: 200 }, (_, index) => index + 1);
    expect(new Set(seeds.flatMap(faultsOf).map(({ type }) => type))).toEqual(
      new Set([...NODE_FAULTS, ...CLUSTER_FAULTS]),
    );
    const taken = new Set(seeds.flatMap((seed) => chaosScenario(seed).steps.flatMap(Object.keys)));
    expect(Object.keys(ACTIONS).filter((action) => !taken.has(action))).toEqual(['run', 'mcfg']);
    for (const { name, ...scenario } of seeds.map((seed) => chaosScenario(seed))) {
      expect(parseScenario(JSON.stringify({ version: 1, ...scenario }), 'chaos.json')).toEqual({ name, ...scenario });
    }
  });
});
