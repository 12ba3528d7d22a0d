/**
 * A boot entry stores an argument as the config spells it, and GRUB then drops or moves its quotes and backslashes:
 * a="b" boots as a=b, and a="b c" as "a=b c". So arguments are compared without them.
 */

import { splitKernelArguments } from '../../../shared/disk/read.js';
import type { Tree } from '../../host/host.js';
import type { OsChange } from '../../records/journal.js';

type ArgumentChange = NonNullable<OsChange['kernelArguments']>;

const bare = (argument: string): string => argument.replace(/["'\\]/g, '');
const isAmong = (items: string[], argument: string): boolean => items.some((each) => bare(each) === bare(argument));

/** What a trial boot has beside the config's: a mark, and a reboot after a panic. They are no part of any comparison. */
export const TRIAL_ARGUMENTS = ['mcfg.trial', 'panic=10'];

/** The command line before and after the trial's own arguments. */
const commandLine = (tree: Tree): string[] | undefined =>
  tree
    .read('/proc/cmdline')
    ?.toString()
    .split(` ${TRIAL_ARGUMENTS.join(' ')}`);

/** Those that follow the trial's own. Undefined unless this boot is a trial. */
export function trialArguments(tree: Tree): string[] | undefined {
  const [, after] = commandLine(tree) ?? [];
  return after === undefined ? undefined : splitKernelArguments([after]);
}

/** GRUB also makes one word of a='b c', which is two to ostree and to a config. It is split again unless `expected` has it. */
export const splitUnexpected = (words: string[], expected: string[]): string[] =>
  words.flatMap((word) => (isAmong(expected, word) ? word : word.split(' ')));

export function bootedKernelArguments(tree: Tree, expected: string[]): string[] | undefined {
  const parts = commandLine(tree);
  return parts && splitUnexpected(splitKernelArguments(parts), expected);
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

/** The OS's own among `present`. A word that GRUB script makes of several of ours goes too. */
export function withoutOurs(present: string[], change: ArgumentChange): string[] {
  const joined = present.filter(
    (word) => word.includes(' ') && lackingArguments(change.named, word.split(' ')).length === 0,
  );
  return without(present, [...ourArguments(present, change), ...joined]);
}
