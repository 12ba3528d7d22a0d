import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import yaml from 'js-yaml';
import { expect, it, onTestFinished } from 'vitest';
import { controllerMetrics } from '../../../controller/metrics.js';
import { QueueMetrics } from '../../../controller/queue-metrics.js';
import { DaemonMetrics } from '../../../daemon/metrics.js';
import { packagePath } from '../../../shared/runtime/package.js';

const { spec } = yaml.load(readFileSync(packagePath('manifests/monitoring/alerts.yaml'), 'utf8'));
const rules = spec.groups.flatMap((group) => group.rules);
const hasPromtool = !(await execa('promtool', ['--version'], { reject: false })).failed;

/** The alert, its metric, the highest value that is fine, and the minutes it waits. */
const ALERTS = [
  ['MCCDrainError', 'mcc_drain_err', 0, 0],
  ['MCCPoolAlert', 'mcc_pool_alert', 0, 0],
  ['MCDRebootError', 'mcd_reboots_failed_total', 0, 5],
  ['MCDPivotError', 'mcd_pivot_errors_total', 0, 2],
  ['KubeletHealthState', 'mcd_kubelet_state', 2, 0],
  ['MCDConfigDrift', 'mcd_config_drift', 0, 10],
  ['MCCPoolDegraded', 'mco_pool_degraded', 0, 15],
  ['MCCPoolPausedTooLong', 'mco_pool_paused', 0, 24 * 60],
] as const;

const served = [
  ...controllerMetrics(() => undefined),
  ...new QueueMetrics().list(() => undefined),
  ...new DaemonMetrics().list(),
].map(({ name }) => name);

/** Counted errors, a minute apart. A key that is stuck fails twice a minute, and another operator's errors do not count. */
function reconcileTest(errors, { ours = true, fires = false } = {}) {
  const labels = 'job="a",instance="b"';
  const expr = 'count(ALERTS{alertname="MCCReconcileFailing", alertstate="firing"})';
  return {
    interval: '1m',
    input_series: [
      { series: `controller_runtime_reconcile_errors_total{controller="pools",${labels}}`, values: errors },
      { series: `${ours ? 'mcc_leader' : 'up'}{${labels}}`, values: '1+0x30' },
    ],
    promql_expr_test: [
      { expr, eval_time: '15m', exp_samples: [] },
      { expr, eval_time: '20m', exp_samples: fires ? [{ labels: '{}', value: 1 }] : [] },
    ],
  };
}

it('has alerts only on metrics that the processes serve', () => {
  expect(rules.map(({ alert }) => alert)).toEqual([...ALERTS.map(([alert]) => alert), 'MCCReconcileFailing']);
  const used = rules.flatMap(({ expr }) => expr.match(/\b(mc[cdo]|controller_runtime)_\w+/g));
  expect(served).toEqual(expect.arrayContaining(used));
});

it('has every metric and alert in the docs', () => {
  const page = readFileSync(packagePath('docs/monitoring.md'), 'utf8');
  expect([...served, ...rules.map(({ alert }) => alert)].filter((name) => !page.includes(`\`${name}`))).toEqual([]);
});

// promtool is in Debian's prometheus package.
it.skipIf(!hasPromtool && !process.env.CI)('fires each alert after its wait and not before, by promtool', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'mcfg-alerts-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const tests = ALERTS.map(([alert, metric, fine, minutes]) => {
    const expr = `count(ALERTS{alertname="${alert}", alertstate="firing"})`;
    const turnsBadAt = 30;
    return {
      interval: '1m',
      input_series: [
        { series: `${metric}{pool="worker"}`, values: `${fine}+0x${turnsBadAt - 1} ${fine + 1}+0x${minutes}` },
      ],
      promql_expr_test: [
        { expr, eval_time: `${turnsBadAt + minutes - 1}m`, exp_samples: [] },
        { expr, eval_time: `${turnsBadAt + minutes}m`, exp_samples: [{ labels: '{}', value: 1 }] },
      ],
    };
  });
  tests.push(
    reconcileTest('0+2x30', { fires: true }),
    reconcileTest('0+2x30', { ours: false }),
    reconcileTest('0 500+0x29'),
  );
  writeFileSync(join(folder, 'rules.yaml'), yaml.dump(spec));
  writeFileSync(join(folder, 'tests.yaml'), yaml.dump({ rule_files: ['rules.yaml'], tests }));
  const { all } = await execa('promtool', ['test', 'rules', 'tests.yaml'], { cwd: folder, all: true });
  expect(all).toContain('SUCCESS');
});
