import type { KubeObject } from '../../shared/api/kubernetes.js';
import { GROUP } from '../../shared/api/names.js';
import type { Resource } from '../../shared/api/resources.js';
import { UserError } from '../../shared/errors.js';
import { ApiError, ConnectionError, hasStatus, type KubeClient, pathOf } from '../../shared/runtime/client.js';
import { connect } from '../../shared/runtime/connection.js';
import type { ConnectionOptions } from '../options.js';
import { printable } from '../output/text.js';
import { notFound } from './subject.js';

const HINTS: Record<number, string> = {
  401: 'The API server did not accept your credentials. Log in again, or check --kubeconfig and --context.',
  403: 'Ask an administrator for that right, or use another --context.',
  409: 'It changed in the meantime, and nothing was written. Run the command again.',
};

function explain(error: unknown): unknown {
  if (error instanceof ConnectionError) {
    return new UserError(printable(error.message), 'Check that the cluster is up, and --kubeconfig and --context.');
  }
  if (!(error instanceof ApiError)) return error;
  return new UserError(`the API server refused: ${printable(error.message)}`, HINTS[error.status]);
}

/** Runs `work` with a client, closes it, and turns what the API server says into a message with a remedy. */
export async function withCluster<T>(options: ConnectionOptions, work: (client: KubeClient) => Promise<T>): Promise<T> {
  const client = connect({ kubeconfig: options.kubeconfig, context: options.context });
  try {
    return await work(client);
  } catch (error) {
    throw explain(error);
  } finally {
    client.close();
  }
}

/** Throws unless the user may list this kind. With `excused` statuses, it returns false for those instead. */
export async function canList(client: KubeClient, resource: Resource, excused: number[] = []): Promise<boolean> {
  try {
    await client.request('GET', pathOf(resource), { query: { limit: 1 } });
    return true;
  } catch (error) {
    if (hasStatus(error, ...excused)) return false;
    if (!hasStatus(error, 404)) throw error;
    throw new UserError(
      `the cluster at ${client.server} has no CustomResourceDefinition ${resource.plural}.${GROUP}`,
      'Check --context, or install mcfg with: kubectl apply -k manifests/',
    );
  }
}

/** The object, or an error that tells a wrong name from a missing CustomResourceDefinition. */
export async function getRequired<T extends KubeObject>(
  client: KubeClient,
  resource: Resource<T>,
  name: string,
): Promise<T> {
  const object = await client.get(resource, name);
  if (object) return object;
  const listable = await canList(client, resource, [403]);
  throw notFound(resource.kind, name, listable ? (await client.list(resource)).items : []);
}
