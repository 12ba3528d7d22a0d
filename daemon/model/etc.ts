/** Each ostree deployment has an /etc of its own. A new one starts as a copy, and a rollback returns to the old one. */

import { ABSENT, inWritingOrder, sameState, stateAt, type Write } from '../disk/path-state.js';
import type { Files } from '../host/host.js';
import { place } from './install.js';

export function saveEtc(files: Files, directory = '/etc'): Write[] {
  return files.list(directory).flatMap((name) => {
    const path = `${directory}/${name}`;
    const state = stateAt(files, path);
    return [{ path, state }, ...(state.kind === 'directory' ? saveEtc(files, path) : [])];
  });
}

export function returnToEtc(files: Files, saved: Write[]): void {
  const kinds = new Map(saved.map(({ path, state }) => [path, state.kind]));
  const removals = saveEtc(files).filter(({ path, state }) => kinds.get(path) !== state.kind);
  for (const { path, state } of inWritingOrder([...removals.map(({ path }) => ({ path, state: ABSENT })), ...saved])) {
    if (state.kind === 'absent') files.remove(path);
    else if (!sameState(stateAt(files, path), state, false)) place(files, path, state);
  }
}
