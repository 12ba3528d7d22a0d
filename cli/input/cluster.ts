/** Import this only when a command reads a live cluster: it brings the Kubernetes client with it. */
import type { KubeObject, Pod } from '../../shared/api/kubernetes.js';
import * as resources from '../../shared/api/resources.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { hasStatus, type KubeClient } from '../../shared/runtime/client.js';
import { collectInput, type Input } from './input.js';
import { dropNulls } from './shape.js';

function tidy<T extends KubeObject>(object: T): T {
  delete object.metadata.managedFields;
  dropNulls(object);
  return object;
}

/** What a drain looks at. A large cluster has tens of thousands of pods. */
function trimPod(pod: Pod): Pod {
  const { spec, status } = tidy(pod);
  return {
    ...pod,
    spec: { nodeName: spec?.nodeName },
    status: { phase: status?.phase, conditions: status?.conditions },
  };
}

/** Only reads, and needs nothing installed. What the user may not list is a warning, unless no answer can do without it. */
export async function readCluster(client: KubeClient): Promise<Input> {
  const diagnostics: Diagnostic[] = [];
  const required = async (resource: resources.Resource): Promise<KubeObject[]> => {
    try {
      return (await client.list(resource, { trim: tidy })).items;
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      throw new UserError(`${client.server} has no ${resource.plural}`, 'check the context, or install the CRDs');
    }
  };
  const optional = async (
    resource: resources.Resource,
    trim: (object: KubeObject) => KubeObject = tidy,
  ): Promise<KubeObject[]> => {
    try {
      return (await client.list(resource, { trim })).items;
    } catch (error) {
      if (hasStatus(error, 404)) return [];
      if (!hasStatus(error, 403)) throw error;
      const message = `you may not list ${resource.plural}, so they are left out`;
      diagnostics.push({ severity: 'warning', code: 'not-evaluated', message });
      return [];
    }
  };
  const workloads = async (): Promise<KubeObject[]> => {
    const budgets = await optional(resources.Budgets);
    return budgets.length > 0 ? [...budgets, ...(await optional(resources.Pods, trimPod))] : [];
  };
  const lists = await Promise.all([
    ...[resources.MachineConfigs, resources.Pools, resources.Nodes].map(required),
    ...[resources.MachineConfigNodes, resources.ControllerConfigs, resources.MachineConfigurations].map((resource) =>
      optional(resource),
    ),
    workloads(),
  ]);
  return collectInput(
    lists.flat().map((object) => ({ object })),
    diagnostics,
  );
}
