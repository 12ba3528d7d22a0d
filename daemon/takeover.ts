/** Nodes that upstream's daemon, or Ignition, wrote. */
import { ABSENT, fileImage, forwards, PLAIN_DIRECTORY } from './apply/image.js';
import { readState, unreadable, writeState } from './apply/state.js';
import { writeAll, writeOwn } from './apply/write.js';
import type { NodeContext } from './context.js';
import type { Tree } from './host/host.js';
import { configIn, type KnownConfig } from './known-config.js';
import { Users } from './os/users.js';
import {
  BOOTSTRAP_ANNOTATIONS,
  CURRENT_CONFIG,
  ENCAPSULATED_CONFIG,
  IGNITION_PRESET,
  SERVED_CONFIG,
  USED_BOOTSTRAP_ANNOTATIONS,
} from './paths.js';
import { recordAccounts } from './plan/accounts.js';
import { Draft } from './plan/draft.js';
import { claimUnits } from './plan/units.js';

function readJson<T>(tree: Tree, path: string, parse: (bytes: Buffer) => T): T | undefined {
  const bytes = tree.read(path);
  try {
    return bytes && parse(bytes);
  } catch {
    throw unreadable(path, "Remove it. The daemon then takes the config that the Node's annotation names.");
  }
}

/** Ours or upstream's, or failing that the one that the config server gave a new node. */
export function readCurrent(tree: Tree): KnownConfig | undefined {
  return readJson(tree, CURRENT_CONFIG, configIn) ?? readJson(tree, SERVED_CONFIG, configIn);
}

export function readBootstrapAnnotations(tree: Tree): Record<string, string> | undefined {
  return readJson(tree, BOOTSTRAP_ANNOTATIONS, (bytes) => ({ ...JSON.parse(bytes.toString()) }));
}

/** Each part may be done again, and the part that says that there is something to adopt goes last. */
export async function adopt({ files }: NodeContext, known: KnownConfig): Promise<void> {
  const { disk } = known;
  const state = readState(files);
  const users = new Users(files);
  if (files.stat(IGNITION_PRESET)) {
    const draft = new Draft(files, PLAIN_DIRECTORY);
    claimUnits({ to: disk, draft, users, ledger: structuredClone(state.ledger) });
    await writeAll(files, forwards(draft.steps()));
    if (!disk.entries.has(IGNITION_PRESET)) await writeOwn(files, [{ path: IGNITION_PRESET, image: ABSENT }]);
  }
  const accounts = recordAccounts(files, users, state.ledger, disk, [...disk.accounts.keys()]);
  await writeState(files, { ...state, ledger: { ...state.ledger, accounts } });
  await writeOwn(files, [{ path: CURRENT_CONFIG, image: fileImage(known.bytes, 0o600) }]);
  if (files.stat(ENCAPSULATED_CONFIG)) files.rename(ENCAPSULATED_CONFIG, `${ENCAPSULATED_CONFIG}.bak`);
  if (files.stat(BOOTSTRAP_ANNOTATIONS)) files.rename(BOOTSTRAP_ANNOTATIONS, USED_BOOTSTRAP_ANNOTATIONS);
}
