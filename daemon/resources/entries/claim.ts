/** Files, directories and links, among them unit files, drop-ins and masks. */

import { type DiskEntry, type FileEntry, isSaid } from '../../../shared/disk/model.js';
import { reservedReason } from '../../../shared/disk/reserved.js';
import { diffDisks, ownerName } from '../../../shared/update/diff.js';
import { UpdateError } from '../../contract.js';
import { dropOriginal, recordsOf, restoreOriginal, restoreWaiting, saveOriginal } from '../../disk/originals.js';
import { fileState, type PathState } from '../../disk/path-state.js';
import type { Attributes, Ownership } from '../../host/host.js';
import { isShipped } from '../../os/packaged.js';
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

/**
 * Whether what a managed file holds now is someone else's, and newer than its original. A package's file always is. A file
 * that the config gives up is too, unless it has a line that only the config gave it: then it is an edit of the config's.
 */
function isSuperseded({ draft, to, drift }: Planning, entry: FileEntry): boolean {
  const { path } = entry;
  const { kind, size } = draft.stat(path) ?? {};
  if (kind !== 'file' || size === 0) return false;
  if (!isSaid(entry, 'contents')) return true;
  const state = drift.some((each) => each.path === path && each.kind === 'content') ? draft.stateAt(path) : undefined;
  if (state?.kind !== 'file') return false;
  if (isShipped(draft, path, state.contents)) return true;
  const { copy } = recordsOf(path);
  if (to.entries.has(path) || draft.stat(copy)?.kind !== 'file') return false;
  const linesOf = (bytes?: Buffer): Set<string> => new Set(bytes?.toString('latin1').match(/\S.*/g));
  const [present, original] = [linesOf(state.contents), linesOf(draft.read(copy))];
  return ![...linesOf(entry.contents)].some((line) => present.has(line) && !original.has(line));
}

/** Returns why the path is not as it was before any config, if it is not. */
function giveBack(planning: Planning, entry: DiskEntry): string | undefined {
  const { draft, ledger } = planning;
  const { path } = entry;
  const earlier = ledger.inPlace[path];
  if (earlier) {
    if (draft.stat(path)?.kind === entry.kind) draft.setAttributes(path, earlier);
    delete ledger.inPlace[path];
    return undefined;
  }
  if (entry.kind === 'file' && isSuperseded(planning, entry)) {
    const { kind, mode, uid, gid } = draft.stat(recordsOf(path).copy) ?? {};
    // A file that was written in place still has the config's mode, which may be wider than the original's.
    if (kind === 'file' && draft.stat(path)?.mode === entry.mode) draft.setAttributes(path, { mode, uid, gid });
    dropOriginal(planning, path);
    return 'stays, as something else has written it';
  }
  if (restoreOriginal(planning, path)) return undefined;
  return draft.holdsFiles(path)
    ? 'stays, as it holds other files'
    : 'is behind a link that a user could have made, so its original waits';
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
  for (const entry of leaving.reverse()) {
    const { path, kind } = entry;
    const leaves = !to.entries.has(path);
    if (isInheritedCertificate({ from, ledger }, path)) {
      if (leaves) warnings.push(`${path} stays: the node may depend on it, and mcfg did not add it`);
      continue;
    }
    ledger.certificates = ledger.certificates.filter((other) => other !== path);
    if (kind === 'directory') draft.prune(keep, draft.resolve(path));
    const remark = giveBack(planning, entry);
    if (remark && leaves) warnings.push(`${path} ${remark}`);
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

/** The entry's mode and owner, less what it leaves unsaid. The values are those of `attributes`. */
function saidPart(entry: DiskEntry, { mode, uid, gid }: Attributes): Partial<Attributes> {
  return {
    ...(isSaid(entry, 'mode') && { mode }),
    ...(isSaid(entry, 'user') && { uid }),
    ...(isSaid(entry, 'group') && { gid }),
  };
}

/** An entry that leaves something unsaid changes what exists in place. False if there is nothing of its kind to change. */
function claimInPlace(planning: Planning, entry: DiskEntry): boolean {
  const { draft, ledger } = planning;
  const { path, kind, unsaid } = entry;
  const present = draft.stat(path);
  if (!unsaid || !present || kind === 'link' || (kind === 'directory' && present.kind !== kind)) return false;
  if (present.kind !== kind) {
    throw new UpdateError(
      'PathConflict',
      `${path} is not a plain file, and the config gives no contents to replace it`,
      {
        hint: present.target
          ? `Name ${draft.resolve(path, true)} instead, or give contents.`
          : 'Give contents, or another path.',
      },
    );
  }
  ledger.inPlace[path] = saidPart(entry, present);
  draft.setAttributes(path, saidPart(entry, { mode: entry.mode, ...ownerOf(planning, entry) }));
  return true;
}

/** A path that an earlier config made was released a moment ago. What both leave unsaid is as the node has it by now. */
function keepUnsaid({ node, from, draft, drift }: Planning, entry: DiskEntry): void {
  const before = from.entries.get(entry.path);
  if (!entry.unsaid || !before?.unsaid || before.kind !== entry.kind) return;
  const present = drift.some(({ path, kind }) => path === entry.path && kind === 'missing')
    ? undefined
    : node.files.stat(entry.path);
  if (present?.kind !== entry.kind) return;
  const said = (['mode', 'user', 'group'] as const).filter((field) => isSaid(entry, field) || isSaid(before, field));
  draft.setAttributes(entry.path, saidPart({ ...entry, unsaid: said }, present));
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
    if (claimInPlace(planning, entry)) continue;
    if (!isInheritedCertificate(planning, path)) {
      saveOriginal(planning, path);
      if (isCertificate(path)) ledger.certificates.push(path);
    }
    draft.set(path, stateOf(planning, entry));
    keepUnsaid(planning, entry);
  }
}

export const entries: Claim<Set<string>> = {
  release,
  claim,
  placesOf: () => (change) => (['file', 'directory', 'link'].includes(change.kind) ? [change.path] : []),
  verify: checkEntries,
  paths: (_, disk) => [...disk.entries.keys()],
};
