/**
 * Users, through useradd and usermod. None is ever deleted: the next new user would get the same id, and with it the home.
 * One that mcfg made is expired when its config goes, which also shuts out keys and passwords that the user has added.
 */

import { isDeepStrictEqual } from 'node:util';
import type { UserSettings } from '../../../shared/disk/model.js';
import { PASSWD_FILE, SHADOW_FILE } from '../../../shared/disk/paths.js';
import type { NodeContext } from '../../context.js';
import { UpdateError } from '../../contract.js';
import type { Files } from '../../host/host.js';
import { mustRun, quoted } from '../../os/command.js';
import { readDatabase } from '../../os/users.js';
import type { EffectRecords, Login } from '../../records/journal.js';
import { type Effect, mismatch, type Planning } from '../resource.js';

const FAILURE = 'UserChangeFailed';
/** In /etc/passwd, so that it outlasts an undo and the loss of the state file. */
const MADE_BY_US = 'made by mcfg';
/** The second day of 1970. shadow(5) says not to use 0. */
const EXPIRED = '1';

/** Undefined if the node has no such user. */
function loginOf(files: Files, name: string): (Login & { isOurs: boolean }) | undefined {
  const [, , uid, , comment = '', , shell = ''] = readDatabase(files, 'passwd').get(name) ?? [];
  if (uid === undefined) return undefined;
  const groups = [...readDatabase(files, 'group').values()].flatMap(([group = '', , , members = '']) =>
    members.split(',').includes(name) ? group : [],
  );
  const shadow = files.read(SHADOW_FILE)?.toString().split('\n');
  const expiry = shadow?.find((line) => line.startsWith(`${name}:`))?.split(':')[7] ?? '';
  return { groups: groups.sort(), shell, expiry, isOurs: comment.startsWith(MADE_BY_US) };
}

/** A package of the same update may bring the group or the shell. */
function refuseUnknown({ node, draft, to, arriving }: Planning, name: string, wanted: UserSettings): void {
  const [groups, { shell }] = [readDatabase(node.files, 'group'), wanted];
  const group = wanted.groups.find((each) => !groups.has(each) && !to.users.has(each));
  const lacking = group ? `group ${group}` : shell && !draft.stat(shell) && !to.entries.has(shell) && `shell ${shell}`;
  if (!lacking || arriving.packages) return;
  throw new UpdateError('UnknownOwner', `the user ${name} needs the ${lacking}, which the node lacks`, {
    hint: 'Correct the name, or add the package that makes it.',
  });
}

/** The ledger holds the groups that a config added and the shell that it replaced, so that only those go back. */
async function plan(planning: Planning): Promise<EffectRecords> {
  const { node, from, to, ledger, arriving, warnings } = planning;
  const earlier = new Map(ledger.users?.map((record) => [record.name, record]));
  const names = new Set([...from.users.keys(), ...earlier.keys(), ...to.users.keys()]);
  if (!node.run && to.users.size > 0) warnings.push('users are made only on a running node');
  if (!node.run || names.size === 0) return {};
  ledger.users = [];
  const changes: NonNullable<EffectRecords['users']> = [];
  for (const name of names) {
    const [wanted, record, present] = [to.users.get(name), earlier.get(name), loginOf(node.files, name)];
    if (!wanted && !present) continue;
    const { isOurs, ...before } = present ?? { groups: [], shell: '', expiry: EXPIRED, isOurs: true };
    const own = before.groups.filter((group) => !record?.addedGroups.includes(group));
    const ownShell = record?.shell ?? before.shell;
    const after = {
      groups: [...new Set([...own, ...(wanted?.groups ?? [])])].sort(),
      shell: wanted?.shell || ownShell,
      expiry: !isOurs ? before.expiry : !wanted ? EXPIRED : before.expiry === EXPIRED ? '' : before.expiry,
    };
    if (wanted) {
      const addedGroups = wanted.groups.filter((group) => !own.includes(group));
      ledger.users.push({ name, addedGroups, shell: (wanted.shell && ownShell) || undefined });
      if (!present) arriving.users.push(name);
    }
    if (isDeepStrictEqual(before, after)) continue;
    if (wanted) refuseUnknown(planning, name, wanted);
    changes.push({ name, before, after });
  }
  return changes.length > 0 ? { users: changes } : {};
}

const usermod = (name: string, { groups, shell, expiry }: Login): string[] => [
  ...['usermod', `--groups=${groups.join(',')}`, `--expiredate=${expiry}`, ...(shell ? [`--shell=${shell}`] : [])],
  ...['--', name],
];

async function setLogin({ files, run }: NodeContext, name: string, login: Login): Promise<void> {
  const { isOurs: _, ...present } = loginOf(files, name) ?? {};
  if (run && 'groups' in present && !isDeepStrictEqual(present, login))
    await mustRun(run, FAILURE, usermod(name, login));
}

export const users: Effect = {
  plan,
  /** All are made first, since one may be in the group of another. */
  async provide(node, { users = [] }) {
    const { files, run } = node;
    for (const { name } of users.filter((change) => !loginOf(files, change.name))) {
      const group = readDatabase(files, 'group').has(name) ? `--gid=${name}` : '--user-group';
      // With useradd's own "!", an sshd that does not use PAM would refuse keys too.
      const flags = ['--create-home', group, '--password=*', `--comment=${MADE_BY_US}`];
      if (run) await mustRun(run, FAILURE, ['useradd', ...flags, '--', name]);
    }
    for (const { name, after } of users) await setLogin(node, name, after);
  },
  async undo(node, { users = [] }) {
    for (const { name, before } of users) await setLogin(node, name, before);
    return undefined;
  },
  undoScript: (_, { users }) =>
    users && { commands: users.map(({ name, before }) => `${usermod(name, before).map(quoted).join(' ')}\n`).join('') },
  verify({ node, findings, notInForce }, disk) {
    for (const [user, { groups, shell }] of node.run ? disk.users : []) {
      const present = loginOf(node.files, user);
      const report = (detail: string): number =>
        findings.push({ ...mismatch('user', 'file', PASSWD_FILE, `${user} ${detail}`), user });
      const lacking = groups.filter((group) => !present?.groups.includes(group));
      if (!present) report('is missing');
      else if (lacking.length > 0) report(`is not in ${lacking.join(', ')}`);
      else if (shell && shell !== present.shell) report(`has the shell ${present.shell}, not ${shell}`);
      else if (present.isOurs && present.expiry === EXPIRED) report('has expired');
      else if (present.expiry && Number(present.expiry) * 86_400_000 < Date.now())
        notInForce.push({ path: PASSWD_FILE, message: `${user} cannot log in: someone has made the account expire` });
    }
  },
  paths: (_, { users }) => (users.size > 0 ? [PASSWD_FILE, '/etc/group', SHADOW_FILE] : []),
};
