import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import yaml from 'js-yaml';
import type { Node } from '../../../shared/api/kubernetes.js';
import { NAMESPACE } from '../../../shared/api/names.js';
import { resource } from '../../../shared/api/resources.js';
import { type KubeClient, pathOf } from '../../../shared/runtime/client.js';

const ServiceAccounts = resource('v1', 'ServiceAccount');
const TOKEN_LIFETIME_SECONDS = 365 * 24 * 3600;
const PRIVATE = { mode: 0o600 };

export interface ServerSecrets {
  adminToken: string;
  tokenFile: string;
  signingKeyFile: string;
}

export function writeServerSecrets(directory: string): ServerSecrets {
  const adminToken = randomBytes(24).toString('hex');
  const tokenFile = join(directory, 'tokens.csv');
  const signingKeyFile = join(directory, 'service-accounts.key');
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(tokenFile, `${adminToken},admin,admin,system:masters\n`, PRIVATE);
  writeFileSync(signingKeyFile, privateKey.export({ type: 'sec1', format: 'pem' }), PRIVATE);
  return { adminToken, tokenFile, signingKeyFile };
}

export function writeKubeconfig(
  file: string,
  { server, ca, token }: { server: string; ca: Buffer; token: string },
): void {
  const name = 'mcfg-simulator';
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{ name, cluster: { server, 'certificate-authority-data': ca.toString('base64') } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  };
  writeFileSync(file, yaml.dump(config, { lineWidth: -1 }), PRIVATE);
}

/** A token of one of mcfg's service accounts. Bound to a node, it names that node as a pod's token would. */
export async function requestToken(admin: KubeClient, serviceAccount: string, node?: Node): Promise<string> {
  const boundObjectRef = node && { apiVersion: 'v1', kind: 'Node', name: node.metadata.name, uid: node.metadata.uid };
  const answer = await admin.request<{ status: { token: string } }>(
    'POST',
    pathOf(ServiceAccounts, serviceAccount, { namespace: NAMESPACE, subresource: 'token' }),
    { body: { spec: { expirationSeconds: TOKEN_LIFETIME_SECONDS, boundObjectRef } } },
  );
  return answer.status.token;
}
