/** Files, directories and links, among them unit files, drop-ins and masks. */

import type { DiskEntry } from '../../../shared/disk/model.js';
import { reservedReason } from '../../../shared/disk/reserved.js';
import { diffDisks, ownerName } from '../../../shared/update/diff.js';
import { UpdateError } from '../../contract.js';
import { restoreOriginal, restoreWaiting, saveOriginal } from '../../disk/originals.js';
import { fileState, type PathState } from '../../disk/path-state.js';
import type { Ownership } from '../../host/host.js';
import { CLOUD_CA, KUBELET_CA } from '../../paths.js';
import { type Claim, type Planning, refusal } from '../resource.js';
import { checkEntries, hardLinkTarget, isExempt } from './verify.js';

const USER_CA = '/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt';

const isCertificate = (path: string): boolean =>
  [KUBELET_CA, CLOUD_CA, USER_CA].includes(path) || path.startsWith('/etc/docker/certs.d/');

/** Upstream moved these out of its configs and never deletes them. They go only if it was we who added them. */
function isInheritedCertificate({ from, ledger }: Pick<Planning, 'from' | 'ledger'>, path: string): boolean {
  return isCertificate(path) && from.entries.has(path) && !ledger.certificates.includes(path);
}

/** Whatever may lead to another path comes before it. */
function inOrder(entries: Iterable<DiskEntry>): DiskEntry[] {
  const rank = (entry: DiskEntry): number => (entry.kind === 'file' ? 1 : entry.kind === 'link' && entry.hard ? 2 : 0);
  return [...entries].sort((a, b) => rank(a) - rank(b) || (a.path < b.path ? -1 : 1));
}

/** The paths that can be left alone: the same in both configs, not edited, and not moved by a link or directory. */
function settledPaths({ from, to, drift, node }: Planning): Set<string> {
  const changes = diffDisks(from, to);
  const unsettled = new Set([...changes, ...drift].map(({ path }) => path));
  const isStructure = (entry?: DiskEntry): boolean => entry !== undefined && entry.kind !== 'file' && !entry.unit;
  const moves = [...unsettled].some((path) => isStructure(from.entries.get(path)) || isStructure(to.entries.get(path)));

  const isSettled = (entry: DiskEntry): boolean => {
    const before = from.entries.get(entry.path);
    if (!before || unsettled.has(entry.path) || (entry.kind === 'link' && entry.hard)) return false;
    if (isExempt(from, entry.path)) return isExempt(to, entry.path) && node.files.stat(entry.path) !== undefined;
    const mayBeAbsent = before.kind === 'file' && before.mayBeAbsent;
    if (mayBeAbsent && !node.files.stat(entry.path)) return entry.kind === 'file' && entry.mayBeAbsent === true;
    return !moves;
  };
  return new Set([...to.entries.values()].filter(isSettled).map(({ path }) => path));
}

function release(planning: Planning): Set<string> {
  const settled = settledPaths(planning);
  const { from, to, draft, ledger, warnings } = planning;
  const waiting = ledger.waiting.splice(0);
  const leaving = inOrder(from.entries.values()).filter(({ path }) => !settled.has(path));
  const keptDirectories = [...settled].filter((path) => to.entries.get(path)?.kind === 'directory');
  const keep = new Set(keptDirectories.map((path) => draft.resolve(path)));
  for (const entry of leaving) {
    if (entry.kind === 'link' && entry.hard) draft.noteHardLink(entry.path, hardLinkTarget(entry));
  }
  for (const { path, kind } of leaving.reverse()) {
    const leaves = !to.entries.has(path);
    if (isInheritedCertificate({ from, ledger }, path)) {
      if (leaves) warnings.push(`${path} stays: the node may depend on it, and mcfg did not add it`);
      continue;
    }
    ledger.certificates = ledger.certificates.filter((other) => other !== path);
    if (kind === 'directory') draft.prune(keep, draft.resolve(path));
    if (!restoreOriginal(planning, path) && leaves) warnings.push(`${path} stays, as it holds other files`);
  }
  draft.prune(keep);
  restoreWaiting(planning, waiting);
  draft.prune(keep);
  return settled;
}

function ownerOf({ users }: Planning, entry: DiskEntry): Ownership {
  const [uid, gid] = [users.idOf('user', entry.user), users.idOf('group', entry.group)];
  if (uid !== undefined && gid !== undefined) return { uid, gid };
  const [kind, owner, file] = uid === undefined ? ['user', entry.user, 'passwd'] : ['group', entry.group, 'group'];
  throw new UpdateError('UnknownOwner', `${entry.path}: the node has no ${kind} ${JSON.stringify(ownerName(owner))}`, {
    hint: `Give a name from the node's /etc/${file}, or a numeric id.`,
  });
}

function stateOf(planning: Planning, entry: DiskEntry): PathState {
  if (entry.kind === 'file') return fileState(entry.contents, entry.mode, ownerOf(planning, entry));
  if (entry.kind === 'directory') return { kind: 'directory', mode: entry.mode, ...ownerOf(planning, entry) };
  if (!entry.hard) return { kind: 'link', target: entry.target, ...ownerOf(planning, entry) };
  const target = planning.draft.resolve(hardLinkTarget(entry));
  if (planning.draft.stat(target)?.kind === 'file' && target !== planning.draft.resolve(entry.path)) {
    const other = planning.draft.stateAt(target);
    return other.kind === 'hardLink' ? other : { kind: 'hardLink', target };
  }
  throw new UpdateError('PathConflict', `${entry.path}: the hard link's target ${entry.target} is not another file`);
}

/** Such as /opt on CoreOS. Replacing the link would hide all that lies behind it. */
function refuseLinkedDirectory({ draft }: Planning, { path, kind }: DiskEntry): void {
  if (kind !== 'directory' || draft.stat(path)?.kind !== 'link') return;
  const real = draft.resolve(path, true);
  if (draft.stat(real)?.kind !== 'directory') return;
  throw new UpdateError('PathConflict', `${path} is a link to the directory ${real}`, {
    hint: `Name ${real} instead.`,
  });
}

function claim(planning: Planning, settled: Set<string>): void {
  const { to, draft, ledger } = planning;
  const claims = new Map<string, string>();
  for (const entry of inOrder(to.entries.values())) {
    const { path } = entry;
    const real = draft.resolve(path);
    if (claims.has(real)) {
      throw new UpdateError('PathConflict', `${claims.get(real)} and ${path} are one path on the node, ${real}`);
    }
    claims.set(real, path);
    if (settled.has(path)) continue;
    const reserved = reservedReason(path, entry.kind, (each) => draft.resolve(each));
    if (reserved) throw refusal('ReservedPath', reserved);
    refuseLinkedDirectory(planning, entry);
    if (!isInheritedCertificate(planning, path)) {
      saveOriginal(planning, path);
      if (isCertificate(path)) ledger.certificates.push(path);
    }
    draft.set(path, stateOf(planning, entry));
  }
}

export const entries: Claim<Set<string>> = {
  release,
  claim,
  verify: checkEntries,
  paths: (_, disk) => [...disk.entries.keys()],
};
