import type { KubeObject } from '../../../shared/api/kubernetes.js';
import { resource } from '../../../shared/api/resources.js';
import { Informer } from '../../../shared/runtime/informer.js';
import { WorkQueue } from '../../../shared/runtime/work-queue.js';
import { MODELLED } from '../harness/observer.js';
import type { World } from '../harness/world.js';
import { keyOf, type PodSpec, splitKey } from './pod.js';

interface Job extends KubeObject {
  spec: { template: { spec: PodSpec } };
  status?: { startTime?: string };
}

const Jobs = resource<Job>('batch/v1', 'Job');

/** Ends each Job at once, with no pod. One whose command is `/bin/false` fails. */
export function finishJobs({ admin, clock, signal, log }: World): void {
  const jobs = new Informer(admin, Jobs, { signal, log, ...MODELLED });
  const reconcile = async (key: string): Promise<void> => {
    const [name, namespace] = splitKey(key);
    const job = jobs.get(name, namespace);
    if (!job || job.status?.startTime) return;
    const fails = job.spec.template.spec.containers?.some(({ command }) => command?.[0] === '/bin/false');
    const time = new Date(clock.now()).toISOString();
    // The API server takes a final condition only together with the one that comes before it.
    const types = fails ? ['FailureTarget', 'Failed'] : ['SuccessCriteriaMet', 'Complete'];
    const conditions = types.map((type) => ({
      type,
      status: 'True',
      reason: fails ? 'BackoffLimitExceeded' : 'CompletionsReached',
    }));
    const status = { startTime: time, conditions, ...(!fails && { completionTime: time }) };
    jobs.observe(await admin.patch(Jobs, name, { status }, { namespace, subresource: 'status' }));
  };
  const queue = new WorkQueue(reconcile, { signal, log, name: 'jobs' });
  jobs.onChange((now) => now && queue.add(keyOf(now)));
}
