import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, it } from 'vitest';
import { registryOf } from '../shared/runtime/metrics.js';
import { DaemonMetrics, parseOsRelease, watchKubelet } from './metrics.js';

const DONE = { state: 'Done', reason: '', currentConfig: 'a', desiredConfig: 'a', driftedPaths: 0 } as const;

/** The samples after these reports, made one second apart from time 1. */
async function scrape(...reports) {
  const metrics = new DaemonMetrics();
  const registry = registryOf(metrics.list());
  for (const [index, report] of reports.entries()) {
    metrics.record({ ...DONE, ...report }, index + 1);
    await registry.metrics();
  }
  return (await registry.metrics()).split('\n');
}

it('shows only the present state, and when it began', async () => {
  const lines = await scrape({}, { state: 'Working' }, { state: 'Working' });
  expect(lines.filter((line) => line.startsWith('mcd_state'))).toEqual(['mcd_state{state="Working",reason=""} 2']);
});

it('keeps the time at which drift was first found until it is repaired', async () => {
  const drift = (driftedPaths) => ({ state: 'Degraded', reason: 'OnDiskStateMismatch', driftedPaths });
  expect(await scrape({}, drift(1), drift(2))).toEqual(
    expect.arrayContaining(['mcd_config_drift 2', 'mcd_drifted_paths 2']),
  );
  expect(await scrape(drift(1), {})).toContain('mcd_config_drift 0');
});

it.each([
  ['RebootFailed', 'mcd_reboots_failed_total'],
  ['OsUpdateFailed', 'mcd_pivot_errors_total'],
])('counts each %s in %s until the node is Done', async (reason, name) => {
  const failed = { state: 'Degraded', reason };
  expect(await scrape(failed, failed, { state: 'Working' }, failed)).toContain(`${name} 2`);
  expect(await scrape(failed, {})).toContain(`${name} 0`);
});

it('reads os-release with or without quotes', () => {
  expect(parseOsRelease('VARIANT_ID=coreos\nID=rhel\nVERSION_ID="9.6"\n')).toEqual({ os: 'rhel', version: '9.6' });
  expect(parseOsRelease('')).toEqual({ os: '', version: '' });
});

it('counts failed probes in a row, whether the kubelet says no or says nothing', async () => {
  const answers = [500, 'hang up', 500, 200, 503];
  const kubelet = createServer((request, response) => {
    const answer = answers.shift();
    if (answer === 'hang up') request.destroy();
    else response.writeHead(answer).end();
  });
  await once(kubelet.listen(0, '127.0.0.1'), 'listening');
  const stopping = new AbortController();
  const counts = [];
  await watchKubelet(
    `http://127.0.0.1:${kubelet.address().port}`,
    { signal: stopping.signal, intervalMs: 1 },
    (failures) => {
      counts.push(failures);
      if (answers.length === 0) stopping.abort();
    },
  );
  kubelet.close();
  expect(counts).toEqual([1, 2, 3, 0, 1]);
});
