import { describe, expect, it } from 'vitest';
import { explore } from './explore.js';
import { SAFEGUARDS } from './safeguards.js';
import { SETUPS } from './setups.js';

describe('every order of events keeps the promises, and ends converged', () => {
  it.each(Object.keys(SETUPS))('in the setup %s, with any one disturbance', (name) => {
    const { states, violation } = explore(SETUPS[name], { depth: 1 });
    expect(violation).toBeUndefined();
    expect(states).toBeGreaterThan(100);
  });

  it.each([
    ['masters', ['take m1 down', 'fill the disk of m0', 'delete 40-old']],
    [
      'upstream',
      ['set the budget of worker to 2', 'add a config that daemons refuse', 'set the budget of worker to 1'],
    ],
    ['canary', ['shut the window of worker', 'edit a file on w1', 'add a key']],
    ['defaults', ['add a bad config', 'delete w0']],
    ['defaults', ['add a bad config', 'change a config']],
    ['defaults', ['add a bad config', 'move w0']],
    ['defaults', ['move w0', 'change a config']],
    ['defaults', ['add a node to infra', 'move w0']],
    ['inherit', ['add a bad config', 'delete pool worker']],
    ['inherit', ['pause worker', 'add a bad config']],
    ['side-by-side', ['add a bad config', 'move w0']],
    ['masters', ['add a bad config', 'move m0']],
    ['masters', ['add a bad config', 'add a config that daemons refuse']],
    ['hooks', ['change a config', 'delete pool worker']],
    ['one-node', ['add a node to master', 'reboot pool master']],
  ])('in the setup %s, after: %s', (name, opening) => {
    expect(explore(SETUPS[name], { depth: 0, opening }).violation).toBeUndefined();
  });
});

describe('with one safeguard taken out', () => {
  /** The promise that must break, the setup, and the disturbances. */
  const cases = {
    budget: ['budget', 'defaults', 'edit a file on w0', 'edit a file on w1'],
    quorum: ['quorum', 'split-masters', 'change a config'],
    window: ['window', 'canary', 'shut the window of worker', 'edit a file on w0'],
    pause: ['pause', 'canary', 'pause worker', 'edit a file on w0'],
    halt: ['halt', 'side-by-side', 'add a bad config'],
    'daemon-gate': ['drain', 'defaults', 'change a config'],
    'conditional-start': ['drain', 'defaults', 'change a config', 'the cache of w0 lags', 'uncordon w0 in its drain'],
    'conditional-node': ['cordon', 'defaults', "the controller's cache of Nodes lags", 'change a config', 'cordon w0'],
    'conditional-machine': [
      'budget',
      'masters',
      'add a file that restarts a service',
      "the controller's cache of MachineConfigNodes lags",
      'take m1 down',
    ],
  };

  it.each(SAFEGUARDS)('%s is missed', (without) => {
    const [rule, setup, ...opening] = cases[without];
    expect(explore(SETUPS[setup], { depth: 0, opening }).violation).toBeUndefined();
    expect(explore(SETUPS[setup], { depth: 0, opening, without }).violation).toMatchObject({ rule });
  });

  it('the trace is a shortest one', () => {
    const { trace } = explore(SETUPS.defaults, { depth: 1, opening: ['pause worker'], without: 'pause' }).violation;
    expect(trace.map((line) => line.split(':')[0])).toEqual(['at rest', 'pause worker', 'forge a request by w0']);
  });
});
