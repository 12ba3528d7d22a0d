import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import yaml from 'js-yaml';
import { describe, expect, it, onTestFinished } from 'vitest';
import * as library from '../../../index.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { fieldsOf, flagsOf, jsonKeysOf, lostFrom, released } from '../support/released-interface.js';

describe(`the interface of release ${released.release}`, () => {
  it.each(Object.entries(released.flags))('keeps the flags of mcfg %s', async (command, flags) => {
    expect(lostFrom(await flagsOf(command), flags)).toEqual([]);
  });

  it.each(Object.entries(released.offlineJson))('keeps the JSON keys of mcfg %s', async (commandLine, keys) => {
    expect(lostFrom(await jsonKeysOf(commandLine), keys)).toEqual([]);
  });

  it.each(Object.entries(released.nodeJson))('keeps the JSON keys of mcfg %s', async (commandLine, keys) => {
    const root = mkdtempSync(join(tmpdir(), 'mcfg-root-'));
    onTestFinished(() => rmSync(root, { recursive: true }));
    expect(lostFrom(await jsonKeysOf(`${commandLine} --root ${root}`), keys)).toEqual([]);
  });

  it.each(Object.entries(released.crds))('keeps the fields of %s', (plural, fields) => {
    const { spec } = yaml.load(readFileSync(packagePath(`manifests/crds/${plural}.yaml`), 'utf8'));
    expect(lostFrom(fieldsOf(spec.versions[0].schema.openAPIV3Schema), fields)).toEqual([]);
  });

  it('keeps its exported values and types', () => {
    expect(lostFrom(Object.keys(library), released.exports)).toEqual([]);
    const exported = readFileSync(packagePath('index.ts'), 'utf8').match(/(?<=export (?:type )?\{)[^}]*/g);
    expect(lostFrom(exported.join().match(/\w+/g), released.types)).toEqual([]);
  });

  it('runs a program that was written against it', () => {
    const ntp = (server) => library.machineConfig('50-ntp', { files: { '/etc/chrony.conf': server } });
    const pools = library.inferPools([ntp('a')]);
    const [before, after] = ['a', 'b'].map(
      (server) =>
        library.renderPool({ pool: pools[0], configs: [ntp(server)], defaults: { osImage: 'os.example/os' } }).rendered,
    );
    const plan = library.planUpdate(library.readDisk(before), library.readDisk(after), {});
    const cluster = { pools, configs: [ntp('a')], nodes: [], machineConfigNodes: [] };

    expect([before, after].map(({ metadata }) => metadata.name)).toEqual(released.renderedNames);
    expect(plan).toMatchObject({ actions: [{ type: 'Reboot' }], drain: true, changes: [{ path: '/etc/chrony.conf' }] });
    expect(library.diffDisks(library.emptyDisk(), library.readDisk(after)).length).toBeGreaterThan(0);
    expect(library.checkReconcilable(before, after)).toEqual([]);
    expect(library.checkMachineConfig(ntp('a'))).toEqual([]);
    expect(library.selectSources(pools[0], [ntp('a')])).toHaveLength(1);
    expect(library.configProgress('50-ntp', cluster, () => true).pools).toMatchObject([{ selects: true }]);
    expect(library.parseYaml(library.printYaml(after))).toEqual([JSON.parse(JSON.stringify(after))]);
  });
});
