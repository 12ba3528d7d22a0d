import { expect, it } from 'vitest';
import { isIrreplaceable, lastController, SAFE_TO_EVICT_ANNOTATION } from './drain.js';

const budget = (namespace, selector) => ({ metadata: { namespace }, spec: { selector } });

it.each([
  ['no owner', {}, {}, [], true],
  ['an owner that is no controller', { ownerReferences: [{ kind: 'ConfigMap' }] }, {}, [], true],
  ['safe-to-evict false', { annotations: { [SAFE_TO_EVICT_ANNOTATION]: 'false' } }, {}, [], true],
  ['a budget in another namespace', {}, {}, [budget('other', {})], true],
  ['a budget with no selector', {}, {}, [budget('default')], true],
  ['a controller', { ownerReferences: [{ kind: 'Job', controller: true }] }, {}, [], false],
  ['a budget for its whole namespace', {}, {}, [budget('default', {})], false],
  ['its work done', {}, { phase: 'Succeeded' }, [], false],
])('judges a pod with %s', (_, metadata, status, budgets, expected) => {
  expect(isIrreplaceable({ metadata: { namespace: 'default', ...metadata }, status }, () => budgets)).toBe(expected);
});

const pod = (name, nodeName, { ready = 'True', ...metadata } = {}) => ({
  metadata: { name, creationTimestamp: '2026-01-02T00:00:00Z', ...metadata },
  spec: { nodeName },
  status: { conditions: [{ type: 'Ready', status: ready }] },
});

it.each([
  ['ready in service', pod('other', 'free'), undefined],
  ['on a cordoned node', pod('other', 'cordoned'), 'mine'],
  ['not ready', pod('other', 'free', { ready: 'False' }), 'mine'],
  ['being deleted', pod('other', 'free', { deletionTimestamp: '2026-01-03T00:00:00Z' }), 'mine'],
  ['older, on the same node', pod('other', 'draining', { creationTimestamp: '2026-01-01T00:00:00Z' }), 'other'],
])('spares the right controller when the other replica is %s', (_, other, spared) => {
  const kept = lastController('draining', [pod('mine', 'draining'), other], (node) => node !== 'free');
  expect(kept?.metadata.name).toBe(spared);
});
