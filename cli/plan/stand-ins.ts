/** What a plan puts in the place of the parts of an OpenShift cluster that its input lacks. */
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { API_VERSION, ROLE_LABEL } from '../../shared/api/names.js';
import { type Files, specFor } from '../../shared/generators/files.js';
import { KUBELET_CONF } from '../../shared/generators/kubelet/conf.js';
import { POLICY_JSON } from '../../shared/generators/registries/policy.js';
import { STORAGE_CONF } from '../../shared/generators/runtime.js';
import { REGISTRIES_CONF } from '../../shared/update/registries.js';

const KUBELET = 'kind: KubeletConfiguration\napiVersion: kubelet.config.k8s.io/v1beta1\nprotectKernelDefaults: true\n';

const BASE_FILES: Record<string, Files> = {
  '00-ROLE': { [STORAGE_CONF]: '[storage]\ndriver = "overlay"\n' },
  '01-ROLE-kubelet': { [KUBELET_CONF]: KUBELET },
  '01-ROLE-container-runtime': {
    [REGISTRIES_CONF]: 'unqualified-search-registries = ["registry.access.redhat.com", "docker.io"]\n',
    [POLICY_JSON]: '{"default": [{"type": "insecureAcceptAnything"}]}\n',
  },
};

export const BASE_CONFIG_NAME = /^0[01]-(?:master|arbiter|worker)(?:-kubelet|-container-runtime)?$/;

const configNamed = (name: string, role?: string): MachineConfig => ({
  apiVersion: API_VERSION,
  kind: 'MachineConfig',
  metadata: { name, labels: role ? { [ROLE_LABEL]: role } : {} },
});

/**
 * The least that the generators need. What they make of it has other bytes than a real cluster's, but it is at the same
 * paths and differs in the same settings, which is all that decides the action.
 */
export function standInBase(roles: string[]): KubeObject[] {
  const release = { desired: { image: 'quay.io/openshift-release-dev/ocp-release:latest' } };
  const gates = specFor({ [KUBELET_CONF]: `${KUBELET}featureGates: {SigstoreImageVerification: true}\n` });
  return [
    ...roles.flatMap((role) =>
      Object.entries(BASE_FILES).map(([name, files]) => ({
        ...configNamed(name.replace('ROLE', role), role),
        spec: specFor(files),
      })),
    ),
    // Only for its gates. A FeatureGate would give custom pools a kubelet.conf of their own, which not every release does.
    { ...configNamed('98-master-generated-kubelet'), spec: gates } as MachineConfig,
    {
      apiVersion: 'config.openshift.io/v1',
      kind: 'ClusterVersion',
      metadata: { name: 'version' },
      spec: {},
      status: release,
    } as KubeObject,
  ];
}

/** In no pool. They tell the generators that base configs exist, so that they do not take the nodes for kubeadm's. */
export const emptyBase = (): MachineConfig[] => ['master', 'worker'].map((role) => configNamed(`01-${role}-kubelet`));

/** Makes the scheduler reboot a pool, as the config that another operator will write does. It is never shown. */
export function rebootingConfig(pool: string): MachineConfig {
  return { ...configNamed(`99-${pool}-foreseen`, pool), spec: { kernelArguments: [`foreseen=${pool}`] } };
}
