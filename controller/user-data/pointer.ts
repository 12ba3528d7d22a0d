import type { Secret } from '../../shared/api/kubernetes.js';
import { API_VERSION, GROUP } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { Pools } from '../../shared/api/resources.js';
import { encodeDataUrl } from '../../shared/ignition/data-url.js';
import { poolToken } from '../server/credentials.js';

const NAME_SUFFIX = '-user-data-managed';
const LABELS = { [`${GROUP}/managed-ca-bundle-derived-from-configmap`]: '', 'app.kubernetes.io/part-of': 'mcfg' };
// The newest spec that older boot images read too.
const POINTER_VERSION = '3.2.0';

/** How a new node reaches the config server. */
export interface ServerAccess {
  url: string;
  /** PEM. */
  authority: string;
  token: string;
}

export const secretNameOf = (pool: string): string => `${pool}${NAME_SUFFIX}`;

export function poolOfSecret(name: string): string | undefined {
  return name.endsWith(NAME_SUFFIX) ? name.slice(0, -NAME_SUFFIX.length) : undefined;
}

const base64 = (text: string): string => Buffer.from(text).toString('base64');

function pointerConfig(pool: string, { url, authority, token }: ServerAccess): object {
  const source = `${url.replace(/\/+$/, '')}/config/${pool}`;
  const httpHeaders = [{ name: 'Authorization', value: `Bearer ${poolToken(token, pool)}` }];
  const certificateAuthorities = [{ source: encodeDataUrl(authority) }];
  return {
    ignition: {
      version: POINTER_VERSION,
      config: { merge: [{ source, httpHeaders }] },
      security: { tls: { certificateAuthorities } },
    },
  };
}

/** A Secret of that name which something else controls is not ours to write. */
export function controlledByAnother(secret: Secret): boolean {
  return secret.metadata.ownerReferences?.some(({ controller, kind }) => controller && kind !== Pools.kind) ?? false;
}

/** The pool's Secret as it should be. What others added to `existing` stays. */
export function pointerSecret(pool: MachineConfigPool, access: ServerAccess, existing: Secret): Secret {
  const { name, uid = '' } = pool.metadata;
  // With no blockOwnerDeletion, which would need a right on the pool's finalizers.
  const owner = { apiVersion: API_VERSION, kind: Pools.kind, name, uid, controller: true };
  const otherOwners = existing.metadata.ownerReferences?.filter(({ kind }) => kind !== Pools.kind) ?? [];
  return {
    type: 'Opaque',
    ...existing,
    metadata: {
      ...existing.metadata,
      labels: { ...existing.metadata.labels, ...LABELS },
      ownerReferences: [...otherOwners, owner],
    },
    data: {
      ...existing.data,
      userData: base64(JSON.stringify(pointerConfig(name, access))),
      disableTemplating: base64('true\n'),
    },
  };
}
