/** Watches a kind that the cluster need not serve, from whenever its CRD arrives. */
import type { KubeObject } from '../../shared/api/kubernetes.js';
import { type Resource, resource } from '../../shared/api/resources.js';
import { sleep } from '../../shared/runtime/backoff.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { Informer } from '../../shared/runtime/informer.js';
import type { Logger } from '../../shared/runtime/log.js';
import { trimToName } from '../cache/trim.js';

const Definitions = resource('apiextensions.k8s.io/v1', 'CustomResourceDefinition');
/** Nothing announces a change of RBAC, or of the versions that a CRD serves. */
const RETRY_MS = 30_000;
const FIRST_RETRY_MS = 100;

export function watchIfServed<T extends KubeObject>(
  client: KubeClient,
  kind: Resource<T>,
  { signal, log }: { signal: AbortSignal; log: Logger },
): Informer<T> {
  const name = `${kind.plural}.${kind.apiVersion.split('/')[0]}`;
  let definitions: Informer<KubeObject> | undefined;
  let delay = FIRST_RETRY_MS;
  let hasWarned = false;

  const untilServed = async (status: number): Promise<void> => {
    if (status === 403) {
      const message = `may not read ${name}, and generates nothing from them; apply the RBAC of this release`;
      if (!hasWarned) log.warn({ kind: kind.kind }, message);
      hasWarned = true;
      return sleep(RETRY_MS, signal);
    }
    const options = { signal, log, fieldSelector: `metadata.name=${name}`, trim: trimToName };
    definitions ??= new Informer(client, Definitions, { ...options, untilServed: () => sleep(RETRY_MS, signal) });
    if (!definitions.get(name)) delay = FIRST_RETRY_MS;
    // It fails only when the controller stops.
    await definitions.until(() => definitions?.get(name)).catch(() => undefined);
    // A new CRD is served a moment after it is stored.
    await sleep(delay, signal);
    delay = Math.min(delay * 2, RETRY_MS);
  };
  return new Informer(client, kind, { signal, log, untilServed });
}
