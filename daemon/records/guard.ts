import type { Files, Tree } from '../host/host.js';
import { GUARD_DIRECTORY } from '../paths.js';
import { FORMAT_VERSION, parseRecord } from './format.js';
import { fileState } from './path-state.js';
import { writeOwn } from './write.js';

/** One file, which the script renames as it goes. In this order, a rename between two looks is not missed. */
export const GUARD_STAGES = ['armed', 'firing', 'fired'] as const;
export const GUARD_ARMED = `${GUARD_DIRECTORY}/armed`;

export interface Guard {
  stage: (typeof GUARD_STAGES)[number];
  config: string;
  attempt: string;
  /** The config that it goes back to. */
  previous: string;
}

export function readGuard(tree: Tree): Guard | undefined {
  if (!tree.stat(GUARD_DIRECTORY)) return undefined;
  for (const stage of GUARD_STAGES) {
    const path = `${GUARD_DIRECTORY}/${stage}`;
    const bytes = tree.read(path);
    if (bytes) return { ...parseRecord<Guard>('guard', bytes.toString(), path), stage };
  }
  return undefined;
}

export function writeGuard(files: Files, guard: Omit<Guard, 'stage'>): Promise<void> {
  const text = JSON.stringify({ version: FORMAT_VERSION, ...guard });
  return writeOwn(files, [{ path: GUARD_ARMED, state: fileState(text, 0o600) }]);
}
