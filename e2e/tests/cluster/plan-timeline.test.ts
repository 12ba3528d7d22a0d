import fc from 'fast-check';
import { expect, it } from 'vitest';
import { file, machineConfig } from '../../../shared/disk/testing/configs.js';
import { describeCluster } from '../support/cluster.js';
import { exampleCluster, mcfgJson, written } from '../support/offline.js';
import { planInProcess } from '../support/plan.js';

const TEN_MINUTES = 600_000;
/** Its default policy is to do nothing. */
const KEY = '/etc/machine-config-daemon/no-reboot/containers-gpg.pub';
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });

const window = fc.record({
  days: maybe(fc.subarray(['Mon', 'Wed', 'Sat', 'Sun'], { minLength: 1 })),
  start: fc.constantFrom('01:00', '23:30'),
  end: fc.constantFrom('01:30', '02:10'),
  timeZone: maybe(fc.constantFrom('Europe/Berlin', 'America/New_York')),
});
const pool = (most) =>
  fc.record({
    size: fc.integer({ min: 1, max: most }),
    change: fc.constantFrom('Reboot', 'Reboot', 'Reboot', 'None', undefined),
    spec: fc.record({
      paused: fc.constantFrom(false, false, false, false, true),
      maxUnavailable: fc.constantFrom(1, 2, '50%'),
      rollout: fc.record({
        steps: maybe(fc.constantFrom([], [1, 3], ['50%'])),
        soak: fc.constantFrom('0s', '20m', '26h'),
        settle: maybe(fc.constant('30m')),
        maintenanceWindows: maybe(fc.array(window, { minLength: 1, maxLength: 2 })),
      }),
    }),
  });
const rollouts = fc.record({
  pools: fc.record({ master: pool(3), infra: pool(2), worker: pool(4) }),
  nodeTime: fc.constantFrom('10m', '20m'),
  // The clocks go forward in New York on the 14th, and in Berlin on the 28th.
  start: fc.integer({ min: 0, max: 28 * 144 }).map((at) => new Date(Date.parse('2027-03-01') + at * TEN_MINUTES)),
});

function argumentsFor({ pools, nodeTime, start }) {
  const dump = exampleCluster((named, items) => {
    for (const [name, { size, spec }] of Object.entries(pools)) {
      Object.assign(named(name).spec, JSON.parse(JSON.stringify(spec)));
      const nodes = items.filter(({ kind, metadata }) => kind === 'Node' && metadata.name.startsWith(name));
      for (const node of nodes.slice(size)) items.splice(items.indexOf(node), 1);
    }
  });
  const fields = { Reboot: (role) => ({ kernelArguments: [role] }), None: (role) => ({ files: [file(KEY, role)] }) };
  const changes = Object.entries(pools).flatMap(([role, { change = role === 'worker' && 'Reboot' }]) =>
    change ? machineConfig({ name: `60-${role}`, role, ...fields[change](role) }) : [],
  );
  return ['--from', dump, '-f', written(changes), '--start', start.toISOString(), '--node-time', nodeTime];
}

/** Every setting is a multiple of ten minutes. The simulator adds the real seconds that its work takes. */
function rounded({ start, end, nodes, waits }) {
  const time = (text) => text && new Date(Math.round(Date.parse(text) / TEN_MINUTES) * TEN_MINUTES).toISOString();
  const lines = (list) =>
    list.map(({ name, pool, action, reason, start, end }) => [pool, name, action, reason, time(start), time(end)]);
  const lasting = lines(waits).filter((line) => line[4] !== line[5]);
  return {
    start: time(start),
    end: time(end),
    nodes: lines(nodes).map(String).sort(),
    waits: lasting.map(String).sort(),
  };
}

describeCluster('the timeline of plan', () => {
  const seed = Number(process.env.MCFG_SEED ?? 1);
  const cases = fc.sample(fc.noBias(rollouts), { seed, numRuns: Number(process.env.MCFG_TIMELINES ?? 3) });

  it.each(cases.map((each, index) => [index, each]))('is that of simulate, for random pools: %i', async (_, given) => {
    const args = argumentsFor(given);
    const [plan, simulation] = [await planInProcess('--timeline', ...args), await mcfgJson(['simulate', ...args])];
    expect(simulation.json, simulation.stderr).toBeDefined();
    expect(rounded(plan.json.timeline), JSON.stringify(given)).toEqual(rounded(simulation.json.timeline));
  });
});
