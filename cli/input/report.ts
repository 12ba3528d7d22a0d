import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { Exit } from '../../shared/exit.js';
import type { Generation } from '../../shared/generators/generate.js';
import { compareText } from '../../shared/order.js';
import { printDiagnostics } from '../output/diagnostics.js';
import { type Input, identityOf } from './input.js';
import { NOT_READ } from './unevaluated.js';

/** Each once, with its file and line, in the order of the files. A config that several pools select is reported once. */
export function locateAll(input: Input, diagnostics: Diagnostic[]): Diagnostic[] {
  const identity = ({ code, config, path, message, file, line }: Diagnostic): string =>
    JSON.stringify([code, config, path, message, file, line]);
  // Of a warning and an error that say the same, the error comes last and is kept.
  const located = diagnostics.map((each) => input.locate(each)).sort((a, b) => Number(isError(a)) - Number(isError(b)));
  const unique = new Map(located.map((each) => [identity(each), each]));
  return [...unique.values()].sort((a, b) => compareText(a.file ?? '', b.file ?? '') || (a.line ?? 0) - (b.line ?? 0));
}

/** Prints them to stderr. If one is an error, it sets the exit status and returns false. */
export function passes(input: Input, diagnostics: Diagnostic[]): boolean {
  printDiagnostics(locateAll(input, diagnostics));
  if (!diagnostics.some(isError)) return true;
  process.exitCode = Exit.finding;
  return false;
}

/** For a command whose answer would be wrong without part of its input: a file that was not read is an error. */
export function readingProblems({ diagnostics }: Input): Diagnostic[] {
  return diagnostics.map((found) => (found.code === NOT_READ ? { ...found, severity: 'error' } : found));
}

/**
 * Why some objects generate no config. A refusal that stops an object of `given` is an error. The rest are warnings:
 * the cluster has refused the object already, or the input lacks the base config that it needs.
 */
export function generatorProblems({ results }: Generation, input: Input, given: Input): Diagnostic[] {
  const own = new Set(given.others.map(identityOf));
  return results.flatMap(({ object, state, reason }) => {
    if (!reason || !['Refused', 'Held', 'Unknown'].includes(state)) return [];
    const severity = state !== 'Unknown' && own.has(identityOf(object)) ? 'error' : 'warning';
    return input.locate({ ...reason, severity }, object);
  });
}
