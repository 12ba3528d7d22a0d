import type { Diagnostic } from '../../shared/diagnostic.js';

/** Where an object was written. */
export interface Origin {
  file: string;
  /** Its directory, from the one that was given, so that it is the same in a base. */
  place?: string;
  lineOf(path: string[]): number | undefined;
}

export function within({ lineOf, ...origin }: Origin, ...steps: string[]): Origin {
  return { ...origin, lineOf: (path) => lineOf([...steps, ...path]) };
}

/** `a.b[0]["c.d"]` as its steps. */
export function stepsOf(path = ''): string[] {
  return [...path.matchAll(/\["([^"]*)"\]|[^.[\]]+/g)].map(([step, quoted]) => quoted ?? step);
}

export function locateAt(origin: Origin | undefined, diagnostic: Diagnostic): Diagnostic {
  if (!origin || diagnostic.file) return diagnostic;
  return { ...diagnostic, file: origin.file, line: diagnostic.line ?? origin.lineOf(stepsOf(diagnostic.path)) };
}
