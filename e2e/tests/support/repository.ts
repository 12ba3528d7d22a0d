/** A GitOps repository under seeded edits. What an edit means for a cluster is worked out here, without mcfg's loaders. */

import { expect } from 'vitest';
import { scratchFiles } from '../../../cli/input/testing/scratch.js';
import { ROLE_LABEL } from '../../../shared/api/names.js';
import { file, machineConfig } from '../../../shared/disk/testing/configs.js';
import { eventsOf } from '../../simulator/history.js';
import { Random } from '../../simulator/scenario/faults.js';
import { tally } from '../../simulator/scenario/summary.js';
import { inPolicy } from './plan.js';

const GROUP = 'machineconfiguration.openshift.io';
const object = (apiVersion, kind, name, spec) => ({ apiVersion, kind, metadata: { name }, spec });
const WORKERS = { machineConfigPoolSelector: { matchLabels: { [`pools.operator.${GROUP}/worker`]: '' } } };
const mirrorSet = (by, name, text) =>
  object('config.openshift.io/v1', `Image${by}MirrorSet`, name, {
    [`image${by}Mirrors`]: [...'abc'.slice(0, 'abc'.indexOf(text) + 1)].map((each) => ({
      source: `${each}.${by.toLowerCase()}.example`,
      mirrors: [`mirror.example/${each}`],
    })),
  });

/** Objects that the controller makes configs from. */
const GENERATING = {
  kubelet: ({ name, text }) =>
    object(`${GROUP}/v1`, 'KubeletConfig', name, {
      ...WORKERS,
      kubeletConfig: { maxPods: { a: 250, b: 300, c: 400 }[text] },
    }),
  runtime: ({ name, text }) =>
    object(`${GROUP}/v1`, 'ContainerRuntimeConfig', name, {
      ...WORKERS,
      containerRuntimeConfig: { a: { logLevel: 'debug' }, b: { overlaySize: '8G' }, c: { logLevel: 'warn' } }[text],
    }),
  digests: ({ name, text }) => mirrorSet('Digest', name, text),
  tags: ({ name, text }) => mirrorSet('Tag', name, text),
};

/** Objects that another operator reads. `clusterObjectOf` stands for what that operator would make. */
const FOREIGN = {
  profile: ({ name, text }) =>
    object('performance.openshift.io/v2', 'PerformanceProfile', name, {
      additionalKernelArgs: [text],
      nodeSelector: { 'node-role.kubernetes.io/worker': '' },
    }),
  unevaluated: ({ name, text }) => object('tuned.openshift.io/v1', 'Tuned', name, { profile: [{ data: text }] }),
  release: ({ round }) =>
    object('config.openshift.io/v1', 'ClusterVersion', 'version', { desiredUpdate: { version: `4.20.${round}` } }),
  audit: ({ text }) => object('config.openshift.io/v1', 'APIServer', 'cluster', { audit: { profile: text } }),
};

const FORMS = ['plain', 'kustomize', 'butane', 'policy', 'template', ...Object.keys({ ...GENERATING, ...FOREIGN })];
/** Configs share these, so that one may hide another. The disruption policy covers the first two. */
const PATHS = ['/etc/quiet.conf', '/etc/chrony.conf', '/etc/other.conf'];

const DISRUPTION_POLICY = {
  apiVersion: 'operator.openshift.io/v1',
  kind: 'MachineConfiguration',
  metadata: { name: 'cluster' },
  spec: {
    nodeDisruptionPolicy: {
      files: [
        { path: PATHS[0], actions: [{ type: 'None' }] },
        { path: PATHS[1], actions: [{ type: 'Restart', restart: { serviceName: 'chronyd.service' } }] },
      ],
    },
  },
};

function configOf({ name, form, path, text, argument }) {
  const kernelArguments = argument || form in FOREIGN ? [`${name}=${text}`] : undefined;
  return machineConfig({ name, role: 'worker', files: [file(path, text, { mode: 0o644 })], kernelArguments });
}

function clusterObjectOf(item) {
  if (item.form === 'audit') return { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'audited' } };
  if (item.form !== 'release') return (GENERATING[item.form] ?? configOf)(item);
  const config = object(`${GROUP}/v1`, 'ControllerConfig', 'machine-config-controller', {
    baseOSContainerImage: `registry.example/os:${item.round}`,
  });
  config.metadata.annotations = { [`${GROUP}/release-image-version`]: `4.20.${item.round}` };
  return config;
}

function manifestOf(item) {
  const { name, form, text } = item;
  if (form === 'policy') return inPolicy(configOf(item));
  if (form === 'template') {
    const objects = [configOf({ ...item, text: 'TEXT' })];
    return {
      apiVersion: 'template.openshift.io/v1',
      kind: 'Template',
      metadata: { name },
      parameters: [{ name: 'TEXT', value: text }],
      objects: JSON.parse(JSON.stringify(objects).replaceAll('TEXT', () => `$\{TEXT}`)),
    };
  }
  return (GENERATING[form] ?? FOREIGN[form] ?? configOf)(item);
}

function butaneOf({ name, path, text, argument }) {
  return {
    variant: 'openshift',
    version: '4.18.0',
    metadata: { name, labels: { [ROLE_LABEL]: 'worker' } },
    storage: { files: [{ path, mode: 0o644, contents: { inline: text } }] },
    ...(argument && { openshift: { kernel_arguments: [`${name}=${text}`] } }),
  };
}

/** In a kustomization, an item of that form is only a name, and a patch gives the rest. */
function filesOf(items, hasPolicy, isKustomization) {
  const files = { 'app.yaml': { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'app' } } };
  if (hasPolicy) files['policy.yaml'] = DISRUPTION_POLICY;
  const patches = [];
  for (const item of items) {
    const { spec, ...bare } = manifestOf(item);
    const isPatched = isKustomization && item.form === 'kustomize';
    const patch = JSON.stringify([{ op: 'add', path: '/spec', value: spec }]);
    if (isPatched) patches.push({ target: { name: item.name }, patch });
    if (item.form === 'butane' && !isKustomization) files[`${item.name}.bu`] = butaneOf(item);
    else files[`${item.name}.yaml`] = isPatched ? bare : manifestOf(item);
  }
  return isKustomization ? { ...files, 'kustomization.yaml': { resources: Object.keys(files), patches } } : files;
}

export class Repository {
  constructor(seed) {
    this.random = new Random(seed);
    this.items = new Map();
  }

  /** The first adds the disruption policy. The others take the forms in turn, and add, change or delete a config. */
  *edits(count) {
    yield { flags: this.flags([], false, false), description: 'add the policy', applied: DISRUPTION_POLICY };
    for (let round = 0; round < count; round++) {
      const form = FORMS[round % FORMS.length];
      const [name, before] = [`60-${form}`, [...this.items.values()]];
      const old = this.items.get(name);
      const isDeleted = old && !['release', 'audit'].includes(form) && this.random.pick([true, false, false]);
      const item = {
        name,
        form,
        round,
        path: this.random.pick([...PATHS, PATHS[1], ...(old ? [old.path] : [])]),
        text: this.random.pick(['a', 'b', 'c']),
        argument: this.random.pick([true, false, false, false, false]),
      };
      // Whatever the seed, one edit restarts a service.
      if (round === 0) Object.assign(item, { path: PATHS[1], argument: false });
      if (form in FOREIGN) item.path = `/etc/${form}.conf`;
      if (isDeleted) this.items.delete(name);
      else this.items.set(name, item);
      const isKustomization =
        form === 'kustomize' || (form !== 'butane' && this.random.pick([true, false, false, false, false, false]));
      yield {
        flags: this.flags(before, true, isKustomization),
        description: `edit ${round}: ${isDeleted ? `delete ${name}` : JSON.stringify(item)}`,
        ...(isDeleted ? { deleted: `${clusterObjectOf(old).kind}/${name}` } : { applied: clusterObjectOf(item) }),
      };
    }
  }

  flags(before, hadPolicy, isKustomization) {
    const base = scratchFiles(filesOf(before, hadPolicy, isKustomization));
    const head = scratchFiles(filesOf([...this.items.values()], true, isKustomization));
    return ['--base', base, isKustomization ? '-k' : '-f', head];
  }
}

const LEVEL_OF_SERVICE = { 'daemon-reload': 1, reload: 1, restart: 2 };

/** What the nodes did, once the cluster has settled after `act`. `level` is on the scale of --max-disruption. */
export async function observeNodes(sandbox, act) {
  const first = sandbox.history.events.length;
  await act();
  expect(await sandbox.settle()).toMatchObject({ converged: true });
  const { events } = sandbox.history;
  const { reboots, drains } = tally(events, first);
  const services = eventsOf(events.slice(first), 'service').map(({ action }) => LEVEL_OF_SERVICE[action] ?? 0);
  return { reboots, level: Math.max(reboots > 0 ? 4 : 0, drains > 0 ? 3 : 0, ...services) };
}
