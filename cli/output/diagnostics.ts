import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { placeOf } from '../input/input.js';
import { type Colours, coloursFor, printMessages } from './print.js';
import { printable } from './text.js';

/** `file:line: severity: ...`, which editors and CI systems link to the source. */
export function diagnosticLines(diagnostic: Diagnostic, { red, yellow, dim }: Colours): string[] {
  const { severity, code, config, path, message, hint } = diagnostic;
  const place = placeOf(diagnostic);
  const text = printable([config, path, message].filter(Boolean).join(': '));
  const label = isError(diagnostic) ? red(severity) : yellow(severity);
  const first = `${place ? `${printable(place)}: ` : ''}${label}: ${text} ${dim(`[${code}]`)}`;
  return hint ? [first, `  hint: ${printable(hint)}`] : [first];
}

/** To stderr, for a command whose data is something else. */
export function printDiagnostics(diagnostics: Diagnostic[]): void {
  const colours = coloursFor(process.stderr);
  printMessages(diagnostics.flatMap((diagnostic) => diagnosticLines(diagnostic, colours)));
}
