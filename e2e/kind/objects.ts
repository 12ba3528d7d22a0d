import type { KubeObject } from '../../shared/api/kubernetes.js';
import { API_VERSION, ROLE_LABEL } from '../../shared/api/names.js';

const WEB = { app: 'web' };
const WEB_SERVER =
  "process.on('SIGTERM', () => process.exit()); http.createServer((_, reply) => reply.end()).listen(8080)";

export function workerConfig(name: string, sections: object, version = '3.2.0'): KubeObject & { spec: object } {
  const metadata = { name, labels: { [ROLE_LABEL]: 'worker' } };
  return {
    apiVersion: API_VERSION,
    kind: 'MachineConfig',
    metadata,
    spec: { config: { ignition: { version }, ...sections } },
  };
}

export function file(path: string, text: string): object {
  return { path, mode: 0o644, contents: { source: `data:,${encodeURIComponent(text)}` } };
}

/** No policy covers its file, so each new `text` is a reboot. */
export function rebootingConfig(text: string): object {
  return workerConfig('60-reboot', { storage: { files: [file('/etc/acme/reboot.conf', text)] } });
}

/** A change to this unit restarts it, and nothing else has a policy. */
export function restartPolicy(name: string): object {
  const actions = [{ type: 'DaemonReload' }, { type: 'Restart', restart: { serviceName: name } }];
  const spec = { nodeDisruptionPolicy: { units: [{ name, actions }] } };
  return { apiVersion: 'operator.openshift.io/v1', kind: 'MachineConfiguration', metadata: { name: 'cluster' }, spec };
}

/** Two pods, spread over the workers while both take pods. */
export function webDeployment(image: string): object {
  const selector = { matchLabels: WEB };
  const spec = {
    containers: [
      { name: 'web', image, command: ['node', '-e', WEB_SERVER], readinessProbe: { httpGet: { port: 8080 } } },
    ],
    topologySpreadConstraints: [
      {
        maxSkew: 1,
        topologyKey: 'kubernetes.io/hostname',
        whenUnsatisfiable: 'ScheduleAnyway',
        labelSelector: selector,
      },
    ],
  };
  const template = { metadata: { labels: WEB }, spec };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'web' },
    spec: { replicas: 2, selector, template },
  };
}

export function webBudget(minAvailable: number): object {
  const spec = { minAvailable, selector: { matchLabels: WEB } };
  return { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name: 'web' }, spec };
}
