import { SHADOW_FILE } from '../../shared/disk/paths.js';
import { errorCode } from '../../shared/errors.js';
import type { Host, Tree } from '../host/host.js';
import { commandFailure } from './command.js';

export interface PasswordChange {
  user: string;
  before: string;
  after: string;
}

/** No password matches it, and SSH keys still work. */
export const LOCKED = '*';

export const isLockMark = (hash: string): boolean => /^[*!]+$/.test(hash);

/** Undefined if the user has no line, or this process may not look. */
export function passwordHashOf(tree: Tree, user: string): string | undefined {
  try {
    const lines = tree.read(SHADOW_FILE)?.toString().split('\n');
    return lines?.find((line) => line.startsWith(`${user}:`))?.split(':')[1];
  } catch (error) {
    if (errorCode(error) === 'EACCES') return undefined;
    throw error;
  }
}

export function withPasswordHash(shadow: string, user: string, hash: string): string {
  const edit = (line: string): string => (line.startsWith(`${user}:`) ? line.split(':').with(1, hash).join(':') : line);
  return shadow.split('\n').map(edit).join('\n');
}

/** The hash goes by standard input, and what the command says is dropped, as it may repeat it. */
export async function setPasswords(
  { files, run }: Host,
  changes: PasswordChange[],
  side: 'before' | 'after',
): Promise<void> {
  for (const change of changes) {
    if (!run || passwordHashOf(files, change.user) === change[side]) continue;
    const argv = ['chpasswd', '--encrypted'];
    const result = await run(argv, `${change.user}:${change[side]}\n`);
    if (result.exitCode !== 0) throw commandFailure('PasswordChangeFailed', argv, { ...result, stderr: '' });
  }
}
