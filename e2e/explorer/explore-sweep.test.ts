import { describe, expect, it } from 'vitest';
import { GATE_RULES } from '../../shared/rollout/gate.js';
import { explore, SETUPS } from './explore.js';

describe('every order of events keeps the promises, and ends converged', () => {
  it.each(Object.keys(SETUPS))('in the setup %s, with any one disturbance', (name) => {
    const { states, violation } = explore(SETUPS[name], { depth: 1 });
    expect(violation).toBeUndefined();
    expect(states).toBeGreaterThan(100);
  });

  it.each([
    ['masters', ['take m1 down', 'fill the disk of m0', 'delete 40-old']],
    ['plain', ['set the budget of worker to 2', 'add a config that daemons refuse', 'set the budget of worker to 1']],
    ['canary', ['shut the window of worker', 'edit a file on w1', 'add a key, which needs no reboot']],
  ])('in the setup %s, after: %s', (name, opening) => {
    expect(explore(SETUPS[name], { depth: 0, opening }).violation).toBeUndefined();
  });
});

describe('with one rule of the gate taken out', () => {
  const cases = {
    budget: ['revert', 'edit a file on w0', 'edit a file on w1'],
    quorum: ['split-masters', 'change a config'],
    window: ['revert', 'shut the window of worker', 'edit a file on w0'],
    pause: ['revert', 'pause worker', 'edit a file on w0'],
    halt: ['revert', 'add a bad config'],
  };

  it.each(Object.keys(GATE_RULES))('the promise of %s is broken', (rule) => {
    const [setup, ...opening] = cases[rule];
    const rules = { ...GATE_RULES, [rule]: () => undefined };
    expect(explore(SETUPS[setup], { depth: 0, opening, rules }).violation).toMatchObject({ rule });
  });

  it('gives a shortest trace', () => {
    const rules = { ...GATE_RULES, pause: () => undefined };
    const { trace } = explore(SETUPS.revert, { depth: 1, opening: ['pause worker'], rules }).violation;
    expect(trace.map((line) => line.split(':')[0])).toEqual(['pause worker', 'forge a request by w0']);
  });

  it('finds a cluster that never converges, behind a rule that never opens', () => {
    const rules = { ...GATE_RULES, window: () => ({ message: 'never' }) };
    expect(explore(SETUPS.plain, { depth: 0, opening: ['change a config'], rules }).violation).toMatchObject({
      rule: 'convergence',
    });
  });
});
