import type { KubeObject, LabelSelector } from '../../../shared/api/kubernetes.js';
import { resource } from '../../../shared/api/resources.js';
import { matchesSelector } from '../../../shared/api/selector.js';
import { Informer } from '../../../shared/runtime/informer.js';
import { WorkQueue } from '../../../shared/runtime/work-queue.js';
import { WholePods } from '../harness/observer.js';
import type { World } from '../harness/world.js';
import { isOfDaemonSet, PLACEHOLDER_CONTAINERS, type PodSpec } from './pod.js';

interface DaemonSet extends KubeObject {
  spec: { selector: LabelSelector; template: { metadata: { labels?: Record<string, string> }; spec: PodSpec } };
}

const DaemonSets = resource<DaemonSet>('apps/v1', 'DaemonSet');

export async function createDaemonSet(
  { admin }: World,
  name: string,
  containers = PLACEHOLDER_CONTAINERS,
): Promise<void> {
  const labels = { app: name };
  await admin.create(DaemonSets, {
    metadata: { name, namespace: 'default' },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers } },
    },
  });
}

/** Keeps one pod of every DaemonSet on each node that its nodeSelector allows. */
export function keepDaemonSetPods({ admin, observer, signal, log }: World): void {
  const daemonSets = new Informer(admin, DaemonSets, { signal, log });
  const reconcile = async (nodeName: string): Promise<void> => {
    const node = observer.nodes.get(nodeName);
    for (const { metadata, spec } of daemonSets.list()) {
      const { name: owner, namespace, uid = '' } = metadata;
      const name = `${owner}-${nodeName}`;
      const wanted = node && matchesSelector({ matchLabels: spec.template.spec.nodeSelector }, node.metadata.labels);
      if (!wanted || metadata.deletionTimestamp || observer.pods.get(name, namespace)) continue;
      const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'DaemonSet', name: owner, uid, controller: true }];
      const pod = {
        metadata: { name, namespace, labels: spec.template.metadata.labels, ownerReferences },
        spec: { ...spec.template.spec, nodeName },
      };
      observer.pods.observe(await admin.create(WholePods, pod));
    }
  };
  const queue = new WorkQueue(reconcile, { signal, log, name: 'daemon-sets', concurrency: 8 });
  daemonSets.onChange(() => {
    for (const node of observer.nodes.list()) queue.add(node.metadata.name);
  });
  observer.nodes.onChange((now, before) => now && !before && queue.add(now.metadata.name));
  observer.pods.onChange(
    (now, before) => !now && before && isOfDaemonSet(before) && queue.add(before.spec?.nodeName ?? ''),
  );
}
