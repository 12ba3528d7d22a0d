import { describe, expect, it } from 'vitest';
import { NodeAnnotation } from '../../../shared/api/names.js';
import { annotationOf } from '../../../shared/api/node-state.js';
import { machineConfig } from '../base-objects.js';
import { drawBlueprint } from './blueprint.js';

const savedNode = (name, role, config) => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: {
    name,
    labels: { [`node-role.kubernetes.io/${role}`]: '' },
    annotations: { [NodeAnnotation.currentConfig]: config },
  },
});
const names = ({ machines }) => machines.map(({ node }) => node.metadata.name);
const budgets = ({ objects }) =>
  Object.fromEntries(
    objects
      .filter(({ kind }) => kind === 'MachineConfigPool')
      .map(({ metadata, spec }) => [metadata.name, spec.maxUnavailable]),
  );

describe('a blueprint', () => {
  const from = [
    machineConfig('00-master', { role: 'master' }),
    machineConfig('00-worker'),
    { ...machineConfig('rendered-worker-old'), metadata: { name: 'rendered-worker-old' } },
    savedNode('cp', 'master', 'rendered-master-gone'),
    savedNode('ip-10-0-0-1.internal', 'worker', 'rendered-worker-old'),
  ];

  it('has three workers that are Done on what the base config renders to', () => {
    const blueprint = drawBlueprint({});
    expect(names(blueprint)).toEqual(['worker-0', 'worker-1', 'worker-2']);
    for (const { node, config } of blueprint.machines) {
      expect(blueprint.objects).toContain(config);
      expect(['currentConfig', 'desiredConfig', 'state'].map((name) => annotationOf(node, name))).toEqual([
        config.metadata.name,
        config.metadata.name,
        'Done',
      ]);
    }
  });

  it("gives a dump's nodes the disk that they are on, and warns of one that it lacks", () => {
    const { machines, warnings } = drawBlueprint({ from });
    expect(machines.map(({ config }) => config?.metadata.name)).toEqual([undefined, 'rendered-worker-old']);
    expect(warnings).toEqual([expect.stringContaining('cp is on rendered-master-gone')]);
  });

  it.each([
    ['rendered-worker-old', 'drift', 'until it is repaired'],
    ['rendered-worker-new', 'update', 'or its update is called off'],
  ])('keeps a saved node Degraded that wants %s', (desired, failure, words) => {
    const node = savedNode('n', 'worker', 'rendered-worker-old');
    Object.assign(node.metadata.annotations, {
      [NodeAnnotation.desiredConfig]: desired,
      [NodeAnnotation.state]: 'Degraded',
    });
    const { machines, warnings } = drawBlueprint({ from: [...from.slice(0, 3), node] });
    expect([machines[0].failure, ...warnings]).toEqual([failure, expect.stringContaining(words)]);
  });

  it("resizes only a dump's worker pool, and leaves the dump as it was", () => {
    const before = structuredClone(from);
    expect(names(drawBlueprint({ from, nodes: 2 }))).toEqual(['cp', 'worker-0', 'worker-1']);
    expect(from).toEqual(before);
  });

  it("gives a dump's nodes the OS that they say, and new ones the same, unless one is asked for", () => {
    const running = (name, osImage) => ({ ...savedNode(name, 'master', ''), status: { nodeInfo: { osImage } } });
    const saved = [running('a', 'Red Hat Enterprise Linux CoreOS 9.6'), running('b', 'Ubuntu 24.04 LTS')];
    const systems = (spec) => drawBlueprint({ from: saved, nodes: 1, ...spec }).machines.map(({ os }) => os);
    expect(systems({})).toEqual(['coreos', 'debian', 'debian']);
    expect(systems({ os: 'coreos' })).toEqual(['coreos', 'coreos', 'coreos']);
  });

  it('names no OS image for Debian nodes', () => {
    const images = ['coreos', 'debian'].map((os) => drawBlueprint({ os }).machines[0].config.spec.osImageURL);
    expect(images).toEqual(['registry.example/os:base', '']);
  });

  it('sets maxUnavailable on every pool but master', () => {
    expect(budgets(drawBlueprint({ pools: { worker: { maxUnavailable: 1 } }, maxUnavailable: '10%' }))).toEqual({
      master: undefined,
      worker: '10%',
    });
  });

  it('adds a machine that was never managed', () => {
    const { node, config } = drawBlueprint({ nodes: 0, machines: { fresh: { managed: false } } }).machines[0];
    expect([node.metadata.name, node.metadata.annotations, config]).toEqual(['fresh', {}, undefined]);
  });

  it('refuses a node whose name would lead out of the work directory', () => {
    expect(() => drawBlueprint({ from: [savedNode('../x', 'worker', '')] })).toThrow('cannot be the name of a node');
  });

  it('refuses fields for a pool that is not there', () => {
    expect(() => drawBlueprint({ pools: { infra: { paused: true } } })).toThrow('no pool named infra');
  });
});
