/** A host on which something goes wrong at a chosen operation. */
import { overriding } from './power-loss.js';

const systemError = (code, path) => Object.assign(new Error(`${code}: ${path}`), { code });

const CHANGES = [
  'create',
  'overwrite',
  'makeDirectory',
  'symlink',
  'hardLink',
  'setAttributes',
  'copyExtendedAttributes',
  'rename',
  'remove',
  'sync',
];
const READS = ['resolve', 'stat', 'read', 'list', 'sameFile', 'writeError', 'volume'];
export const NEEDS_SPACE = /^(create|overwrite|makeDirectory|symlink|hardLink|sync)\b/;

/** The operations that take more than one system call, as they are left when cut short. */
const TORN = {
  create: (files, path, contents) =>
    files.create(path, contents.subarray(0, contents.length >> 1), { uid: 0, gid: 0, mode: 0o600 }),
  overwrite: (files, path, contents) => files.overwrite(path, contents.subarray(0, contents.length >> 1)),
  makeDirectory: (files, path) => files.makeDirectory(path, { uid: 0, gid: 0, mode: 0o700 }),
};

/**
 * Counts the operations that change the node, over all the daemons that it wraps. Reads are not points of their own:
 * to die at one is to die before the next change.
 */
export class Faults {
  points = [];
  /** `{at, kind}`, where kind is `kill`, `error` (this operation fails) or `full` (so do all that need space). */
  planned = [];
  struck = [];

  wrap = ({ files, run }) => {
    const life = { dead: false, full: false };
    const alive = () => {
      if (life.dead) throw new Error('killed');
    };
    const fails = (point) => {
      alive();
      const fault = this.planned.find(({ at }) => at === this.points.length);
      this.points.push(point);
      if (fault) this.struck.push(point);
      life.dead ||= fault?.kind === 'kill';
      life.full ||= fault?.kind === 'full';
      return fault !== undefined || (life.full && NEEDS_SPACE.test(point));
    };
    const change = (name, path, ...rest) => {
      if (fails(`${name} ${path}`)) throw systemError('ENOSPC', path);
      if (!TORN[name] || !fails(`${name} (midway) ${path}`)) return files[name](path, ...rest);
      TORN[name](files, path, ...rest);
      throw systemError('ENOSPC', path);
    };
    const reading =
      (name) =>
      (...args) =>
        alive() ?? files[name](...args);
    return {
      files: overriding(files, {
        ...Object.fromEntries(READS.map((name) => [name, reading(name)])),
        ...Object.fromEntries(CHANGES.map((name) => [name, (...args) => change(name, ...args)])),
        sync: async (path) => change('sync', path),
      }),
      run: async (argv, stdin) => {
        if (!fails(`run ${argv.slice(0, 2).join(' ')}`)) return run(argv, stdin);
        return alive() ?? { exitCode: 1, stdout: '', stderr: 'failed' };
      },
    };
  };
}

/** A path that is a bind mount: it can be written in place, but not replaced. */
export const bindMounted = (mounted) => (host) => ({
  ...host,
  files: overriding(host.files, {
    rename: (from, to) => {
      if (to === mounted) throw systemError('EBUSY', to);
      host.files.rename(from, to);
    },
  }),
});
