/** Keeps track of what a real root has not synced, so that a power cut can lose it. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { RootFiles } from '../host/root-files.js';

/** A disk may write in any order, so each of these is a possible outcome of a cut. */
export const LOSSES = {
  everything: { entry: () => true },
  // The changes to the node reach the disk, and the daemon's records do not; or the other way round.
  records: { entry: (path) => path.startsWith('/var/lib/machine-config-daemon') },
  changes: { entry: (path) => !path.startsWith('/var/lib/machine-config-daemon') },
  // The renames reach the disk, and the files' contents do not.
  contents: { entry: () => false },
};

export class PowerLoss {
  /** What each unsynced directory entry was when it was last durable. */
  entries = new Map();
  /** By inode, the last durable contents of each unsynced file. */
  contents = new Map();
  stashed = 0;

  /** `stash` is a directory on the same filesystem. A hard link there keeps a replaced file alive. */
  constructor(root, stash) {
    Object.assign(this, { root, stash });
  }

  keep(path) {
    const kept = join(this.stash, String(this.stashed++));
    fs.linkSync(this.root + path, kept);
    return kept;
  }

  beforeEntryChange(path) {
    if (this.entries.has(path)) return;
    const inDirectory = fs.existsSync(`${dirname(this.root + path)}/.`);
    const stats = inDirectory ? fs.lstatSync(this.root + path, { throwIfNoEntry: false }) : undefined;
    const target = stats?.isSymbolicLink() ? fs.readlinkSync(this.root + path) : undefined;
    this.entries.set(path, { stats, target, kept: stats?.isFile() ? this.keep(path) : undefined });
  }

  noteUnsynced(path, durable) {
    const { ino } = fs.lstatSync(this.root + path);
    if (!this.contents.has(ino)) this.contents.set(ino, { kept: this.keep(path), durable });
  }

  synced(path) {
    this.contents.delete(fs.lstatSync(this.root + path).ino);
    for (const entry of this.entries.keys()) if (dirname(entry) === path) this.entries.delete(entry);
  }

  cut(loss) {
    for (const { kept, durable } of this.contents.values()) fs.writeFileSync(kept, durable);
    for (const path of [...this.entries.keys()].sort().filter(LOSSES[loss].entry)) this.revert(path);
    this.entries.clear();
    this.contents.clear();
  }

  revert(path) {
    const { stats, target, kept } = this.entries.get(path);
    const real = this.root + path;
    const isDirectory = (each) =>
      fs.existsSync(each) && fs.realpathSync(each) === each && fs.statSync(each).isDirectory();
    if (!isDirectory(dirname(real)) || (stats?.isDirectory() && isDirectory(real))) return;
    fs.rmSync(real, { recursive: true, force: true });
    if (kept) fs.linkSync(kept, real);
    else if (target) fs.symlinkSync(target, real);
    else if (stats) {
      fs.mkdirSync(real);
      fs.chownSync(real, stats.uid, stats.gid);
      fs.chmodSync(real, stats.mode);
    }
  }

  /** The same files, with each change noted. A sync is noted in place of being made. */
  wrap(files) {
    const noting =
      (name) =>
      (path, ...rest) => {
        this.beforeEntryChange(files.resolve(path));
        return files[name](path, ...rest);
      };
    return overriding(files, {
      ...Object.fromEntries(['makeDirectory', 'symlink', 'hardLink', 'remove'].map((name) => [name, noting(name)])),
      create: (path, ...rest) => {
        noting('create')(path, ...rest);
        this.noteUnsynced(files.resolve(path), '');
      },
      overwrite: (path, contents) => {
        this.noteUnsynced(files.resolve(path), files.read(path));
        files.overwrite(path, contents);
      },
      rename: (from, to) => {
        this.beforeEntryChange(files.resolve(to));
        noting('rename')(from, to);
      },
      sync: async (path) => this.synced(files.resolve(path, true)),
    });
  }
}

/** The same files, apart from the given calls. */
export function overriding(files, calls) {
  const methods = files instanceof RootFiles ? Object.getOwnPropertyNames(RootFiles.prototype) : [];
  const names = [...Object.keys(files), ...methods];
  const inherited = names.map((name) => [
    name,
    typeof files[name] === 'function' ? files[name].bind(files) : files[name],
  ]);
  return { ...Object.fromEntries(inherited), ...calls };
}
