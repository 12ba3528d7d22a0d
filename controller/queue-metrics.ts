/** How the controller's own work is going, under controller-runtime's names, so that existing dashboards show it. */
import { Counter, Histogram } from 'prom-client';
import type { Metric, RecordedMetric } from '../shared/runtime/metrics.js';
import type { WorkResult } from '../shared/runtime/work-queue.js';
import { QUEUE_WORKERS, type QueueName } from './queues.js';
import type { ControllerReport } from './report.js';

const SECONDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];
const RESULTS: WorkResult[] = ['success', 'requeue', 'error'];

export class QueueMetrics {
  private readonly runs = new Counter({
    name: 'controller_runtime_reconcile_total',
    help: 'Reconciles, by result. A requeue is a write that met a conflict.',
    labelNames: ['controller', 'result'],
    registers: [],
  });
  private readonly errors = new Counter({
    name: 'controller_runtime_reconcile_errors_total',
    help: 'Reconciles that failed.',
    labelNames: ['controller'],
    registers: [],
  });
  private readonly times = new Histogram({
    name: 'controller_runtime_reconcile_time_seconds',
    help: 'How long a reconcile took.',
    labelNames: ['controller'],
    buckets: SECONDS,
    registers: [],
  });

  constructor() {
    // A series that began with its first error would show no increase for it.
    for (const controller of Object.keys(QUEUE_WORKERS)) {
      for (const result of RESULTS) this.runs.inc({ controller, result }, 0);
      this.errors.inc({ controller }, 0);
    }
  }

  record(controller: QueueName, result: WorkResult, seconds: number): void {
    this.runs.inc({ controller, result });
    if (result === 'error') this.errors.inc({ controller });
    this.times.observe({ controller }, seconds);
  }

  list(report: () => ControllerReport | undefined): (Metric | RecordedMetric)[] {
    const queues = (): ReturnType<ControllerReport['queues']> => report()?.queues() ?? [];
    return [
      this.runs,
      this.errors,
      this.times,
      {
        name: 'controller_runtime_active_workers',
        help: 'Reconciles under way.',
        labels: ['controller'],
        samples: () => queues().map(({ name, activeWorkers }) => [activeWorkers, { controller: name }]),
      },
      {
        name: 'controller_runtime_max_concurrent_reconciles',
        help: 'How many reconciles may run at once.',
        labels: ['controller'],
        samples: () => Object.entries(QUEUE_WORKERS).map(([controller, workers]) => [workers, { controller }]),
      },
      {
        name: 'workqueue_depth',
        help: 'Keys that wait for a worker.',
        labels: ['name', 'controller'],
        samples: () => queues().map(({ name, depth }) => [depth, { name, controller: name }]),
      },
      {
        name: 'rest_client_requests_total',
        help: 'Requests to the API server since this replica began to lead, apart from those for its Lease.',
        type: 'counter',
        labels: ['method'],
        samples: () => Object.entries(report()?.requests() ?? {}).map(([method, count]) => [count, { method }]),
      },
    ];
  }
}
