import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { packagePath } from '../../../shared/runtime/package.js';
import { shippedScenarioNames } from '../../simulator/scenario/load.js';
import { mcfg } from '../support/cli.js';
import { describeCluster } from '../support/cluster.js';
import { testDirectory } from '../support/processes.js';

const LONG = 300_000;

async function simulate(...args) {
  const { stdout, stderr, exitCode } = await mcfg(['simulate', ...args, '-o', 'json']);
  expect(exitCode, stderr + stdout).toBe(0);
  return JSON.parse(stdout);
}

it('--list names and describes every shipped scenario', async () => {
  const { stdout } = await mcfg(['simulate', '--list']);
  for (const name of shippedScenarioNames()) expect(stdout).toMatch(new RegExp(`^${name} +\\w`, 'm'));
});

describeCluster('scenarios', () => {
  // The report's test runs rough-weather and two-releases, and the test of `npm start` runs the default.
  const names = shippedScenarioNames().filter((name) => !['rough-weather', 'two-releases', 'default'].includes(name));

  it.each(names)('%s meets its expectations and breaks no promise', { timeout: LONG }, async (name) => {
    expect(await simulate(name)).toMatchObject({ passed: true, converged: true, violations: [] });
  });

  it("runs the manual's example", { timeout: LONG }, async () => {
    const file = join(testDirectory(), 'example.yaml');
    writeFileSync(
      file,
      /```yaml\n(version: 1\n.*?)```/s.exec(readFileSync(packagePath('docs', 'simulator.md'), 'utf8'))[1],
    );
    expect(await simulate(file)).toMatchObject({ passed: true, scenario: 'example' });
  });
});
