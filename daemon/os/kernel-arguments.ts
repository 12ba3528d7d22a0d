/**
 * A boot entry stores an argument as the config spells it, and GRUB then drops or moves its quotes and backslashes:
 * a="b" boots as a=b, and a="b c" as "a=b c". So arguments are compared without them.
 */

import { splitKernelArguments } from '../../shared/disk/read.js';
import type { Tree } from '../host/host.js';
import type { OsChange } from '../records/journal.js';

type ArgumentChange = NonNullable<OsChange['kernelArguments']>;

const bare = (argument: string): string => argument.replace(/["'\\]/g, '');
const isAmong = (items: string[], argument: string): boolean => items.some((each) => bare(each) === bare(argument));

/** GRUB also makes one word of a='b c', which is two to ostree and to a config. It is split again unless `expected` has it. */
export function bootedKernelArguments(tree: Tree, expected: string[]): string[] | undefined {
  const line = tree.read('/proc/cmdline')?.toString();
  if (line === undefined) return undefined;
  return splitKernelArguments([line]).flatMap((word) => (isAmong(expected, word) ? word : word.split(' ')));
}

export const lackingArguments = (present: string[], wanted: string[]): string[] =>
  wanted.filter((argument) => !isAmong(present, argument));

/** Each repeat counts. */
function without(items: string[], unwanted: string[]): string[] {
  const left = [...items];
  for (const item of unwanted) {
    const index = left.findLastIndex((each) => bare(each) === bare(item));
    if (index >= 0) left.splice(index, 1);
  }
  return left;
}

export function planArguments(booted: string[], from: string[], to: string[]): ArgumentChange {
  const named = [...new Set([...from, ...to])];
  return { named, foreign: without(booted, from).filter((argument) => isAmong(named, argument)) };
}

/** Those among `present` that a config put there, spelled as in `present`. */
export function ourArguments(present: string[], { named, foreign }: ArgumentChange): string[] {
  return without(present, foreign).filter((argument) => isAmong(named, argument));
}

/** Whether ours are exactly `wanted`, and in that order. */
export function hasArguments(present: string[], wanted: string[], change: ArgumentChange): boolean {
  let found = 0;
  for (const argument of present) if (isAmong(wanted.slice(found, found + 1), argument)) found++;
  return found === wanted.length && ourArguments(present, change).length === wanted.length;
}
