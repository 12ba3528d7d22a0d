import type { Files, Host, Run } from '../../../daemon/host/host.js';

/** One process's hold on a machine. Once it is killed every call fails, and its lock and watches are gone. */
export function connectTo(files: Files, run: Run, onRename: (to: string) => void): { host: Host; kill(): void } {
  const held = new Set<() => void>();
  let isAlive = true;
  const alive =
    <Args extends unknown[], Result>(call: (...args: Args) => Result) =>
    (...args: Args): Result => {
      if (!isAlive) throw new Error('the process was killed');
      return call.apply(files, args);
    };
  const hold = (release: () => void): (() => void) => {
    held.add(release);
    return () => void (held.delete(release) && release());
  };

  const guarded: Files = {
    unprivileged: files.unprivileged,
    resolve: alive(files.resolve),
    stat: alive(files.stat),
    read: alive(files.read),
    list: alive(files.list),
    sameFile: alive(files.sameFile),
    create: alive(files.create),
    overwrite: alive(files.overwrite),
    makeDirectory: alive(files.makeDirectory),
    symlink: alive(files.symlink),
    hardLink: alive(files.hardLink),
    setAttributes: alive(files.setAttributes),
    copyExtendedAttributes: alive(files.copyExtendedAttributes),
    remove: alive(files.remove),
    // A modelled power cut loses no file, so there is nothing to wait for.
    sync: async () => alive(() => undefined)(),
    writeError: alive(files.writeError),
    volume: alive(files.volume),
    rename: alive((from, to) => {
      files.rename(from, to);
      onRename(to);
    }),
    watch: alive((paths, onChange) => hold(files.watch(paths, onChange))),
    lock: alive(() => {
      const outcome = files.lock();
      return 'release' in outcome ? { release: hold(outcome.release) } : outcome;
    }),
  };
  return {
    host: { files: guarded, run: async (...call) => alive(run)(...call) },
    kill() {
      isAlive = false;
      for (const release of held) release();
      held.clear();
    },
  };
}
