/** The server's certificate and tokens, and the kubeconfig that it gives to new kubelets. All come from mounted Secrets. */
import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import { errorCode, messageOf, UserError } from '../../shared/errors.js';

/** The text of a file that is usually a mounted Secret, and so may change at any time. `what` names it in errors. */
export function readMountedFile(file: string, what: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    const cause = errorCode(error) === 'ENOENT' ? 'no such file' : messageOf(error);
    throw new UserError(`cannot read the ${what} ${file}: ${cause}`);
  }
}

const TOKEN = /^[\x21-\x7e]{16,}$/;

/** One token a line. The first goes into new pointers; the others stay valid, so that a token can be rotated. */
export function readTokens(file: string): [string, ...string[]] {
  const lines = readMountedFile(file, 'token file').split('\n');
  const [first, ...rest] = lines.map((line) => line.trim()).filter(Boolean);
  if (first === undefined || ![first, ...rest].every((token) => TOKEN.test(token))) {
    throw new UserError(
      `the token file ${file} must hold one token a line, each of at least 16 printable characters and no spaces`,
      'Make one with: openssl rand -hex 32',
    );
  }
  return [first, ...rest];
}

/** What a pool's pointer carries. Whoever reads a worker's user data cannot fetch the masters' config with it. */
export function poolToken(token: string, pool: string): string {
  return createHmac('sha256', token).update(pool).digest('hex');
}

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Whether an Authorization header holds one of the tokens, or the token that one of them gives this pool. */
export function authorizes(authorization: string | undefined, pool: string, tokens: string[]): boolean {
  const offered = /^Bearer +(\S+)$/i.exec(authorization ?? '')?.[1];
  if (offered === undefined) return false;
  return tokens
    .flatMap((token) => [token, poolToken(token, pool)])
    .some((valid) => timingSafeEqual(digest(valid), digest(offered)));
}

export interface CredentialFiles {
  certFile: string;
  keyFile: string;
  tokenFile: string;
}

export interface Credentials {
  tls: { cert: string; key: string; minVersion: 'TLSv1.2' };
  tokens: string[];
}

/** Reads and checks the certificate, its key and the tokens. */
export function readCredentials({ certFile, keyFile, tokenFile }: CredentialFiles): Credentials {
  const cert = readMountedFile(certFile, 'certificate');
  const key = readMountedFile(keyFile, 'key');
  const tls = { cert, key, minVersion: 'TLSv1.2' } as const;
  try {
    if (!cert.trim() || !key.trim()) throw new Error('one is empty');
    createSecureContext(tls);
  } catch (error) {
    throw new UserError(`${certFile} and ${keyFile} are not a PEM certificate and its key: ${messageOf(error)}`);
  }
  return { tls, tokens: readTokens(tokenFile) };
}

/**
 * The kubeconfig with which a new kubelet asks for its certificate, from a directory holding `token` and `ca.crt`.
 * There is none while the directory holds no token, as when an optional Secret is absent.
 */
export function bootstrapKubeconfig(directory: string | undefined, server: string | undefined): string | undefined {
  if (!directory || !existsSync(join(directory, 'token'))) return undefined;
  if (!server) {
    throw new UserError(
      'there is a bootstrap token but no API server address: give --apiserver-url, or set ' +
        'spec.infra.status.apiServerInternalURI in the ControllerConfig',
    );
  }
  const token = readMountedFile(join(directory, 'token'), 'bootstrap token').trim();
  const authority = Buffer.from(readMountedFile(join(directory, 'ca.crt'), 'bootstrap CA')).toString('base64');
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'local', cluster: { server, 'certificate-authority-data': authority } }],
    users: [{ name: 'kubelet', user: { token } }],
    contexts: [{ name: 'kubelet', context: { cluster: 'local', user: 'kubelet' } }],
    'current-context': 'kubelet',
  });
}
