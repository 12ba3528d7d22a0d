/** Encrypts a value to one node's public key, as a JWE (RFC 7516). The value's id is bound in, so it cannot pass for another. */
import { createPublicKey, generateKeyPairSync, type KeyObject } from 'node:crypto';
import { CompactEncrypt, compactDecrypt } from 'jose';

export const newPrivateKey = (): KeyObject => generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey;

export const publicKeyOf = (privateKey: KeyObject): string =>
  createPublicKey(privateKey).export({ type: 'spki', format: 'der' }).toString('base64');

/** Undefined if `to` is no public key. */
export async function seal(value: string, id: string, to: string): Promise<string | undefined> {
  try {
    const key = createPublicKey({ key: Buffer.from(to, 'base64'), type: 'spki', format: 'der' });
    const header = { alg: 'ECDH-ES', enc: 'A256GCM', kid: id };
    return await new CompactEncrypt(Buffer.from(value)).setProtectedHeader(header).encrypt(key);
  } catch {
    return undefined;
  }
}

/** Undefined unless the box was sealed to this key, under this id. */
export async function unseal(box: string, id: string, privateKey: KeyObject): Promise<string | undefined> {
  const opened = await compactDecrypt(box, privateKey).catch(() => undefined);
  return opened?.protectedHeader.kid === id ? Buffer.from(opened.plaintext).toString() : undefined;
}
