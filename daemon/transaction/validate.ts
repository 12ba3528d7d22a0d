import type { Disk } from '../../shared/disk/model.js';
import type { NodeContext } from '../context.js';
import type { Validation } from '../contract.js';
import { lostOriginal, recordsOf } from '../disk/originals.js';
import type { Files } from '../host/host.js';
import { Users } from '../os/users.js';
import { isManaged, readState } from '../records/state.js';
import { CLAIMS, EFFECTS } from '../resources/index.js';
import type { Inspection } from '../resources/resource.js';

const RESOURCES = [...CLAIMS, ...EFFECTS];

type Overrides = Partial<Pick<Inspection, 'tree' | 'state' | 'users'>>;

/** All that files can show. The running system is left to `validateDisk`. */
export function inspectFiles(node: NodeContext, disk: Disk, overrides: Overrides = {}, kinds = RESOURCES): Inspection {
  const { tree = node.files, state = readState(node.files), users = new Users(node.files) } = overrides;
  const inspection: Inspection = { node, tree, state, users, findings: [], warnings: [], notInForce: [] };
  for (const kind of kinds) kind.verify?.(inspection, disk);
  return inspection;
}

/** All drift at once. It reads, and needs no lock. */
export async function validateDisk(node: NodeContext, disk: Disk): Promise<Validation> {
  const inspection = inspectFiles(node, disk);
  for (const kind of RESOURCES) await kind.readBack?.(inspection, disk);
  const { tree, state, findings, warnings, notInForce } = inspection;
  const saved = Object.keys(state.ledger.originals ?? {});
  warnings.push(...saved.filter((path) => !tree.stat(recordsOf(path).copy)).map(lostOriginal));
  const keyed = [...disk.accounts].filter(([user, { sshKeys }]) => sshKeys.length > 0 && isManaged(state.ledger, user));
  const managedPaths = disk.entries.size + disk.edits.size + keyed.length;
  return { specVersion: disk.specVersion, findings, warnings, notInForce, managedPaths };
}

export const pathsOf = (files: Files, disk: Disk): string[] =>
  RESOURCES.flatMap((kind) => kind.paths?.(files, disk) ?? []);
