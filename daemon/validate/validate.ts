import type { Disk } from '../../shared/disk/model.js';
import { readState } from '../apply/state.js';
import type { Finding, Validation } from '../contract.js';
import { Users } from '../os/users.js';
import { checkAccounts } from './accounts.js';
import { checkEntries } from './entries.js';
import type { Inspection } from './inspection.js';
import { checkOs } from './os.js';
import { checkUnits } from './units.js';

type Overrides = Partial<Pick<Inspection, 'tree' | 'state' | 'users'>>;

/** Everything but the OS settings, which only a boot can put in force. */
export function inspectFiles(node: Inspection['node'], disk: Disk, overrides: Overrides = {}): Inspection {
  const { tree = node.files, state = readState(node.files), users = new Users(node.files) } = overrides;
  const inspection: Inspection = { node, tree, state, users, findings: [], warnings: [] };
  checkEntries(inspection, disk);
  checkUnits(inspection, disk);
  checkAccounts(inspection, disk);
  return inspection;
}

/** All drift at once. It reads, and needs no lock. */
export async function validateDisk(node: Inspection['node'], disk: Disk, overrides?: Overrides): Promise<Validation> {
  const inspection = inspectFiles(node, disk, overrides);
  await checkOs(inspection, disk.os);
  const { findings, warnings } = inspection;
  const keyFiles = disk.accounts.get('core')?.sshKeys.length ? 1 : 0;
  return { specVersion: disk.specVersion, findings, warnings, managedPaths: disk.entries.size + keyFiles };
}

export function describeDrift(config: string, findings: Finding[]): string {
  return `unexpected on-disk state validating against ${config}: ${findings.map(({ message }) => message).join('; ')}`;
}
