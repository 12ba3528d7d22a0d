/** Whole rollouts, with the real decisions and a toy daemon, under any order of progress, faults and new targets. */
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { viewOf } from '../pool/node.js';
import { snapshotOf } from '../pool/snapshot.js';
import { poolStatus } from '../status/pool-status.js';
import { moveChange } from './node-change.js';
import { decide, node, pool, SEEDED, secondsLater } from './testing/objects.js';

const BAD = 'bad';

class Fleet {
  clock = 0;

  constructor(size, spec) {
    this.pool = pool({ target: 'A', ...spec });
    this.machines = Array.from({ length: size }, () => ({ currentConfig: 'A', desiredConfig: 'A', state: 'Done' }));
  }

  get nodes() {
    return this.machines.map((machine, index) => node(`n${index}`, machine));
  }

  /** Nodes that may drain without asking again. */
  get licensed() {
    return this.machines.filter((each) => each.desiredConfig !== each.currentConfig || each.cordoned).length;
  }

  get outOfService() {
    return this.machines.filter(
      (each) => each.desiredConfig !== each.currentConfig || each.cordoned || each.ready === false,
    ).length;
  }

  control() {
    const now = secondsLater(this.clock++);
    const decision = decide(this.pool, this.nodes, { now, rollback: this.pool.spec.configuration.name === 'A' });
    const nodes = this.nodes.map((each) => viewOf(each, []));
    const target = this.pool.spec.configuration;
    const facts = { pool: this.pool, target, targetExists: true, record: {}, nodes, decision, conflicts: [], now };
    this.pool.status = poolStatus({ ...facts, readyOf: () => undefined });
    for (const move of decision.moves) {
      const { annotations } = moveChange(snapshotOf({ pools: [], configs: [] }), this.pool, move, now);
      Object.assign(this.machines[Number(move.node.name.slice(1))], annotations);
    }
  }

  /** One step of a node's update. The bad config fails after the drain, or fails its health check if it has one. */
  advance(index) {
    const machine = this.machines[index];
    const { desiredConfig, currentConfig, desiredDrain, lastAppliedDrain, healthCheck } = machine;
    const update = (fields) => Object.assign(machine, fields);
    if (desiredConfig === currentConfig && !machine.cordoned) return update({ state: 'Done' });
    if (desiredDrain !== `drain-${desiredConfig}`) {
      return update({ state: 'Working', desiredDrain: `drain-${desiredConfig}`, cordoned: true });
    }
    if (lastAppliedDrain !== desiredDrain) return update({ lastAppliedDrain: desiredDrain });
    const verdict = desiredConfig === BAD ? 'Failed' : 'Healthy';
    update({ healthCheck: healthCheck && JSON.stringify({ ...JSON.parse(healthCheck), verdict }) });
    if (desiredConfig === BAD) return update({ state: 'Degraded', harmed: true });
    return update({
      currentConfig: desiredConfig,
      state: 'Done',
      desiredDrain: '',
      lastAppliedDrain: '',
      cordoned: false,
    });
  }

  play([kind, value]) {
    const index = value % this.machines.length;
    if (kind === 'advance') this.advance(index);
    if (kind === 'target') this.pool.spec.configuration = { name: value };
    if (kind === 'flap') this.machines[index].ready = this.machines[index].ready === false;
    if (kind === 'pause') this.pool.spec.paused = !this.pool.spec.paused;
  }

  runToRest() {
    for (let round = 0; round < 8 * this.machines.length + 20; round++) {
      this.control();
      for (const index of this.machines.keys()) this.advance(index);
    }
  }
}

const size = fc.integer({ min: 1, max: 8 });
const limit = fc.integer({ min: 1, max: 4 });
const gates = [{}, { healthTimeout: '1m' }, { healthTimeout: '1m', onFailure: 'Revert' }];
const rollout = fc
  .tuple(fc.constantFrom([], [1], [1, '50%']), fc.constantFrom('0s', '3s'), fc.constantFrom(...gates))
  .map(([steps, soak, gate]) => ({ steps, soak, ...gate }));
const move = fc.oneof(
  { weight: 12, arbitrary: fc.tuple(fc.constant('advance'), fc.nat(7)) },
  { weight: 2, arbitrary: fc.tuple(fc.constant('target'), fc.constantFrom('A', 'B', 'C', BAD)) },
  { weight: 1, arbitrary: fc.tuple(fc.constantFrom('flap', 'pause'), fc.nat(7)) },
);
const moves = fc.array(move, { maxLength: 80, size: 'max' });

it('never takes a node out of service beyond the budget', () => {
  const holds = (count, maxUnavailable, rollout, story) => {
    const fleet = new Fleet(count, { maxUnavailable, rollout });
    for (const each of story) {
      fleet.play(each);
      const before = fleet.outOfService;
      fleet.control();
      expect(fleet.outOfService).toBeLessThanOrEqual(Math.max(before, maxUnavailable));
      expect(fleet.licensed).toBeLessThanOrEqual(maxUnavailable);
    }
  };
  fc.assert(fc.property(size, limit, rollout, moves, holds), SEEDED);
});

it('converges on any good config once the faults stop, with no other help', () => {
  const converges = (count, maxUnavailable, rollout, story, last) => {
    const fleet = new Fleet(count, { maxUnavailable, rollout });
    for (const each of story) {
      fleet.play(each);
      fleet.control();
    }
    Object.assign(fleet.pool.spec, { paused: false, configuration: { name: last } });
    for (const machine of fleet.machines) machine.ready = true;
    fleet.runToRest();
    expect(fleet.pool.status).toMatchObject({
      readyMachineCount: count,
      configuration: { name: last },
      halt: undefined,
    });
  };
  fc.assert(fc.property(size, limit, rollout, moves, fc.constantFrom('A', 'B', 'D'), converges), SEEDED);
});

it('keeps the status consistent with itself', () => {
  const consistent = (count, maxUnavailable, rollout, story) => {
    const fleet = new Fleet(count, { maxUnavailable, rollout });
    for (const each of story) {
      fleet.play(each);
      fleet.control();
      const { status, spec } = fleet.pool;
      const is = (type) => status.conditions.find((condition) => condition.type === type).status === 'True';
      expect(
        status.updatedMachineCount +
          status.updatingMachineCount +
          status.waitingMachineCount +
          status.failedMachineCount,
      ).toBe(count);
      expect(is('Updated')).toBe(status.readyMachineCount === count);
      expect(is('Updated') && (is('Updating') || is('InProgress'))).toBe(false);
      expect(is('Degraded')).toBe(status.degradedMachineCount > 0 || status.halt?.config === spec.configuration.name);
    }
  };
  fc.assert(fc.property(size, limit, rollout, moves, consistent), SEEDED);
});

it('lets a bad config harm only the canary, which Revert brings back', () => {
  const contained = (count, maxUnavailable) => {
    const rollout = { steps: [1], healthTimeout: '1m', onFailure: 'Revert' };
    const fleet = new Fleet(count, { maxUnavailable, rollout, target: BAD });
    fleet.runToRest();
    expect(fleet.machines.filter(({ harmed }) => harmed)).toHaveLength(1);
    expect(fleet.machines.every(({ currentConfig, state }) => currentConfig === 'A' && state === 'Done')).toBe(true);
    expect(fleet.pool.status.halt).toMatchObject({ config: BAD, node: 'n0', revertedTo: 'A' });
  };
  fc.assert(fc.property(size, limit, contained), { ...SEEDED, numRuns: 30 });
});
