import { expect, it } from 'vitest';
import { machineStatus } from './machine-status.js';

const NOON = new Date('2026-01-01T12:00:00Z');
const LATER = new Date('2026-01-01T13:00:00Z');
const REBOOTING = { drain: true, reboot: true, healthCheck: false };
const QUIET = { drain: false, reboot: false, healthCheck: false };

const statusOf = ({ shape, drainBlock, ...report }, status = undefined, now = NOON) =>
  machineStatus(
    { current: 'a', desired: 'b', phase: 'Idle', request: drainBlock && { operation: 'x' }, ...report },
    { shape },
    { metadata: { name: 'n', generation: 2 }, spec: { configVersion: {}, operation: { id: 'x' }, drainBlock }, status },
    now,
  );
const statuses = ({ conditions }) => Object.fromEntries(conditions.map(({ type, status }) => [type, status]));
const ready = ({ conditions }) => conditions.find(({ type }) => type === 'Ready');

it('shows the phases behind, at and ahead of a drain', () => {
  const status = statusOf({ phase: 'Draining', shape: REBOOTING });
  expect(statuses(status)).toMatchObject({
    UpdatePrepared: 'True',
    Drained: 'Unknown',
    RebootedNode: 'False',
    Updated: 'False',
  });
  expect(ready(status)).toMatchObject({ status: 'False', reason: 'Draining', severity: 'Info' });
});

it('leaves out the phases that an update does not have', () => {
  const types = Object.keys(statuses(statusOf({ current: 'b', shape: QUIET })));
  expect(types).toContain('UpdatePostActionComplete');
  for (const absent of ['Cordoned', 'Drained', 'RebootedNode', 'Uncordoned', 'HealthVerified'])
    expect(types).not.toContain(absent);
});

it('raises the worst cause into Ready', () => {
  const blocked = { phase: 'Draining', shape: REBOOTING, drainBlock: { pod: 'a/b', message: 'budget a/db holds a/b' } };
  expect(ready(statusOf(blocked))).toMatchObject({
    reason: 'DrainBlocked',
    severity: 'Warning',
    message: 'budget a/db holds a/b',
  });
  const problem = { reason: 'NoSpace', message: 'differs', severity: 'Error' };
  expect(ready(statusOf({ ...blocked, problem }))).toMatchObject(problem);
});

it('is not Ready before it has a config', () => {
  expect(ready(statusOf({ current: '', desired: '' }))).toMatchObject({ status: 'False', reason: 'NoConfig' });
});

it('gives a restarted daemon the very status that is stored, so that it writes nothing', () => {
  const stored = statusOf({ current: 'b', shape: REBOOTING });
  expect(statusOf({ current: 'b' }, stored, LATER)).toEqual(stored);
});

it('never lowers observedGeneration, which upstream runs one ahead', () => {
  expect(statusOf({}, { observedGeneration: 3 }).observedGeneration).toBe(3);
});
