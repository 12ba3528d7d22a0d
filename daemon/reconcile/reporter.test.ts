import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { PROTOCOL } from '../../shared/api/node-protocol.js';
import { Reporter } from './reporter.js';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** A reporter, and the phase of each status that it hands over to be written. */
function reporterOn(latencyMs = 1) {
  const phases = [];
  const own = {
    object: {
      metadata: {},
      spec: { protocol: PROTOCOL, configVersion: { desired: 'new' } },
      status: { protocol: PROTOCOL },
    },
    async write(status) {
      own.object.status = status(own.object);
      phases.push(own.object.status.phase);
    },
  };
  const reporter = new Reporter(own, { client: { latencyMs }, signal: new AbortController().signal });
  return { reporter, phases };
}

it('writes a report at once, and none of the quick phases before it', async () => {
  const { reporter, phases } = reporterOn();
  reporter.enter('Preparing');
  await vi.advanceTimersByTimeAsync(2000);
  reporter.enter('Fetching');
  await vi.advanceTimersByTimeAsync(2000);
  await reporter.commit({ ...reporter.report, phase: 'Applying' });
  expect(phases).toEqual(['Applying']);
  await vi.runAllTimersAsync();
  expect(phases).toEqual(['Applying']);
});

it.for([
  [1, 3000],
  [200, 12_000],
  [5000, 30_000],
])('with answers that take %i ms, writes a phase once it has lasted %i ms', async ([latencyMs, patienceMs]) => {
  const { reporter, phases } = reporterOn(latencyMs);
  reporter.enter('Fetching');
  await vi.advanceTimersByTimeAsync(patienceMs - 1);
  expect(phases).toEqual([]);
  await vi.advanceTimersByTimeAsync(1);
  expect(phases).toEqual(['Fetching']);
});
