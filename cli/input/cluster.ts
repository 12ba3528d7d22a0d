/** Import this only when a command reads a live cluster: it brings the Kubernetes client with it. */
import { checkObject } from '../../shared/api/check-object.js';
import { KINDS, type Kind, kindOf } from '../../shared/api/kinds.js';
import type { KubeObject, Pod } from '../../shared/api/kubernetes.js';
import { resource } from '../../shared/api/resources.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import type { JsonObject } from '../../shared/ignition/types.js';
import { hasStatus, type KubeClient } from '../../shared/runtime/client.js';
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
  try {
    const served = await client.request<{ resources: { name: string; kind: string; namespaced: boolean }[] }>(
      'GET',
      `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`,
    );
    const found = served.resources.find((each) => each.kind === kind && !each.name.includes('/'));
    if (!found || (found.namespaced && !metadata.namespace)) return [];
    const namespace = found.namespaced ? metadata.namespace : undefined;
    const stored = await client.get(resource(apiVersion, found.kind, found.name), metadata.name, { namespace });
    // kustomize gives a namespace to every kind that it does not know. With it, the two have one identity.
    return stored ? [{ ...stored, metadata: { ...stored.metadata, namespace: metadata.namespace } }] : [];
  } catch (error) {
    if (hasStatus(error, 404) || hasStatus(error, 403)) return [];
    throw error;
  }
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
