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

  it('makes a repair that was asked for while an earlier update had yet to boot', { timeout: LONG }, async () => {
    const [file, node] = [join(testDirectory(), 'repair.yaml'), 'worker-0'];
    const edit = { type: 'handEdit', node, path: '/etc/sandbox-role', contents: 'edited' };
    const steps = [
      { fault: { type: 'failedBoot', node } },
      { apply: [{ name: '50-x', kernelArguments: ['x=1'] }] },
      { when: { phase: 'rebooting', node }, fault: edit },
      { repair: node },
    ];
    writeFileSync(file, JSON.stringify({ version: 1, cluster: { nodes: 2, masters: 0, bootTime: '1s' }, steps }));
    expect(await simulate(file)).toMatchObject({ passed: true, converged: true });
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
