import { API_VERSION, GROUP, ROLE_LABEL } from '../../api/names.js';
import { baseConfigs } from './cluster.js';

export const CONFIG_API = 'config.openshift.io/v1';

/** Small stand-ins for the files of OpenShift's base configs. */
export const BASE_FILES = {
  '/etc/kubernetes/kubelet.conf': `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
maxPods: 250
podPidsLimit: 4096
nodeStatusUpdateFrequency: 10s
`,
  '/etc/containers/registries.conf': 'unqualified-search-registries = ["registry.example.com"]\n',
  '/etc/containers/policy.json': '{"default":[{"type":"insecureAcceptAnything"}],"transports":{}}\n',
};

export const bases = (...roles) => baseConfigs(Object.fromEntries(roles.map((role) => [role, BASE_FILES])));

export const pool = (name) => ({
  metadata: { name, uid: `uid-of-${name}`, labels: { [`pools.operator.${GROUP}/${name}`]: '' } },
  spec: {
    machineConfigSelector: { matchExpressions: [{ key: ROLE_LABEL, operator: 'In', values: ['worker', name] }] },
  },
});

export const selecting = (name) => ({ matchLabels: { [`pools.operator.${GROUP}/${name}`]: '' } });

export const kubeletConfig = (name, settings, spec = {}) => ({
  apiVersion: API_VERSION,
  kind: 'KubeletConfig',
  metadata: { name },
  spec: { machineConfigPoolSelector: selecting('worker'), kubeletConfig: settings, ...spec },
});

export const singleton = (kind, spec, status) => ({
  apiVersion: CONFIG_API,
  kind,
  metadata: { name: 'cluster' },
  spec,
  status,
});

export const featureGate = (...names) =>
  singleton('FeatureGate', {}, { featureGates: [{ enabled: names.map((name) => ({ name })) }] });

export const mirrorSet = (name, source, ...mirrors) => ({
  apiVersion: CONFIG_API,
  kind: 'ImageDigestMirrorSet',
  metadata: { name },
  spec: { imageDigestMirrors: [{ source, mirrors }] },
});

export const deleted = (object) => ({
  ...object,
  metadata: { ...object.metadata, deletionTimestamp: '2026-01-01T00:00:00Z' },
});
