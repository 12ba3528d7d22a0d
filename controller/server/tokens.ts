import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import { UserError } from '../../shared/errors.js';
import { readMountedFile } from './mounted-file.js';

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
