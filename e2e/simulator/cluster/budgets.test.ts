import { expect, it } from 'vitest';
import { budgetStatus } from './budgets.js';

const pods = ['a', 'b'].map((name) => ({
  metadata: { name },
  status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
}));
const budget = {
  metadata: { name: 'web' },
  spec: { minAvailable: 1 },
  status: { disruptedPods: { a: '2026-01-01T12:00:00Z' } },
};

it('counts a pod as gone from the moment that its eviction is allowed', () => {
  expect(budgetStatus(budget, pods, new Date('2026-01-01T12:00:01Z'))).toMatchObject({
    currentHealthy: 1,
    disruptionsAllowed: 0,
  });
});

it('refunds an eviction that never deleted its pod, which would otherwise block every drain for ever', () => {
  const status = budgetStatus(budget, pods, new Date('2026-01-01T12:01:00Z'));
  expect([status.disruptionsAllowed, status.disruptedPods]).toEqual([1, {}]);
});
