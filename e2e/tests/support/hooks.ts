import { GROUP, NAMESPACE as namespace } from '../../../shared/api/names.js';
import { resource } from '../../../shared/api/resources.js';
import { UNMODELLED_LABEL } from '../../simulator/harness/observer.js';

export const Jobs = resource('batch/v1', 'Job');

/** The simulator leaves its Jobs running, for `endJob`. */
export function createHook(admin, name) {
  const container = { name: 'main', image: 'none', env: [{ name: 'NODE_NAME', value: 'unset' }] };
  const spec = { restartPolicy: 'Never', containers: [container], initContainers: [{ name: 'init', image: 'none' }] };
  const metadata = { labels: { [UNMODELLED_LABEL]: '' } };
  const jobTemplate = { metadata, spec: { ttlSecondsAfterFinished: 0, template: { spec } } };
  return admin.create(resource('batch/v1', 'CronJob'), {
    metadata: { name, namespace },
    spec: { schedule: '@yearly', suspend: true, jobTemplate },
  });
}

/** By name. */
export async function jobsOf(admin, node) {
  const { items } = await admin.list(Jobs, { namespace });
  return items.filter(({ metadata }) => metadata.annotations?.[`${GROUP}/node`] === node);
}

/** Writes what Kubernetes' Job controller would. With a reason, the Job fails. */
export function endJob(admin, { metadata }, reason?) {
  const types = reason ? ['FailureTarget', 'Failed'] : ['SuccessCriteriaMet', 'Complete'];
  const now = new Date().toISOString();
  const conditions = types.map((type) => ({ type, status: 'True', reason }));
  const status = { conditions, startTime: now, completionTime: reason ? undefined : now };
  return admin.patch(Jobs, metadata.name, { status }, { namespace: metadata.namespace, subresource: 'status' });
}
