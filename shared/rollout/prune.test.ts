import fc from 'fast-check';
import { expect, it } from 'vitest';
import { PoolAnnotation } from '../api/names.js';
import { findPrunable } from './prune.js';
import { check, node, pool, SEEDED } from './testing/objects.js';

const nameOf = (index) => `rendered-worker-${String(index).padStart(32, '0')}`;
const owner = (kind, name, uid = `uid-${name}`) => [{ kind, name, uid }];
const config = (index, ownerReferences = owner('MachineConfigPool', 'worker')) => ({
  metadata: { name: nameOf(index), creationTimestamp: `2026-01-01T00:00:${10 + index}Z`, ownerReferences },
});
const history = Array.from({ length: 15 }, (_, index) => config(index));
const keeping = (revisionHistoryLimit, rest) =>
  pool({ target: nameOf(14), rollout: { revisionHistoryLimit }, ...rest });
const pruned = (thePool, { configs = history, nodes = [] } = {}) =>
  findPrunable({ pools: [thePool], configs, nodes, machineConfigNodes: [] }).configs.map(
    ({ metadata }) => metadata.name,
  );

it('keeps the target and ten before it by default', () => {
  expect(pruned(keeping(undefined))).toEqual([3, 2, 1, 0].map(nameOf));
});

it('goes by when a config was last the target, not by when it was made', () => {
  const revisions = [13, 0, 14].map((index, at) => ({ name: nameOf(index), revision: at + 1 }));
  const gone = pruned(keeping(1, { status: { revisions } }));
  expect(gone).toContain(nameOf(13));
  expect(gone).not.toContain(nameOf(0));
});

it('never lists a config that a node or the pool names', () => {
  const name = fc.nat(14).map(nameOf);
  const spares = (limit, [current, desired, previous, pin, completed, halted]) => {
    const thePool = keeping(limit, {
      annotations: { [PoolAnnotation.pinnedConfig]: pin },
      status: { configuration: { name: completed }, halt: { config: halted } },
    });
    const nodes = [
      node('n', { on: current, desiredConfig: desired, healthCheck: check({ config: desired, previous }) }),
    ];
    const gone = pruned(thePool, { nodes });
    const wayBack = desired === completed ? current : previous;
    expect(
      gone.filter((each) => [current, desired, wayBack, pin, completed, halted, nameOf(14)].includes(each)),
    ).toEqual([]);
    expect(history.length - gone.length).toBeLessThanOrEqual(limit + 7);
  };
  fc.assert(fc.property(fc.nat(5), fc.array(name, { minLength: 6, maxLength: 6 }), spares), SEEDED);
});

it("never lists what is not the pool's own rendered config", () => {
  const configs = [
    config(0, []),
    config(1, owner('MachineConfigPool', 'worker', 'an-earlier-pool')),
    { metadata: { name: '99-worker-generated', ownerReferences: owner('MachineConfigPool', 'worker') } },
  ];
  expect(pruned(keeping(0), { configs })).toEqual([]);
});

it('lists the MachineConfigNode and taint of a node in no pool, but not of one in two', () => {
  const nodes = [node('left', { roles: [] }), node('contested', { roles: ['a', 'b'] }), node('member')];
  for (const each of nodes) each.spec.taints = [{ key: 'UpdateInProgress', effect: 'PreferNoSchedule' }];
  const machineConfigNodes = nodes.map(({ metadata: { name } }) => ({
    metadata: { name, ownerReferences: owner('Node', name) },
  }));
  const pools = ['worker', 'a', 'b'].map((name) => pool({ name }));
  expect(findPrunable({ pools, configs: [], nodes, machineConfigNodes })).toEqual({
    configs: [],
    machineConfigNodes: [machineConfigNodes[0]],
    taintedNodes: [nodes[0]],
  });
});
