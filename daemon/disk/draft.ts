import { posix } from 'node:path';
import { UpdateError } from '../contract.js';
import type { Attributes, Files, Stat, Tree } from '../host/host.js';
import { parentsOf, resolveLinks } from '../host/resolve.js';
import {
  ABSENT,
  attributesSource,
  type PathState,
  type Step,
  sameState,
  stateAt,
  withAttributesOf,
} from './path-state.js';

/** The disk as an update would leave it. Planning edits a draft freely, and the steps are what differs in the end. */
export class Draft implements Tree {
  /** Directories that were made only to hold something. */
  readonly created: Set<string>;
  private readonly files: Files;
  private readonly parentAttributes: Attributes;
  private readonly edits = new Map<string, Step>();
  private readonly editsWithin = new Map<string, Set<string>>();
  private readonly stats = new Map<string, Stat | undefined>();
  /** So that a large file is in memory once. */
  private readonly states = new Map<string, PathState>();
  /** Holds until a link changes. */
  private readonly resolved = new Map<string, string>();
  /** Directories that went for being empty. Needed again, they come back as they were. */
  private readonly pruned = new Map<string, PathState>();

  constructor(files: Files, parentAttributes: Attributes, created: string[] = []) {
    this.files = files;
    this.parentAttributes = parentAttributes;
    this.created = new Set(created);
  }

  resolve(path: string, followLast = false): string {
    const known = followLast ? undefined : this.resolved.get(path);
    const real = known ?? resolveLinks(path, followLast, (each) => this.statOf(each), this.files.unprivileged);
    if (!followLast) this.resolved.set(path, real);
    return real;
  }

  stat(path: string): Stat | undefined {
    return this.statOf(this.resolve(path));
  }

  read(path: string): Buffer | undefined {
    const real = this.resolve(path, true);
    const state = this.edits.get(real)?.after;
    if (state?.kind === 'hardLink') return this.read(state.target);
    if (state && state.kind !== 'attributes') return state.kind === 'file' ? state.contents : undefined;
    return this.statOf(real) && this.files.read(real);
  }

  list(path: string): string[] {
    const real = this.resolve(path, true);
    if (this.statOf(real)?.kind !== 'directory') return [];
    const onDisk = this.isCutOff(`${real}/.`) ? [] : this.files.list(real);
    const names = new Set([...onDisk, ...(this.editsWithin.get(real) ?? [])]);
    return [...names].filter((name) => this.edits.get(posix.join(real, name))?.after.kind !== 'absent');
  }

  sameFile(path: string, other: string): boolean {
    const [a, b] = [this.resolve(path), this.resolve(other)];
    const state = this.edits.get(a)?.after;
    if (state?.kind === 'hardLink') return state.target === b;
    return !this.isChanged(a) && !this.isChanged(b) && this.files.sameFile(a, b);
  }

  stateAt(path: string): PathState {
    const real = this.resolve(path);
    if (this.edits.has(real)) return this.edit(real).after;
    const state = this.statOf(real) ? (this.states.get(real) ?? stateAt(this.files, real)) : ABSENT;
    if (state !== ABSENT) this.states.set(real, state);
    return state;
  }

  /** Makes the directories above it too. Throws if a file or others' files are in the way. */
  set(path: string, state: PathState, parents?: Attributes): void {
    const real = this.resolve(path);
    if (state.kind !== 'absent') this.makeParents(path, parents);
    if (state.kind !== 'directory' && this.holdsFiles(real)) {
      throw new UpdateError('PathConflict', `${path} is a directory that holds other files`, {
        hint: 'Empty it on the node, or choose another path.',
      });
    }
    const step = this.edit(real);
    if (state.kind === 'link' || state.kind === 'directory' || step.after.kind === 'link') this.resolved.clear();
    step.after = 'uid' in state ? { ...state, ...this.files.unprivileged } : state;
  }

  /** Of a file or directory that exists. A file's contents are neither read nor written. */
  setAttributes(path: string, attributes: Partial<Attributes>): void {
    const real = this.resolve(path);
    const [stat, step] = [this.statOf(real), this.edits.get(real)];
    if (stat?.kind !== 'file' || (step && step.after.kind !== 'attributes')) {
      this.set(real, { ...this.stateAt(real), ...attributes });
      return;
    }
    const present: PathState = { kind: 'attributes', mode: stat.mode, uid: stat.uid, gid: stat.gid };
    const after = { ...present, ...attributes, ...this.files.unprivileged };
    this.edits.set(real, { path: real, before: step?.before ?? present, after });
  }

  makeParents(path: string, attributes = this.parentAttributes): void {
    for (const parent of parentsOf(this.resolve(path))) this.needDirectory(parent, path, attributes);
  }

  /** Says that a path is a hard link now, which its stat does not show. */
  noteHardLink(path: string, target: string): void {
    const state: PathState = { kind: 'hardLink', target: this.resolve(target) };
    if (this.files.sameFile(path, target))
      Object.assign(this.edit(this.resolve(path)), { before: state, after: state });
  }

  holdsFiles(path: string): boolean {
    return this.stat(path)?.kind === 'directory' && this.list(path).length > 0;
  }

  /** Removes the created directories that are now empty, unless they are to be kept. */
  prune(keep: Set<string>, below = ''): void {
    const candidates = [...this.created].filter((path) => path.startsWith(`${below}/`));
    for (const path of candidates.sort().reverse()) {
      const isThere = this.resolve(path) === path && this.statOf(path)?.kind === 'directory';
      if (isThere && (keep.has(path) || this.holdsFiles(path))) continue;
      this.created.delete(path);
      if (!isThere) continue;
      this.pruned.set(path, this.stateAt(path));
      this.set(path, ABSENT);
    }
  }

  steps(): Step[] {
    const steps = [...this.edits.values()].filter(({ path }) => this.isChanged(path));
    // An undo finds an original's extended attributes where the update took them.
    const movedTo = new Map(steps.map(({ path, after }) => [attributesSource(after), path]));
    return steps.map(({ path, before, after }) => {
      const place = movedTo.get(path);
      return { path, before: place ? withAttributesOf(place, before) : before, after };
    });
  }

  private isChanged(real: string): boolean {
    const step = this.edits.get(real);
    if (!step) return false;
    // A file that is written anew is another inode, and its hard links must follow it.
    if (step.after.kind === 'hardLink' && this.isChanged(step.after.target)) return true;
    // A config may have written an original's very bytes, but not its extended attributes.
    if (step.after.kind === 'file' && (step.after.attributesOf ?? real) !== real) return true;
    return !sameState(step.before, step.after, this.files.unprivileged !== undefined);
  }

  private needDirectory(real: string, child: string, attributes: Attributes): void {
    const stat = this.statOf(real);
    if (stat?.kind === 'directory') return;
    if (stat) {
      const [what, remedy] =
        stat.kind === 'link'
          ? ['a link that a user could have made', 'Name its target']
          : ['a file', 'Choose another path'];
      throw new UpdateError('PathConflict', `cannot write ${child}: ${real} is ${what}, not a directory`, {
        hint: `${remedy}, or move ${real} away on the node.`,
      });
    }
    this.edit(real).after = this.pruned.get(real) ?? { kind: 'directory', ...attributes };
    this.created.add(real);
  }

  private edit(real: string): Step {
    let step = this.edits.get(real);
    if (!step) {
      const before = this.stateAt(real);
      step = { path: real, before, after: before };
      this.edits.set(real, step);
      const { dir, base } = posix.parse(real);
      this.editsWithin.set(dir, (this.editsWithin.get(dir) ?? new Set<string>()).add(base));
    } else if (step.after.kind === 'attributes') {
      const { kind: _, ...attributes } = step.after;
      step.before = stateAt(this.files, real);
      step.after = withAttributesOf(real, { ...step.before, ...attributes });
    }
    return step;
  }

  /** Whether the disk has nothing to say about a path, because a directory above it is new or gone. */
  private isCutOff(real: string): boolean {
    return (
      this.edits.size > 0 &&
      parentsOf(real).some((parent) => {
        const step = this.edits.get(parent);
        return step && (step.before.kind !== 'directory' || step.after.kind !== 'directory');
      })
    );
  }

  private statOf(real: string): Stat | undefined {
    const state = this.edits.get(real)?.after;
    if (!state) {
      if (this.isCutOff(real)) return undefined;
      if (!this.stats.has(real)) this.stats.set(real, this.files.stat(real));
      return this.stats.get(real);
    }
    if (state.kind === 'absent') return undefined;
    if (state.kind === 'attributes') return { size: 0, ...this.files.stat(real), ...state, kind: 'file' };
    if (state.kind === 'hardLink') return this.statOf(state.target) ?? this.files.stat(real);
    return { mode: 0o777, ...state, size: state.kind === 'file' ? state.contents.length : 0 };
  }
}
