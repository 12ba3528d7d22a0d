import { X509Certificate } from 'node:crypto';
import { unwatchFile, watchFile } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { Secret } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { Secrets } from '../../shared/api/resources.js';
import { UserError } from '../../shared/errors.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { Informer } from '../../shared/runtime/informer.js';
import type { Logger } from '../../shared/runtime/log.js';
import { WorkQueue } from '../../shared/runtime/work-queue.js';
import { readMountedFile, readTokens } from '../server/credentials.js';
import { controlledByAnother, pointerSecret, poolOfSecret, type ServerAccess, secretNameOf } from './pointer.js';

// The kubelet swaps a mounted Secret through a link, which a watch on the file itself does not see.
const FILE_CHECK_INTERVAL_MS = 2000;
const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

export interface UserDataOptions {
  /** Where new nodes reach `mcfg server`. */
  serverUrl: string;
  caFile: string;
  tokenFile: string;
  namespace: string;
}

interface UserDataContext extends UserDataOptions {
  client: KubeClient;
  log: Logger;
  signal: AbortSignal;
  pools: Informer<MachineConfigPool>;
}

/** Only the certificates: a key kept in the same file must not reach every machine's user data. */
function readAuthority(file: string): string {
  const blocks = readMountedFile(file, "server's CA").match(PEM_CERTIFICATE) ?? [''];
  try {
    return blocks.map((block) => new X509Certificate(block).toString()).join('');
  } catch {
    throw new UserError(`the server's CA ${file} does not hold PEM certificates`);
  }
}

function readAccess({ serverUrl, caFile, tokenFile }: UserDataOptions): ServerAccess {
  return { url: serverUrl, authority: readAuthority(caFile), token: readTokens(tokenFile)[0] };
}

/** Other Secrets in the namespace are not kept, even in memory. */
function trimSecret(secret: Secret): Secret {
  const { name, namespace, uid, resourceVersion } = secret.metadata;
  return poolOfSecret(name) ? secret : { metadata: { name, namespace, uid, resourceVersion } };
}

async function syncSecret(poolName: string, secrets: Informer<Secret>, context: UserDataContext): Promise<void> {
  const { client, log, pools, namespace } = context;
  const pool = pools.get(poolName);
  // A pool's Secret goes with it, by its owner reference.
  if (!pool || pool.metadata.deletionTimestamp) return;
  const name = secretNameOf(poolName);
  const existing = secrets.get(name, namespace);
  if (existing && controlledByAnother(existing)) {
    log.warn({ secret: name }, 'leaving a user-data Secret that another controller owns');
    return;
  }
  const wanted = pointerSecret(pool, readAccess(context), existing ?? { metadata: { name, namespace } });
  if (isDeepStrictEqual(wanted, existing)) return;
  secrets.observe(await (existing ? client.replace(Secrets, wanted) : client.create(Secrets, wanted)));
  log.info({ secret: name }, 'wrote the pointer config');
}

/** Keeps each pool's pointer config in its Secret. Resolves once the signal has aborted and the work has stopped. */
export async function startUserData(context: UserDataContext): Promise<void> {
  const { client, log, signal, pools, namespace } = context;
  const secrets = new Informer(client, Secrets, { signal, log, namespace, trim: trimSecret });
  const queue = new WorkQueue((pool) => syncSecret(pool, secrets, context), { signal, log, name: 'user-data' });
  await Promise.all([pools.synced, secrets.synced]);

  const syncAll = (): void => {
    for (const pool of pools.list()) queue.add(pool.metadata.name);
  };
  pools.onChange((now, before) => {
    if (now && now.metadata.uid !== before?.metadata.uid) queue.add(now.metadata.name);
  });
  secrets.onChange((now, before) => {
    const pool = poolOfSecret((now ?? before)?.metadata.name ?? '');
    if (pool) queue.add(pool);
  });
  const files = [context.caFile, context.tokenFile];
  for (const file of files) watchFile(file, { interval: FILE_CHECK_INTERVAL_MS }, syncAll);
  syncAll();

  await queue.stopped();
  for (const file of files) unwatchFile(file, syncAll);
}
