import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { groupByKind } from '../api/kinds.js';
import { firstRecord, recordedPart } from '../pool/record.js';
import { haltOf, pinOf } from '../pool/state.js';
import { evaluate } from './evaluate.js';
import { Cluster } from './testing/cluster.js';

const stored = readFileSync(new URL('testing/pinned-and-halted-b047812.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

/** What release b047812 left in a sandbox: infra pinned by `rollout undo`, and worker halted on 50-bad and reverted. */
function upgraded() {
  const cluster = new Cluster({});
  const { pools, configs, nodes, controllerConfigs } = groupByKind(structuredClone(stored));
  Object.assign(cluster, {
    pools,
    configs,
    nodes,
    controllerConfig: controllerConfigs[0],
    rollouts: pools.map(firstRecord),
  });
  for (const { metadata } of nodes) cluster.write(metadata.name, {});
  cluster.run();
  for (const record of cluster.rollouts) record.status = recordedPart(cluster.pool(record.metadata.name).status);
  return cluster;
}

const storedPool = (name) =>
  stored.find(({ kind, metadata }) => kind === 'MachineConfigPool' && metadata.name === name);
const history = ({ status }) => status.revisions.map(({ revision, name, failed }) => [revision, name, failed]);

function recreatePools(cluster) {
  cluster.pools = cluster.pools.map(({ metadata: { name }, spec: { configuration: _, ...spec } }) => ({
    metadata: { name },
    spec,
  }));
  cluster.pools = cluster.snapshot.pools;
}

function recreateSource(cluster) {
  const renew = (config) => ({ ...config, metadata: { ...config.metadata, uid: 'another' } });
  cluster.configs = cluster.configs.map((config) => (config.metadata.name === '50-bad' ? renew(config) : config));
}

describe('the pin, the halt and the history that b047812 stored', () => {
  it.each([
    ['the upgrade', () => undefined],
    ['pools that are then deleted and created again', recreatePools],
    ['a bad source that is then deleted and created again', recreateSource],
    ['an unrelated change', (cluster) => cluster.apply('60-other', 'other', 'worker')],
  ])('outlive %s', (what, happen) => {
    const cluster = upgraded();
    happen(cluster);
    cluster.run(3600);
    expect(pinOf(cluster.pool('infra'))).toBe(pinOf(storedPool('infra')));
    expect(haltOf(cluster.pool('worker'))).toMatchObject(storedPool('worker').status.halt);
    expect(cluster.pool('worker').status.suspects).toMatchObject([{ sources: [{ name: '50-bad' }] }]);
    for (const name of ['worker', 'infra']) {
      const added = what === 'an unrelated change' ? -1 : undefined;
      expect(history(cluster.pool(name)).slice(0, added)).toEqual(history(storedPool(name)));
    }
    expect(cluster.snapshot.nodes.all().filter(({ inFlight }) => inFlight)).toEqual([]);
    expect(cluster.boots).toEqual([]);
  });

  it('count the config that the pool had completed as proven', () => {
    const { configuration } = storedPool('worker').status;
    expect(upgraded().pool('worker').status).toMatchObject({
      proven: configuration.name,
      newNodeConfig: configuration.name,
    });
  });
});

it('leaves in Git a pin that a new pool brings in its annotation', () => {
  expect(firstRecord({ ...storedPool('infra'), status: undefined }).spec).toEqual({});
});

it('holds a failed change in other pools, if the controller stopped when only the record had the halt', () => {
  const cluster = new Cluster({ infra: 1, worker: 1 });
  cluster.patch('infra', { paused: true, rollout: {} });
  cluster.apply('50-x', 'bad');
  cluster.run();
  cluster.rollouts = [firstRecord(cluster.pool('worker'))];
  Object.assign(cluster.pool('worker').status, { halt: undefined, failures: undefined, suspects: undefined });
  cluster.patch('infra', { paused: false });
  const { changes } = evaluate(cluster.snapshot, cluster.pool('infra'), cluster.now);
  expect(changes).toEqual([]);
});
