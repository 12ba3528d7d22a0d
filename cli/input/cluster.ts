/** Import this only when a command reads a live cluster: it brings the Kubernetes client with it. */
import { checkObject } from '../../shared/api/check-object.js';
import { KINDS, type Kind } from '../../shared/api/kinds.js';
import type { KubeObject, Pod } from '../../shared/api/kubernetes.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import type { JsonObject } from '../../shared/ignition/types.js';
import { hasStatus, type KubeClient } from '../../shared/runtime/client.js';
import { collectInput, type Input } from './input.js';

function tidy(kind: Kind, object: KubeObject): KubeObject {
  delete object.metadata.managedFields;
  // For its edits, such as dropping nulls. What a server has stored is not ours to refuse.
  checkObject(kind, object as KubeObject & JsonObject, { stored: true });
  if (kind !== KINDS.pods) return object;
  // Only what a drain looks at, since a large cluster has tens of thousands of pods.
  const { spec, status } = object as Pod;
  return {
    ...object,
    spec: { nodeName: spec?.nodeName },
    status: { phase: status?.phase, conditions: status?.conditions },
  } as Pod;
}

/** Only reads, and needs nothing installed. What the user may not list is a warning, unless no answer can do without it. */
export async function readCluster(client: KubeClient): Promise<Input> {
  const diagnostics: Diagnostic[] = [];
  const list = async (kind: Kind): Promise<KubeObject[]> => {
    try {
      return (await client.list(kind, { trim: (object) => tidy(kind, object) })).items;
    } catch (error) {
      if (hasStatus(error, 404)) {
        if (!kind.required) return [];
        throw new UserError(`${client.server} has no ${kind.plural}`, 'check the context, or install the CRDs');
      }
      if (kind.required || !hasStatus(error, 403)) throw error;
      const message = `you may not list ${kind.plural}, so they are left out`;
      diagnostics.push({ severity: 'warning', code: 'not-evaluated', message });
      return [];
    }
  };
  const workloads = async (): Promise<KubeObject[]> => {
    const budgets = await list(KINDS.budgets);
    return budgets.length > 0 ? [...budgets, ...(await list(KINDS.pods))] : [];
  };
  const kinds = Object.values<Kind>(KINDS).filter(({ role }) => role !== 'workload');
  const objects = (await Promise.all([...kinds.map(list), workloads()])).flat();
  return collectInput(
    objects.map((object) => ({ object })),
    diagnostics,
  );
}
