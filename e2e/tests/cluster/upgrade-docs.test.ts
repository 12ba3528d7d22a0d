import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { packagePath } from '../../../shared/runtime/package.js';
import { drawBlueprint } from '../../simulator/setup/blueprint.js';
import { mcfg } from '../support/cli.js';
import { describeCluster } from '../support/cluster.js';
import { testDirectory } from '../support/processes.js';

describeCluster('docs/upgrades.md', () => {
  it('takes a dump across two releases, and names the budget that will block the paused pool', async () => {
    const page = readFileSync(packagePath('docs', 'upgrades.md'), 'utf8');
    const cwd = testDirectory();
    const { objects, machines } = drawBlueprint({ masters: 1, nodes: 2 });
    const metadata = { name: 'ledger', namespace: 'default', labels: { app: 'ledger' } };
    const pod = { apiVersion: 'v1', kind: 'Pod', metadata, spec: { nodeName: 'worker-1' } };
    const spec = { minAvailable: 1, selector: { matchLabels: metadata.labels } };
    const budget = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec };
    const items = [...objects, ...machines.map(({ node }) => node), pod, budget];
    writeFileSync(join(cwd, 'cluster.yaml'), JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
    writeFileSync(join(cwd, 'upgrade.yaml'), /```yaml\n(.*?)```/s.exec(page)[1]);

    const { stdout, exitCode } = await mcfg(/^mcfg (simulate upgrade.*)/m.exec(page)[1].split(' '), { cwd });
    expect(stdout).toMatch(
      /to 4\.21.*risk the budget default\/ledger allows no eviction.*to 4\.22.*Resume.*drain of worker-1 is blocked/s,
    );
    expect(stdout).toMatch(
      /master +1\/1 +2 +4\.20\.0 → 4\.22\.0.*worker +1\/2 +1 .*Failed.*starts Fri 05 Mar 2027 17:00/s,
    );
    expect(exitCode).toBe(1);
  });
});
