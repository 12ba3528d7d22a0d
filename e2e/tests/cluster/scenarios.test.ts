import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { packagePath } from '../../../shared/runtime/package.js';
import { loadScenario, shippedScenarioNames } from '../../simulator/scenario/load.js';
import { runOnOneCluster } from '../../simulator/scenario/suite.js';
import { modelledDriver } from '../../simulator/setup/modelled-driver.js';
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
  // The report's test runs rough-weather, and the test of `npm start` runs the default.
  const names = shippedScenarioNames().filter((name) => name !== 'rough-weather' && name !== 'default');

  it.each(names)('%s meets its expectations and breaks no promise', { timeout: LONG }, async (name) => {
    expect(await simulate(name)).toMatchObject({ passed: true, converged: true, violations: [] });
  });

  it('ends the scenarios that need no shell as they end on kind', { timeout: LONG }, async () => {
    const [drift, reboot] = ['drift', 'reboot'].map((name) => loadScenario(name, 'kind'));
    const results = await runOnOneCluster(modelledDriver({ controllerManager: false }), [drift, reboot], {
      signal: new AbortController().signal,
      say: () => undefined,
    });
    expect(results).toMatchObject([drift, reboot].map(({ description }) => ({ passed: true, detail: description })));
  });

  // A model is told of its fault by name, and its boot need not be waited for.
  const MODELLED = {
    'init=/bin/false': 'sim.fault=panic',
    'init=/bin/sh': 'sim.fault=hang',
    'lab.lost=1': 'sim.fault=no-network',
    '90s': '3s',
  };

  it.each(['bad-kernel', 'guard'])('ends %s as it ends on virtual machines', { timeout: LONG }, async (name) => {
    const real = JSON.stringify(loadScenario(name, 'vm'));
    const scenario = JSON.parse(Object.entries(MODELLED).reduce((text, [from, to]) => text.replaceAll(from, to), real));
    const options = { signal: new AbortController().signal, say: () => undefined };
    const results = await runOnOneCluster(modelledDriver({ controllerManager: false }), [scenario], options);
    expect(results).toMatchObject([{ passed: true, detail: scenario.description }]);
  });

  it("runs the manual's example", { timeout: LONG }, async () => {
    const file = join(testDirectory(), 'example.yaml');
    writeFileSync(
      file,
      /```yaml\n(version: 1\n.*?)```/s.exec(readFileSync(packagePath('docs', 'simulator.md'), 'utf8'))[1],
    );
    expect(await simulate(file)).toMatchObject({ passed: true, scenario: 'example' });
  });

  it('converges under chaos, with every promise kept', { timeout: LONG }, async () => {
    const { runs, violations } = await simulate('--chaos', '3', '--seed', '5');
    expect(violations).toEqual([]);
    expect(runs.map(({ seed, converged, pools }) => [seed, converged, pools.map(({ updated }) => updated)])).toEqual(
      [5, 6, 7].map((seed) => [seed, true, [2, 3, 4]]),
    );
  });
});
