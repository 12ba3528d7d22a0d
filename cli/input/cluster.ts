/** Import this only when a command reads a live cluster: it brings the Kubernetes client with it. */
import { checkObject } from '../../shared/api/check-object.js';
import { KINDS, type Kind, kindOf } from '../../shared/api/kinds.js';
import type { KubeObject, Pod } from '../../shared/api/kubernetes.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import type { JsonObject } from '../../shared/ignition/types.js';
import { hasStatus, type KubeClient, servedKinds, unlessStatus } from '../../shared/runtime/client.js';
import { collectInput, type Input } from './input.js';

function tidy(kind: Kind, object: KubeObject): KubeObject {
  delete object.metadata.managedFields;
  // Only to tidy the object, as by dropping nulls. Its problems are ignored, since the server has accepted it.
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

/** The cluster's copy of an object of any kind, if it has one that the user may read. */
async function storedCopy(client: KubeClient, { apiVersion = '', kind, metadata }: KubeObject): Promise<KubeObject[]> {
  if (!metadata.name || !/^(?:[a-z][\w.-]*\/)?v\w+$/.test(apiVersion)) return [];
  const found = (await unlessStatus(servedKinds(client, apiVersion), 403))?.find((each) => each.kind === kind);
  if (!found || (found.namespaced && !metadata.namespace)) return [];
  const namespace = found.namespaced ? metadata.namespace : undefined;
  const stored = await unlessStatus(client.get(found, metadata.name, { namespace }), 403);
  // kustomize gives a namespace to every kind that it does not know. With it, the two have one identity.
  return stored ? [{ ...stored, metadata: { ...stored.metadata, namespace: metadata.namespace } }] : [];
}

/**
 * Reads the kinds that mcfg evaluates, and the cluster's copies of the `wanted` objects.
 * A kind that the user may not list gives a warning, or an error if it is required.
 */
export async function readCluster(client: KubeClient, wanted: KubeObject[] = []): Promise<Input> {
  const diagnostics: Diagnostic[] = [];
  const listed: string[] = [];
  const list = async (kind: Kind): Promise<KubeObject[]> => {
    try {
      const { items } = await client.list(kind, { trim: (object) => tidy(kind, object) });
      if (kind.generator) listed.push(kind.kind);
      return items;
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
  for (const object of wanted) if (!kindOf(object)) objects.push(...(await storedCopy(client, object)));
  const entries = objects.map((object) => ({ object }));
  return { ...collectInput(entries, diagnostics), listed };
}
