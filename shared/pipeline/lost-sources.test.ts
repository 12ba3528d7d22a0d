import { expect, it } from 'vitest';
import { ALLOW_ANNOTATION } from '../api/allow.js';
import { findCondition } from '../api/kubernetes.js';
import { ROLE_LABEL } from '../api/names.js';
import { Cluster } from './testing/cluster.js';

function settled() {
  const cluster = new Cluster({ worker: 2, infra: 1, master: 1 });
  cluster.apply('50-x', 'x');
  cluster.apply('60-infra', 'infra', 'infra');
  for (let step = 0; step < 3; step++) cluster.run(3600);
  cluster.boots = [];
  return cluster;
}

const select = (cluster, pool, ...values) =>
  cluster.patch(pool, { machineConfigSelector: { matchExpressions: [{ key: ROLE_LABEL, operator: 'In', values }] } });
const refusal = (cluster, pool) => findCondition(cluster.pool(pool), 'RenderDegraded').reason;

it.each([
  ['a typo in its selector', 'worker', (cluster) => select(cluster, 'worker', 'workers')],
  ['a typo in the role that it inherits', 'infra', (cluster) => select(cluster, 'infra', 'workers', 'infra')],
  ['a typo in its own role', 'infra', (cluster) => select(cluster, 'infra', 'worker', 'infar')],
  ["a typo in a source's label", 'worker', (cluster) => cluster.apply('50-x', 'x', 'wroker')],
  ['the deletion of every config', 'worker', (cluster) => cluster.configs.splice(0)],
])('holds a pool after %s', (_, pool, mistake) => {
  const cluster = settled();
  mistake(cluster);
  cluster.run(3600);
  expect([refusal(cluster, pool), cluster.boots]).toEqual(['SourcesLost', []]);

  cluster.pool(pool).metadata.annotations = { [ALLOW_ANNOTATION]: 'sources-lost' };
  cluster.run(3600);
  expect(cluster.boots).not.toEqual([]);
});

it('calls off the update that began when the sources went a moment before the rendered configs', () => {
  const cluster = settled();
  const listed = cluster.configs;
  cluster.delete('50-x');
  cluster.control();
  expect(cluster.snapshot.nodes.get('worker-0').inFlight).toBe(true);
  cluster.configs = cluster.configs.filter((config) => !listed.includes(config));
  cluster.run(3600);
  expect([refusal(cluster, 'worker'), cluster.boots]).toEqual(['SourcesLost', []]);
});

it.each([
  ['deleted', (cluster) => cluster.delete('50-x')],
  ['moved to another pool', (cluster) => cluster.apply('50-x', 'x', 'master')],
])('empties a pool whose last config is %s', (_, change) => {
  const cluster = settled();
  change(cluster);
  for (let step = 0; step < 2; step++) cluster.run(3600);
  expect(cluster.boots).toEqual(expect.arrayContaining(['worker-0:', 'worker-1:']));
});
