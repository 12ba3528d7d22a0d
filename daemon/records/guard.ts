import { fileState } from '../disk/path-state.js';
import { writeOwn } from '../disk/write.js';
import type { Files, Tree } from '../host/host.js';
import { GUARD_DIRECTORY } from '../paths.js';
import { FORMAT_VERSION, object, parseRecord, TEXT, type TypeOf } from './format.js';

/** One file, which the script renames as it goes. In this order, a rename between two looks is not missed. */
export const GUARD_STAGES = ['armed', 'firing', 'fired'] as const;
export const GUARD_ARMED = `${GUARD_DIRECTORY}/armed`;

/** `previous` is the config that the guard goes back to. */
const GUARD = object({ config: TEXT, attempt: TEXT, previous: TEXT });
export type Guard = TypeOf<typeof GUARD> & { stage: (typeof GUARD_STAGES)[number] };

export function readGuard(tree: Tree): Guard | undefined {
  if (!tree.stat(GUARD_DIRECTORY)) return undefined;
  for (const stage of GUARD_STAGES) {
    const path = `${GUARD_DIRECTORY}/${stage}`;
    const bytes = tree.read(path);
    if (bytes) return { ...parseRecord(GUARD, bytes.toString(), path), stage };
  }
  return undefined;
}

export function writeGuard(files: Files, guard: Omit<Guard, 'stage'>): Promise<void> {
  const text = JSON.stringify({ version: FORMAT_VERSION, ...guard });
  return writeOwn(files, [{ path: GUARD_ARMED, state: fileState(text, 0o600) }]);
}
