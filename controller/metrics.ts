import type { Metric } from '../shared/runtime/metrics.js';
import type { ControllerReport, NodeReport, PoolReport } from './report.js';

/** `report` gives nothing on a replica that is not leading, so a sum over replicas counts each pool once. */
export function controllerMetrics(report: () => ControllerReport | undefined): Metric[] {
  const byPool = (name: string, field: Exclude<keyof PoolReport, 'name'>, help: string): Metric => ({
    name,
    help,
    labels: ['pool'],
    samples: () => (report()?.pools() ?? []).map((pool) => [Number(pool[field]), { pool: pool.name }]),
  });
  const byNode = (name: string, field: keyof NodeReport, help: string): Metric => ({
    name,
    help,
    labels: ['node'],
    samples: () => (report()?.nodes() ?? []).map((node) => [Number(node[field]), { node: node.name }]),
  });
  return [
    byPool('mco_machine_count', 'machineCount', 'Nodes in the pool.'),
    byPool('mco_updated_machine_count', 'updatedMachineCount', "Nodes on the pool's target."),
    byPool('mco_degraded_machine_count', 'degradedMachineCount', 'Nodes that are Degraded or Unreconcilable.'),
    byPool('mco_unavailable_machine_count', 'unavailableMachineCount', 'Nodes that are out of service.'),
    byPool('os_image_url_override', 'osImageOverridden', '1 if a config replaces the default OS image.'),
    byPool('mco_pool_degraded', 'degraded', '1 while the pool is Degraded.'),
    byPool('mco_pool_paused', 'paused', '1 while the pool is paused.'),
    byPool('mco_pool_halted', 'halted', '1 while a failed health check has halted the rollout.'),
    byNode('mcc_drain_err', 'drainFailed', "1 once the node's drain has been held up for an hour."),
    byNode('mcc_pool_alert', 'poolAlert', '1 if more pools select the node than can have it.'),
    {
      name: 'mco_state',
      help: "1 for the state that the node's daemon reports.",
      labels: ['node', 'pool', 'state'],
      samples: () => (report()?.nodes() ?? []).map(({ name, pool, state }) => [1, { node: name, pool, state }]),
    },
    { name: 'mcc_leader', help: '1 on the replica that leads.', samples: () => [[report() ? 1 : 0]] },
  ];
}
