import { describe, expect, it } from 'vitest';
import { checkMachineStatus, checkPoolStatus } from './status.js';
import { messages, Story } from './testing/histories.js';

const holding = (...types) => types.map((type) => ({ type, status: 'True' }));
const SETTLED = {
  observedGeneration: 1,
  configuration: { name: 'b' },
  machineCount: 2,
  updatedMachineCount: 2,
  readyMachineCount: 2,
  unavailableMachineCount: 0,
  degradedMachineCount: 0,
  updatingMachineCount: 0,
  waitingMachineCount: 0,
  failedMachineCount: 0,
  conditions: holding('Updated'),
};

describe("the rules for a pool's status", () => {
  const judged = (change) =>
    messages(checkPoolStatus(new Story().pool({ status: { ...SETTLED, ...change } }).pool({ status: SETTLED }).events));

  it('accept a settled pool', () => {
    expect(judged({})).toEqual([]);
  });

  it.each([
    ['not every node is ready', { readyMachineCount: 1 }],
    ['not on its target', { configuration: { name: 'a' } }],
    ['both True', { conditions: holding('Updated', 'Updating') }],
    ['listed twice', { conditions: holding('Updated', 'Updated') }],
    ['NodeDegraded disagrees', { degradedMachineCount: 1 }],
    ['one of its causes is', { conditions: holding('RenderDegraded') }],
    ['no cause', { conditions: holding('Degraded') }],
    ['no reason or no message', { conditions: [{ type: 'InProgress', status: 'True', severity: 'Info' }] }],
    ['exceeds machineCount', { unavailableMachineCount: 1 }],
    ['do not add up', { machineCount: 3, conditions: [] }],
    ['disagrees with its count', { nodes: { updating: ['n0'], waiting: [], failed: [] } }],
    ['ahead of the generation', { observedGeneration: 2 }],
  ])('say "%s", even of a status that was corrected since', (words, change) => {
    expect(judged(change)).toEqual([expect.stringContaining(words)]);
  });
});

describe("the rules for a machine's status", () => {
  const judged = (story, status) => messages(checkMachineStatus(story.events, [{ metadata: { name: 'n0' }, status }]));
  const ready = { conditions: holding('Ready'), configVersion: { current: 'a', desired: 'a' } };

  it('accept one that agrees with its Node', () => {
    expect(judged(new Story(), ready)).toEqual([]);
  });

  it('catch one that hides a failure, or names another config', () => {
    expect(judged(new Story().node('n0', { state: 'Degraded' }), ready)).toEqual([
      expect.stringContaining('NodeDegraded disagrees'),
    ]);
    expect(judged(new Story().target('n0').finish('n0'), ready)).toEqual([
      expect.stringContaining('not the one on the Node'),
    ]);
  });

  it('catch a wait that has no severity', () => {
    expect(judged(new Story(), { ...ready, conditions: [{ type: 'Ready', status: 'False' }] })).toEqual([
      expect.stringContaining('no severity'),
    ]);
  });
});
