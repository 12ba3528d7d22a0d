/** A GitOps repository under seeded edits. What an edit means for a cluster is worked out here, without mcfg's loaders. */
import { scratchFiles } from '../../../cli/input/testing/scratch.js';
import { ROLE_LABEL } from '../../../shared/api/names.js';
import { file, machineConfig } from '../../../shared/disk/testing/configs.js';
import { Random } from '../../simulator/scenario/faults.js';
import { inPolicy } from './plan.js';

const FORMS = ['plain', 'kustomize', 'butane', 'policy', 'template', 'unevaluated'];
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

/** For the unevaluated form, this stands for what the other operator would make. */
function configOf({ name, form, path, text, argument }) {
  const kernelArguments = argument || form === 'unevaluated' ? [`${name}=${text}`] : undefined;
  return machineConfig({ name, role: 'worker', files: [file(path, text, { mode: 0o644 })], kernelArguments });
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
  if (form !== 'unevaluated') return configOf(item);
  const spec = { additionalKernelArgs: [`${name}=${text}`], nodeSelector: { 'node-role.kubernetes.io/worker': '' } };
  return { apiVersion: 'performance.openshift.io/v2', kind: 'PerformanceProfile', metadata: { name }, spec };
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
      const isDeleted = old && this.random.pick([true, false]);
      const item = {
        name,
        form,
        path: this.random.pick([...PATHS, PATHS[1], ...(old ? [old.path] : [])]),
        text: this.random.pick(['a', 'b', 'c']),
        argument: this.random.pick([true, false, false, false, false]),
      };
      // Whatever the seed, one edit restarts a service.
      if (round === 0) Object.assign(item, { path: PATHS[1], argument: false });
      if (form === 'unevaluated') item.path = '/etc/tuning.conf';
      if (isDeleted) this.items.delete(name);
      else this.items.set(name, item);
      const isKustomization = form === 'kustomize' || (form !== 'butane' && this.random.pick([true, false, false]));
      yield {
        flags: this.flags(before, true, isKustomization),
        description: `edit ${round}: ${isDeleted ? `delete ${name}` : JSON.stringify(item)}`,
        ...(isDeleted ? { deleted: name } : { applied: configOf(item) }),
      };
    }
  }

  flags(before, hadPolicy, isKustomization) {
    const base = scratchFiles(filesOf(before, hadPolicy, isKustomization));
    const head = scratchFiles(filesOf([...this.items.values()], true, isKustomization));
    return ['--base', base, isKustomization ? '-k' : '-f', head];
  }
}
