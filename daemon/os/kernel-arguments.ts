import { splitKernelArguments } from '../../shared/disk/read.js';
import type { Tree } from '../host/host.js';
import type { OsChange } from '../records/journal.js';

type ArgumentChange = NonNullable<OsChange['kernelArguments']>;

/** Each repeat counts. */
function without(items: string[], unwanted: string[]): string[] {
  const left = [...items];
  for (const item of unwanted) if (left.includes(item)) left.splice(left.lastIndexOf(item), 1);
  return left;
}

export function planArguments(booted: string[], from: string[], to: string[]): ArgumentChange {
  const named = [...new Set([...from, ...to])];
  return { named, foreign: without(booted, from).filter((argument) => named.includes(argument)) };
}

/** Those among `present` that a config put there. */
export function ourArguments(present: string[], { named, foreign }: ArgumentChange): string[] {
  return without(present, foreign).filter((argument) => named.includes(argument));
}

/** Whether ours are exactly `wanted`, and in that order. */
export function hasArguments(present: string[], wanted: string[], change: ArgumentChange): boolean {
  let found = 0;
  for (const argument of present) if (argument === wanted[found]) found++;
  return found === wanted.length && ourArguments(present, change).length === wanted.length;
}

export function bootedKernelArguments(tree: Tree): string[] | undefined {
  const line = tree.read('/proc/cmdline')?.toString();
  return line === undefined ? undefined : splitKernelArguments([line]);
}
