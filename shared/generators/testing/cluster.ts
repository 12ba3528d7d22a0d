import { API_VERSION, ROLE_LABEL } from '../../api/names.js';
import { specFor, textOf } from '../files.js';
import { generateConfigs } from '../generate.js';
import { GENERATOR_RESOURCES, labelOf, SUFFIX_ANNOTATION } from '../objects.js';
import { parseGeneratedName } from '../record.js';

const HOLDERS = { 'kubelet.conf': '01-ROLE-kubelet', 'storage.conf': '00-ROLE' };

/** The 00 and 01 configs that hold these files, given by role and path. */
export function baseConfigs(base) {
  return Object.entries(base).flatMap(([role, files]) => {
    const byName = {};
    for (const [path, text] of Object.entries(files)) {
      const name = (HOLDERS[path.split('/').pop()] ?? '01-ROLE-container-runtime').replace('ROLE', role);
      byName[name] = { ...byName[name], [path]: text };
    }
    return Object.entries(byName).map(([name, held]) => ({
      apiVersion: API_VERSION,
      kind: 'MachineConfig',
      metadata: { name, labels: { [ROLE_LABEL]: role } },
      spec: specFor(held),
    }));
  });
}

/** Keeps what one generation leaves for the next, as the controller does. */
export class Cluster {
  objects = new Map();
  listed = GENERATOR_RESOURCES.map(({ kind }) => kind);
  generation;

  constructor(
    public pools,
    public configs,
  ) {}

  apply(...objects) {
    for (const object of objects) {
      const label = labelOf(object);
      this.objects.set(label, {
        ...object,
        metadata: { uid: label, ...this.objects.get(label)?.metadata, ...object.metadata },
      });
    }
    const { pools, configs, listed } = this;
    this.generation = generateConfigs({ pools, configs, listed, objects: [...this.objects.values()] });
    this.configs = this.generation.configs;
    for (const { object, state, suffix } of this.generation.results) {
      if (state === 'Deleted') this.objects.delete(labelOf(object));
      else if (suffix !== undefined) object.metadata.annotations = { [SUFFIX_ANNOTATION]: suffix };
    }
    return this;
  }

  result(name) {
    return this.generation.results.find(({ object }) => object.metadata.name === name);
  }

  generated() {
    return this.configs
      .map(({ metadata }) => metadata.name)
      .filter(parseGeneratedName)
      .sort();
  }

  config(name) {
    return this.configs.find(({ metadata }) => metadata.name === name);
  }

  text(name, path) {
    return textOf(this.config(name), path);
  }
}
