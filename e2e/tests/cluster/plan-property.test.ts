import { delimiter, dirname } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { readPlan } from '../../../cli/plan/command.js';
import { disruptionOf } from '../../../shared/update/compare.js';
import { describeCluster, useSandbox } from '../support/cluster.js';
import { planOptions } from '../support/plan.js';
import { observeNodes, Repository } from '../support/repository.js';

describeCluster('plan, with a cluster and without', () => {
  const sandbox = useSandbox({ nodes: 1, os: 'coreos' });
  const forWorkers = async (...args) =>
    (await readPlan(planOptions(...args))).pools.find(({ name }) => name === 'worker');

  it('never predicts less than the nodes then do, over random edits of a repository', {
    timeout: 900_000,
  }, async () => {
    vi.stubEnv('PATH', `${dirname(sandbox.kubectl)}${delimiter}${process.env.PATH}`);
    onTestFinished(() => vi.unstubAllEnvs());
    const repository = new Repository(Number(process.env.MCFG_SEED ?? 1));
    const levels = new Set();
    for (const { flags, description, applied, deleted } of repository.edits(Number(process.env.MCFG_EDITS ?? 104))) {
      const [live, alone] = [
        await forWorkers('--kubeconfig', sandbox.kubeconfig, ...flags),
        await forWorkers('--no-cluster', ...flags),
      ];
      const seen = await observeNodes(sandbox, () => (deleted ? sandbox.delete(deleted) : sandbox.apply(applied)));
      levels.add(seen.level);
      for (const pool of [live, alone]) expect(disruptionOf(pool), description).toBeGreaterThanOrEqual(seen.level);
      // Unknown would always pass, so every other answer must be definite, and with the cluster exact.
      if (description.includes('unevaluated')) continue;
      expect(alone.actions, description).not.toContain('Unknown');
      expect([disruptionOf(live), live.reboots], description).toEqual([seen.level, seen.reboots]);
    }
    expect([...levels].sort()).toEqual([0, 1, 2, 3, 4]);
  });
});
