/** The kinds that mcfg reads, and the ones that it should say it does not. */
import * as resources from '../../shared/api/resources.js';
import type { Shape } from './shape.js';

const TEXT_MAP: Shape = { '*': 'string' };
const SELECTOR: Shape = {
  matchLabels: TEXT_MAP,
  matchExpressions: [{ 'key!': 'string', 'operator!': 'string', values: ['string'] }],
};
const CONDITIONS: Shape = [
  { 'type!': 'string', status: 'string', reason: 'string', message: 'string', severity: 'string' },
];
const SERVICE: Shape = { 'serviceName!': 'string' };
const ACTIONS: Shape = [{ 'type!': 'string', reload: SERVICE, restart: SERVICE }];
const SOURCES: Shape = [{ name: 'string' }];
const CONFIGURATION: Shape = { name: 'string', source: SOURCES };
const IMAGES = { baseOSContainerImage: 'string', baseOSExtensionsContainerImage: 'string' } as const;

export const METADATA: Shape = {
  name: 'string',
  namespace: 'string',
  labels: TEXT_MAP,
  annotations: TEXT_MAP,
  ownerReferences: [{ kind: 'string', name: 'string' }],
};

export interface KnownKind {
  resource: resources.Resource;
  spec: Shape;
  status?: Shape;
  /** The other keys of the spec, for a kind whose spec is checked for misspellings. */
  unreadKeys?: string[];
}

export const KNOWN_KINDS: KnownKind[] = [
  // The renderer checks a MachineConfig's spec.
  { resource: resources.MachineConfigs, spec: {} },
  {
    resource: resources.Pools,
    unreadKeys: ['pinnedImageSets', 'osImageStream'],
    spec: {
      machineConfigSelector: SELECTOR,
      nodeSelector: SELECTOR,
      paused: 'boolean',
      maxUnavailable: 'number or string',
      configuration: CONFIGURATION,
      rollout: {
        steps: ['number or string'],
        settle: 'string',
        soak: 'string',
        healthTimeout: 'string',
        maintenanceWindows: [{}],
      },
    },
    status: {
      configuration: CONFIGURATION,
      conditions: CONDITIONS,
      observedSources: SOURCES,
      halt: { config: 'string', node: 'string', check: 'string', since: 'string' },
      revisions: [{ 'name!': 'string', revision: 'number', since: 'string', 'sources!': SOURCES }],
    },
  },
  { resource: resources.Nodes, spec: { unschedulable: 'boolean', taints: [{}] }, status: { conditions: CONDITIONS } },
  {
    resource: resources.MachineConfigNodes,
    spec: {},
    status: {
      conditions: CONDITIONS,
      configVersion: {},
      drift: {
        count: 'number',
        managedPaths: 'number',
        'paths!': [{ 'path!': 'string', 'kind!': 'string', 'detail!': 'string' }],
      },
    },
  },
  {
    resource: resources.ControllerConfigs,
    spec: IMAGES,
    status: { conditions: CONDITIONS, acceptedRelease: { version: 'string', ...IMAGES } },
  },
  {
    resource: resources.MachineConfigurations,
    spec: {
      nodeDisruptionPolicy: {
        files: [{ 'path!': 'string', 'actions!': ACTIONS }],
        units: [{ 'name!': 'string', 'actions!': ACTIONS }],
        sshkey: { actions: ACTIONS },
      },
      irreconcilableValidationOverrides: { storage: ['string'] },
    },
  },
  { resource: resources.Pods, spec: { nodeName: 'string' }, status: { phase: 'string', conditions: CONDITIONS } },
  {
    resource: resources.Budgets,
    spec: { selector: SELECTOR, minAvailable: 'number or string', maxUnavailable: 'number or string' },
    status: { disruptionsAllowed: 'number', expectedPods: 'number' },
  },
];

/** On OpenShift, other controllers turn these into MachineConfigs or OS images. */
export const UNEVALUATED_KINDS = new Set([
  'ClusterImagePolicy',
  'ContainerRuntimeConfig',
  'ImageContentSourcePolicy',
  'ImageDigestMirrorSet',
  'ImagePolicy',
  'ImageTagMirrorSet',
  'KubeletConfig',
  'MachineOSConfig',
  'PerformanceProfile',
  'PinnedImageSet',
]);
