/** A KubeletConfig becomes a whole kubelet.conf in a pool that has OpenShift's base configs, and a drop-in in any other. */
import { kubeletOf } from '../../known-files/kubelet.js';
import { runningConfigs } from '../../render/harm.js';
import { pathsOf } from '../files.js';
import { ONE_OBJECT } from '../hidden.js';
import { NO_POOL, nameFor, type Reader, SELECTOR } from '../selected.js';
import { templateOf } from './base.js';
import { KUBELET_CONF } from './conf.js';
import { dropInFiles } from './drop-in.js';
import { kubeletFiles } from './kubelet-config.js';
import { checkForPool, type KubeletPool, readKubeletSpec } from './spec.js';

export const kubeletReader: Reader = (report, workspace, bases) => {
  const spec = readKubeletSpec(report);
  const filesFor: ReturnType<Reader>['filesFor'] = (pool, suffix) => {
    const { name } = pool.metadata;
    const wroteWholeFile = pathsOf(workspace.configs.get(nameFor(pool, 'kubelet', suffix))).includes(KUBELET_CONF);
    const place: KubeletPool = {
      pool,
      nodes: bases.hasBase(pool) || wroteWholeFile ? 'openshift' : workspace.platformOf(pool, templateOf(pool)),
      sources: () => workspace.sourcesOf(pool),
      running: () =>
        runningConfigs(pool, workspace.pools, workspace.input.configs).map((config) => kubeletOf([config])),
    };
    checkForPool(spec, place, report);
    if (place.nodes === 'openshift') {
      const base = bases.baseFor(pool, report);
      return base && kubeletFiles(spec, base, place, report);
    }
    if (place.nodes === 'unsure' && pool !== NO_POOL) {
      const message = `the input has no ${templateOf(pool)}, so this becomes a drop-in, as on kubeadm nodes`;
      report.warn('no-base-config', undefined, message, "for OpenShift, add the cluster's MachineConfigs");
      const rivals = workspace
        .live('KubeletConfig')
        .filter(({ state, result }) => state !== 'Unknown' && result.pools.includes(name));
      const other = rivals[rivals.indexOf(report) - 1]?.label;
      const clash = `selects the pool ${name}, as ${other} does, and on OpenShift only the one created last counts`;
      if (other) report.warn('hides-setting', SELECTOR, clash, ONE_OBJECT);
    }
    return dropInFiles(spec, place, suffix, report);
  };
  return { selector: spec.machineConfigPoolSelector, filesFor };
};
