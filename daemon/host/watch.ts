import fs from 'node:fs';
import { basename, dirname } from 'node:path';

/** An editor saves in several steps; one look after the last is enough. */
const QUIET_MS = 50;

/** For each directory that exists, the names in it that are, or lead to, one of the paths. */
function namesByDirectory(paths: string[]): Map<string, Set<string>> {
  const names = new Map<string, Set<string>>();
  for (let path of paths) {
    while (!names.has(dirname(path)) && !fs.existsSync(dirname(path))) path = dirname(path);
    names.set(dirname(path), (names.get(dirname(path)) ?? new Set<string>()).add(basename(path)));
  }
  return names;
}

/** Watches directories, since a watch on a file is lost when it is replaced. */
export function watchPaths(paths: () => string[], onChange: () => void): () => void {
  let watchers: fs.FSWatcher[] = [];
  let timer: NodeJS.Timeout | undefined;

  const stop = (): void => {
    clearTimeout(timer);
    timer = undefined;
    for (const watcher of watchers) watcher.close();
    watchers = [];
  };
  // Directories may have come or gone, so the watches are laid anew.
  const changed = (): void => {
    stop();
    start();
    onChange();
  };
  const start = (): void => {
    try {
      for (const [directory, names] of namesByDirectory(paths())) {
        const watcher = fs.watch(directory, { persistent: false }, (_event, name) => {
          if (name === null || names.has(name) || name === basename(directory)) {
            timer ??= setTimeout(changed, QUIET_MS).unref();
          }
        });
        watchers.push(watcher.on('error', () => watcher.close()));
      }
    } catch {
      // Out of inotify watches, say. The caller's timer is the guarantee.
    }
  };

  start();
  return stop;
}
