import { posix } from 'node:path';
import {
  type Disk,
  type DiskEntry,
  type FileEntry,
  isSaid,
  type LinkEntry,
  type Owner,
} from '../../../shared/disk/model.js';
import { isWithin, MASK_TARGET } from '../../../shared/disk/paths.js';
import { errorCode } from '../../../shared/errors.js';
import { ownerName } from '../../../shared/update/diff.js';
import type { Finding } from '../../contract.js';
import type { Stat } from '../../host/host.js';
import { parentsOf } from '../../host/resolve.js';
import { CLOUD_CA, KUBELET_CA, REGISTRY_PULL_SECRET } from '../../paths.js';
import { type Inspection, mismatch, octal, quote } from '../resource.js';

/** Other agents rotate these in place, so upstream does not check them in spec 3. */
const EXEMPT = new Set([KUBELET_CA, CLOUD_CA, REGISTRY_PULL_SECRET]);

const NOUNS = { file: 'a file', directory: 'a directory', link: 'a link', special: 'a special file' };

const isMask = (entry: DiskEntry): boolean => entry.kind === 'link' && !!entry.unit && entry.target === MASK_TARGET;

function missing({ path }: DiskEntry, why = 'no such file or directory', detail = 'missing'): Finding {
  return { path, kind: 'missing', detail, message: `could not stat file ${quote(path)}: ${why}` };
}

/** Upstream's base unit for Open vSwitch runs `chown -R` on these at each start. */
const SERVICE_OWNED = ['/etc/openvswitch', '/var/lib/openvswitch'];

/** Whether a service has taken the path along with its directory, where the config leaves the owner unsaid. */
function isTakenByService({ tree }: Inspection, { path, user, group }: DiskEntry, stat: Stat): boolean {
  if (SERVICE_OWNED.some((directory) => isWithin(path, directory))) return true;
  const parent = tree.stat(posix.dirname(tree.resolve(path)));
  const follows = ({ id, name }: Owner, key: 'uid' | 'gid'): boolean =>
    id === undefined && !name && (stat[key] === 0 || stat[key] === parent?.[key]);
  return follows(user, 'uid') && follows(group, 'gid');
}

function checkOwner(inspection: Inspection, entry: DiskEntry, stat: Stat): Finding[] {
  const { users, warnings } = inspection;
  const uid = isSaid(entry, 'user') ? users.idOf('user', entry.user) : stat.uid;
  const gid = isSaid(entry, 'group') ? users.idOf('group', entry.group) : stat.gid;
  const wanted = `${ownerName(entry.user)}:${ownerName(entry.group)}`;
  if (uid !== undefined && gid !== undefined && users.owns({ uid, gid }, stat)) {
    const isStandIn = wanted !== 'root:root' && (uid !== stat.uid || gid !== stat.gid);
    if (isStandIn) warnings.push(`${entry.path} is this user's, as only root could give it to ${wanted}`);
    return [];
  }
  if (isTakenByService(inspection, entry, stat)) {
    warnings.push(`${entry.path} has its directory's owner, ${stat.uid}:${stat.gid}, which a service may have set`);
    return [];
  }
  const known = uid === undefined || gid === undefined ? 'unknown on the node' : `${uid}:${gid}`;
  return [mismatch('owner', entry.kind, entry.path, `owner ${stat.uid}:${stat.gid}, not ${wanted} (${known})`)];
}

function hasContents({ tree, node, warnings }: Inspection, { path, contents }: FileEntry, stat: Stat): boolean {
  if (stat.size !== contents.length) return false;
  try {
    return tree.read(path)?.equals(contents) ?? false;
  } catch (error) {
    if (errorCode(error) !== 'EACCES' || stat.uid !== node.files.unprivileged?.uid) throw error;
    warnings.push(`only the size of ${path} was checked, as its mode lets only root read it`);
    return true;
  }
}

function checkLink(inspection: Inspection, entry: LinkEntry, stat: Stat): Finding[] {
  const { path, target, hard } = entry;
  if (hard) {
    const linked = inspection.tree.sameFile(path, hardLinkTarget(entry));
    return linked ? [] : [mismatch('link', 'link', path, `not a hard link to ${target}`)];
  }
  if (stat.target === target) return checkOwner(inspection, entry, stat);
  return [mismatch('link', 'link', path, `leads to ${stat.target}, not ${target}`)];
}

/** A relative target starts from the link's directory. */
export function hardLinkTarget({ path, target }: LinkEntry): string {
  return target.startsWith('/') ? target : `${path.slice(0, path.lastIndexOf('/'))}/${target}`;
}

function checkEntry(inspection: Inspection, entry: DiskEntry): Finding[] {
  const { path, kind } = entry;
  const stat = inspection.tree.stat(path);
  if (isMask(entry)) {
    return stat?.target === MASK_TARGET
      ? []
      : [mismatch('mask', 'unit', path, `not masked (a link to ${MASK_TARGET})`)];
  }
  if (!stat) {
    if (kind === 'file' && entry.mayBeAbsent) return [];
    const link = parentsOf(inspection.tree.resolve(path)).find((each) => inspection.tree.stat(each)?.kind === 'link');
    return [link ? missing(entry, `${link} is a link that a user could have made`, 'behind a link') : missing(entry)];
  }
  const wanted = kind === 'link' && entry.hard ? 'file' : kind;
  if (stat.kind !== wanted) return [mismatch('type', kind, path, `${NOUNS[stat.kind]}, not ${NOUNS[wanted]}`)];
  if (kind === 'link') return checkLink(inspection, entry, stat);

  const found: Finding[] = [];
  if (kind === 'file' && isSaid(entry, 'contents') && !hasContents(inspection, entry, stat))
    found.push(mismatch('content', kind, path, 'content'));
  if (isSaid(entry, 'mode') && stat.mode !== entry.mode) {
    found.push(mismatch('mode', kind, path, `mode ${octal(stat.mode)}, not ${octal(entry.mode)}`));
  }
  return [...found, ...checkOwner(inspection, entry, stat)];
}

export const isExempt = (disk: Disk, path: string): boolean => EXEMPT.has(path) && disk.specVersion.startsWith('3');

export function checkEntries(inspection: Inspection, disk: Disk): void {
  for (const entry of disk.entries.values()) {
    if (isExempt(disk, entry.path)) continue;
    try {
      inspection.findings.push(...checkEntry(inspection, entry));
    } catch (error) {
      if (errorCode(error) !== 'ELOOP') throw error;
      inspection.findings.push(missing(entry, 'too many levels of symbolic links', 'behind a loop of links'));
    }
  }
}
