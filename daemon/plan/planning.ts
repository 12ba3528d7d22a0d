import type { Disk } from '../../shared/disk/model.js';
import type { Ledger } from '../apply/state.js';
import type { NodeContext } from '../context.js';
import type { Finding } from '../contract.js';
import type { Users } from '../os/users.js';
import type { Draft } from './draft.js';

/** What the parts of planning share. Each lets go of what `from` holds, and then takes what `to` asks for. */
export interface Planning {
  node: NodeContext;
  users: Users;
  from: Disk;
  to: Disk;
  /** Where the disk differs from `from`. */
  drift: Finding[];
  /** Upstream or Ignition put `from` on the node, so the ledger does not tell all that they did. */
  inherited: boolean;
  draft: Draft;
  /** Edited in place, to become the ledger after the update. */
  ledger: Ledger;
  /** Paths that may hold somebody's edit. If one is overwritten, a copy is kept. */
  edited: Set<string>;
  warnings: string[];
}
