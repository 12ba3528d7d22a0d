import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { loadAll } from 'js-yaml';
import { expect, it } from 'vitest';
import { node, pool, SEEDED } from '../rollout/testing/objects.js';
import { owedPoolLabels, poolOfNode } from './membership.js';

const ROLES = ['master', 'worker', 'infra', 'gpu'];
const pools = ROLES.map((name) => pool({ name }));

it.each([
  [[], undefined],
  [['worker'], 'worker'],
  [['master', 'worker'], 'master'],
  [['infra'], 'infra'],
  [['infra', 'worker'], 'infra'],
  [['infra', 'master'], 'master'],
  [['infra', 'gpu', 'master'], undefined],
])('puts a node with the roles %j in %s', (roles, expected) => {
  expect(poolOfNode(node('n', { roles }), pools).pool?.metadata.name).toBe(expected);
});

it('names the custom pools that contest a node', () => {
  expect(poolOfNode(node('n', { roles: ['worker', 'infra', 'gpu'] }), pools)).toEqual({ conflict: ['gpu', 'infra'] });
});

it('gives no pool to a Windows node, and no node to an empty selector', () => {
  expect(poolOfNode(node('n', { labels: { 'kubernetes.io/os': 'windows' } }), pools)).toEqual({});
  expect(poolOfNode(node('n'), [pool({ nodeSelector: {} })])).toEqual({});
});

it('does not depend on the order of the pools', () => {
  const shuffled = fc.shuffledSubarray(pools, { minLength: pools.length });
  const sameAnswer = (roles, order) => {
    expect(poolOfNode(node('n', { roles }), order)).toEqual(poolOfNode(node('n', { roles }), pools));
  };
  fc.assert(fc.property(fc.subarray(ROLES), shuffled, sameAnswer), SEEDED);
});

it("owes a custom pool's labels, once, to a new node that booted from its config", () => {
  const on = `rendered-infra-${'0'.repeat(32)}`;
  const owed = (options) => owedPoolLabels(node('n', { on, firstPivotConfig: on, ...options }), pools);
  expect(owed()).toEqual({ 'node-role.kubernetes.io/infra': '' });
  expect(owed({ customPoolLabelsApplied: 'true' })).toBeUndefined();
  expect(owed({ desiredConfig: 'later' })).toBeUndefined();
  expect(owed({ roles: ['worker', 'gpu'] })).toBeUndefined();
});

const defaults = loadAll(readFileSync(new URL('../../manifests/pools.yaml', import.meta.url), 'utf8'));
const withRoles = (roles, value) => ({
  metadata: { name: 'n', labels: Object.fromEntries(roles.map((role) => [`node-role.kubernetes.io/${role}`, value])) },
});

it.each([
  ['kubeadm', ['control-plane'], '', 'master'],
  ['k3s', ['control-plane', 'master'], 'true', 'master'],
  ['RKE2', ['etcd'], 'true', 'master'],
  ['RKE2', ['control-plane', 'etcd', 'worker'], 'true', 'master'],
  ['RKE2', ['worker'], 'true', 'worker'],
  ['OpenShift', ['master'], '', 'master'],
  ['OpenShift', ['worker'], '', 'worker'],
  ['kubeadm', [], '', undefined],
])('has a default pool for the labels of %s: %j', (_, roles, value, expected) => {
  expect(poolOfNode(withRoles(roles, value), defaults).pool?.metadata.name).toBe(expected);
});

it('adds no node to a master pool that asks for an empty label, as those of earlier installs do', () => {
  expect(poolOfNode(withRoles(['control-plane'], ''), pools)).toEqual({});
});
