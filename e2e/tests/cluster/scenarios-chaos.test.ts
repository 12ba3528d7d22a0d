import { expect, it } from 'vitest';
import { mcfg } from '../support/cli.js';
import { describeCluster } from '../support/cluster.js';

describeCluster('chaos', () => {
  it('converges under chaos, with every promise kept', { timeout: 300_000 }, async () => {
    const { stdout, stderr, exitCode } = await mcfg(['simulate', '--chaos', '3', '--seed', '5', '-o', 'json']);
    expect(exitCode, stderr + stdout).toBe(0);
    const { runs, violations } = JSON.parse(stdout);
    expect(violations).toEqual([]);
    expect(runs.map(({ seed, converged, pools }) => [seed, converged, pools.map(({ updated }) => updated)])).toEqual(
      [5, 6, 7].map((seed) => [seed, true, [2, 3, 4]]),
    );
  });
});
