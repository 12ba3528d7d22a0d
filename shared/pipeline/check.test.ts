import { expect, it } from 'vitest';
import { describeDiagnostic } from '../diagnostic.js';
import { renderPool } from '../render/render.js';
import { versionOf } from '../rollout/source-change.js';
import { pool } from '../rollout/testing/objects.js';
import { checkTargetChange } from './check.js';

const everything = pool({ machineConfigSelector: { matchLabels: { all: 'yes' } } });
const source = (name, devices = [], generation = 1) => ({
  metadata: { name, uid: name, generation, labels: { all: 'yes' } },
  spec: { config: { ignition: { version: '3.2.0' }, storage: { disks: devices.map((device) => ({ device })) } } },
});
const render = (configs) =>
  renderPool({ pool: everything, configs, defaults: { osImage: '', extensionsImage: '' } }).rendered;
const refusal = (before, sources, previousSources = before.map(versionOf)) =>
  checkTargetChange({ from: render(before), to: render(sources), previousSources, sources })
    .map(describeDiagnostic)
    .join();

const installed = source('50-installed', ['/dev/sda']);

it('blames the source that changed, not one that has always set the section', () => {
  expect(refusal([installed], [source('10-new', ['/dev/sdb']), installed, source('90-fine')])).toMatch(
    /^10-new: spec.config.storage.disks/,
  );
});

it('names a source whose removal, or whose edit, took a section away', () => {
  expect(refusal([installed], [])).toContain('after the removal of 50-installed');
  expect(refusal([installed], [source('50-installed', [], 2)])).toContain('after the change to 50-installed');
});

it('goes by what each source sets where upstream recorded no versions', () => {
  const sources = [source('50-installed', ['/dev/sdb']), source('90-fine')];
  expect(refusal([installed], sources, [{ name: '50-installed' }, { name: '90-fine' }])).toMatch(/^50-installed: /);
});

it('finds nothing wrong with a change that leaves the section alone', () => {
  expect(refusal([installed], [installed, source('90-fine')])).toBe('');
});
