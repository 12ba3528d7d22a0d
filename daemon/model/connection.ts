import type { Files, Host, Run } from '../host/host.js';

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

  const own: Partial<Files> = {
    // A modelled power cut loses no file, so there is nothing to wait for.
    sync: async () => undefined,
    rename(from, to) {
      files.rename(from, to);
      onRename(to);
    },
    watch: (paths, onChange) => hold(files.watch(paths, onChange)),
    lock() {
      const outcome = files.lock();
      return 'release' in outcome ? { release: hold(outcome.release) } : outcome;
    },
  };
  const calls = Object.getOwnPropertyNames(Object.getPrototypeOf(files)) as Exclude<keyof Files, 'unprivileged'>[];
  const guarded = Object.fromEntries(calls.map((name) => [name, alive((own[name] ?? files[name]) as () => unknown)]));
  return {
    host: { files: { ...files, ...guarded }, run: async (...call) => alive(run)(...call) },
    kill() {
      isAlive = false;
      for (const release of held) release();
      held.clear();
    },
  };
}
