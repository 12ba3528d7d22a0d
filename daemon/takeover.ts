/** Nodes that upstream's daemon, or Ignition, wrote. */

import { writeSteps } from './apply/steps.js';
import type { NodeContext } from './context.js';
import { Users } from './os/accounts.js';
import { relabel } from './os/services.js';
import {
  BOOTSTRAP_ANNOTATIONS,
  CURRENT_CONFIG,
  ENCAPSULATED_CONFIG,
  IGNITION_PRESET,
  USED_BOOTSTRAP_ANNOTATIONS,
} from './paths.js';
import { recordAccounts } from './plan/accounts.js';
import { linkSteps } from './plan/units.js';
import type { KnownConfig } from './records/config.js';
import { ABSENT, fileState, forwards } from './records/path-state.js';
import { readState, writeState } from './records/state.js';
import { writeOwn } from './records/write.js';

/** Each part may be done again, and the part that says that there is something to adopt goes last. */
export async function adopt(node: NodeContext, known: KnownConfig): Promise<void> {
  const { files } = node;
  const { disk } = known;
  const state = readState(files);
  const users = new Users(files);
  if (files.stat(IGNITION_PRESET)) {
    await writeSteps(node, forwards(linkSteps(files, disk, structuredClone(state.ledger))));
    if (!disk.entries.has(IGNITION_PRESET)) await writeOwn(files, [{ path: IGNITION_PRESET, state: ABSENT }]);
  }
  const accounts = recordAccounts(files, users, state.ledger, disk, [...disk.accounts.keys()]);
  await writeState(files, { ...state, ledger: { ...state.ledger, accounts } });
  await writeOwn(files, [{ path: CURRENT_CONFIG, state: fileState(known.bytes, 0o600) }]);
  await relabel(node, [CURRENT_CONFIG]);
  if (files.stat(ENCAPSULATED_CONFIG)) files.rename(ENCAPSULATED_CONFIG, `${ENCAPSULATED_CONFIG}.bak`);
  if (files.stat(BOOTSTRAP_ANNOTATIONS)) files.rename(BOOTSTRAP_ANNOTATIONS, USED_BOOTSTRAP_ANNOTATIONS);
}
