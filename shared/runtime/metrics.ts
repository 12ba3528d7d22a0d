import { Counter, Gauge, type Histogram, Registry } from 'prom-client';

export type Sample = [value: number, labels?: Record<string, string>];

/** A metric that is worked out at each scrape, so no series outlives its node, pool or state. */
export interface Metric {
  name: string;
  help: string;
  type?: 'counter';
  labels?: string[];
  samples: () => Sample[];
}

/** One that counts what has happened, and so cannot be worked out at a scrape. */
export type RecordedMetric = Counter | Histogram;

export function registryOf(metrics: (Metric | RecordedMetric)[]): Registry {
  const registry = new Registry();
  for (const each of metrics) {
    if (!('samples' in each)) {
      registry.registerMetric(each);
      continue;
    }
    const { name, help, type, labels: labelNames = [], samples } = each;
    const collect = (): void => {
      metric.reset();
      for (const [value, labels = {}] of samples()) metric.inc(labels, value);
    };
    const options = { name, help, labelNames, collect, registers: [registry] };
    const metric = type === 'counter' ? new Counter(options) : new Gauge(options);
  }
  return registry;
}
