/** A running node's passwords go through chpasswd, which takes the locks. On any other root, /etc/shadow is edited. */

import { SHADOW_FILE } from '../../../shared/disk/paths.js';
import { errorCode } from '../../../shared/errors.js';
import type { Draft } from '../../disk/draft.js';
import { asBytes, rewritten } from '../../disk/path-state.js';
import type { Host, Tree } from '../../host/host.js';
import { commandFailure } from '../../os/command.js';
import type { Journal } from '../../records/journal.js';
import { type AccountRecord, isManaged } from '../../records/state.js';
import { type Effect, mismatch, type Planning } from '../resource.js';

type PasswordChange = NonNullable<Journal['passwords']>[number];

/** No password matches it, and SSH keys still work. */
const LOCKED = '*';

const leftOut = (user: string): string => `the password of ${user} is left out: ${SHADOW_FILE} shows no such user`;

/** Undefined if the user has no line, or this process may not look. */
function hashOf(tree: Tree, user: string): string | undefined {
  try {
    const lines = tree.read(SHADOW_FILE)?.toString().split('\n');
    return lines?.find((line) => line.startsWith(`${user}:`))?.split(':')[1];
  } catch (error) {
    if (errorCode(error) === 'EACCES') return undefined;
    throw error;
  }
}

function editShadow(draft: Draft, { user, after }: PasswordChange): void {
  const path = draft.resolve(SHADOW_FILE, true);
  const state = draft.stateAt(path);
  if (state.kind !== 'file') return;
  const edit = (line: string): string =>
    line.startsWith(`${asBytes(user)}:`) ? line.split(':').with(1, asBytes(after)).join(':') : line;
  const lines = state.contents.toString('latin1').split('\n');
  draft.set(path, rewritten(path, state, Buffer.from(lines.map(edit).join('\n'), 'latin1')));
}

function changeFor({ from, to, draft, ledger, warnings }: Planning, record: AccountRecord): PasswordChange[] {
  const { user } = record;
  const [had, wanted] = [from, to].map((disk) => disk.accounts.get(user)?.passwordHash);
  if (!(had || wanted) || !isManaged(ledger, user)) return [];
  const before = hashOf(draft, user);
  if (before === undefined) {
    if (wanted) warnings.push(leftOut(user));
    return [];
  }
  if (!had) record.lockedAs = before;
  const after = wanted ?? record.lockedAs ?? LOCKED;
  return before === after ? [] : [{ user, before, after }];
}

/** The hash goes by standard input, and what the command says is dropped, as it may repeat it. */
async function setHashes({ files, run }: Host, journal: Journal, side: 'before' | 'after'): Promise<undefined> {
  for (const change of journal.passwords ?? []) {
    if (!run || hashOf(files, change.user) === change[side]) continue;
    const argv = ['chpasswd', '--encrypted'];
    const { exitCode } = await run(argv, `${change.user}:${change[side]}\n`);
    if (exitCode !== 0) throw commandFailure('PasswordChangeFailed', argv, { exitCode, stdout: '', stderr: '' });
  }
}

export const passwords: Effect = {
  async plan(planning) {
    const changes = planning.ledger.accounts.flatMap((record) => changeFor(planning, record));
    if (planning.node.run) return { passwords: changes };
    for (const change of changes) editShadow(planning.draft, change);
    return { passwords: [] };
  },
  apply: (node, journal) => setHashes(node, journal, 'after'),
  undo: (node, journal) => setHashes(node, journal, 'before'),
  verify({ tree, state, findings, warnings }, { accounts }) {
    for (const [user, { passwordHash }] of accounts) {
      if (!passwordHash || !isManaged(state.ledger, user)) continue;
      const hash = hashOf(tree, user);
      if (hash === undefined) warnings.push(leftOut(user));
      else if (hash !== passwordHash)
        findings.push({ ...mismatch('password', 'file', SHADOW_FILE, `another password for ${user}`), user });
    }
  },
  paths: (_, { accounts }) => ([...accounts.values()].some(({ passwordHash }) => passwordHash) ? [SHADOW_FILE] : []),
};
