import { createSecureContext } from 'node:tls';
import { messageOf, UserError } from '../../shared/errors.js';
import { readMountedFile } from './mounted-file.js';
import { readTokens } from './tokens.js';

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
