import type { Disk } from '../../shared/disk/model.js';
import { FORCE_FILE, SHADOW_FILE, SYSTEMD_DIRECTORY, sshKeysPath } from '../../shared/disk/paths.js';
import type { Validation } from '../contract.js';
import type { Files } from '../host/host.js';
import { keyFilesOf, sshdKeyFile, Users } from '../os/accounts.js';
import { dependencyDirectories } from '../os/unit-links.js';
import { REBOOT_REQUIRED } from '../paths.js';
import { lostOriginal, recordsOf } from '../records/originals.js';
import { readState } from '../records/state.js';
import { checkAccounts } from './accounts.js';
import { checkEntries } from './entries.js';
import type { Inspection } from './inspection.js';
import { checkOs } from './os.js';
import { checkUnits } from './units.js';

type Overrides = Partial<Pick<Inspection, 'tree' | 'state' | 'users'>>;

/** Everything but the OS settings, which only a boot can put in force. */
export function inspectFiles(node: Inspection['node'], disk: Disk, overrides: Overrides = {}): Inspection {
  const { tree = node.files, state = readState(node.files), users = new Users(node.files) } = overrides;
  const inspection: Inspection = { node, tree, state, users, findings: [], warnings: [], unusableKeys: [] };
  checkEntries(inspection, disk);
  checkUnits(inspection, disk);
  checkAccounts(inspection, disk);
  return inspection;
}

/** All drift at once. It reads, and needs no lock. */
export async function validateDisk(node: Inspection['node'], disk: Disk, overrides?: Overrides): Promise<Validation> {
  const inspection = inspectFiles(node, disk, overrides);
  await checkOs(inspection, disk.os);
  const { tree, state, findings, warnings, unusableKeys } = inspection;
  const saved = Object.keys(state.ledger.originals ?? {});
  warnings.push(...saved.filter((path) => !tree.stat(recordsOf(path).copy)).map(lostOriginal));
  const keyFiles = [...disk.accounts].filter(
    ([user, { sshKeys }]) =>
      sshKeys.length > 0 &&
      (user === 'core' || state.ledger.accounts.some((each) => each.user === user && each.managed)),
  ).length;
  return {
    specVersion: disk.specVersion,
    findings,
    warnings,
    unusableKeys,
    notInForce: unusableKeys.map(({ user, reason }) => ({
      path: sshKeysPath(user),
      message: `the SSH keys of ${user} are not in place: ${reason}`,
    })),
    managedPaths: disk.entries.size + keyFiles,
  };
}

export { describeDrift } from '../contract.js';

function unitPaths(files: Files, { units }: Disk): string[] {
  const declared = [...units].filter(([, { enabled, masked }]) => enabled !== undefined || masked !== undefined);
  if (declared.length === 0) return [];
  const directories = [SYSTEMD_DIRECTORY, ...dependencyDirectories(files)];
  return declared.flatMap(([name]) => directories.map((directory) => `${directory}/${name}`));
}

function accountPaths(files: Files, { accounts }: Disk): string[] {
  if (accounts.size === 0) return [];
  const users = new Users(files);
  return [...accounts].flatMap(([name, { sshKeys, passwordHash }]) => {
    const user = users.findOrAssume(name);
    const keyFiles = [...Object.values(keyFilesOf(user)), sshdKeyFile(files, name, user) ?? []].flat();
    return [...(sshKeys.length > 0 ? keyFiles : []), ...(passwordHash ? [SHADOW_FILE] : [])];
  });
}

/** Where a change could alter the verdict of a validation. */
export function watchedPaths(files: Files, disk: Disk): string[] {
  return [FORCE_FILE, REBOOT_REQUIRED, ...disk.entries.keys(), ...unitPaths(files, disk), ...accountPaths(files, disk)];
}
