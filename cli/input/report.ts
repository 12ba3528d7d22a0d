import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { Exit } from '../../shared/exit.js';
import { printDiagnostics } from '../output/diagnostics.js';
import type { Input } from './input.js';

/** Each once, with its file and line, in the order of the files. A config that several pools select is reported once. */
export function locateAll(input: Input, diagnostics: Diagnostic[]): Diagnostic[] {
  const identity = ({ code, config, path, message, file, line }: Diagnostic): string =>
    JSON.stringify([code, config, path, message, file, line]);
  const unique = new Map(diagnostics.map((each) => input.locate(each)).map((each) => [identity(each), each]));
  const fileOrder = ({ file: a = '' }: Diagnostic, { file: b = '' }: Diagnostic): number =>
    a < b ? -1 : Number(a > b);
  return [...unique.values()].sort((a, b) => fileOrder(a, b) || (a.line ?? 0) - (b.line ?? 0));
}

/** Prints them to stderr. If one is an error, it sets the exit status and returns false. */
export function passes(input: Input, diagnostics: Diagnostic[]): boolean {
  printDiagnostics(locateAll(input, diagnostics));
  if (!diagnostics.some(isError)) return true;
  process.exitCode = Exit.finding;
  return false;
}
