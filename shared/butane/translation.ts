import type { Diagnostic } from '../diagnostic.js';
import { orUserError, UserError } from '../errors.js';
import { type Code, HINTS } from '../ignition/codes.js';
import { formatPath, type Step } from '../ignition/findings.js';
import { CONFIG_LIMITS } from '../limits.js';
import { snakeCase } from './fields.js';

/** The files directory. Each member throws UserError for a path that it cannot or may not read. */
export interface LocalFiles {
  read(path: string): Buffer;
  /** The files under a directory, depth first and in byte order, with paths relative to it. */
  tree(path: string): { path: string; contents: Buffer; isExecutable: boolean }[];
}

/** The state of translating one Butane file: its version, its problems, and where each object was written. */
export class Translation {
  readonly diagnostics: Diagnostic[] = [];
  failed = false;
  private readonly origins = new WeakMap<object, { steps: Step[]; keys: Record<string, string> }>();

  constructor(
    /** The 18 of 4.18.0. */
    readonly release: number,
    /** The 4 of Ignition spec 3.4.0. */
    readonly spec: number,
    readonly files: LocalFiles,
    private readonly lineOf: (path: string[]) => number | undefined,
  ) {}

  /** Records that `value` was written at `steps` of the Butane file, or was made from what is written there. */
  track<T extends object>(value: T, steps: Step[]): T {
    this.origins.set(value, { steps, keys: {} });
    return value;
  }

  /** Records that a field of a tracked object was made from a key of another name. */
  trackField(value: object, field: string, key: string): void {
    const origin = this.origins.get(value);
    if (origin) origin.keys[field] = key;
  }

  /** Where the Butane file has the field at `path` below `value`, or the nearest thing around it. */
  stepsOf(value: unknown, ...path: Step[]): Step[] {
    let steps: Step[] = [];
    let current = value;
    for (const step of [...path, undefined]) {
      const origin = typeof current === 'object' && current ? this.origins.get(current) : undefined;
      steps = origin?.steps ?? steps;
      if (step === undefined) break;
      steps = [...steps, typeof step === 'number' ? step : (origin?.keys[step] ?? snakeCase(step))];
      current = (current as Record<Step, unknown> | undefined)?.[step];
    }
    return steps;
  }

  error(steps: Step[], code: Code, message: string, hint?: string): void {
    this.failed = true;
    this.report('error', steps, code, message, hint);
  }

  warn(steps: Step[], code: Code, message: string, hint?: string): void {
    this.report('warning', steps, code, message, hint);
  }

  /** Undefined, and an error at `steps`, if the files directory refuses. */
  tryReading<T>(steps: Step[], read: (files: LocalFiles) => T): T | undefined {
    const result = orUserError(() => read(this.files));
    if (!(result instanceof UserError)) return result;
    this.error(steps, 'invalid-source', result.message, result.hint ?? 'correct the path');
    return undefined;
  }

  private report(severity: Diagnostic['severity'], steps: Step[], code: Code, message: string, hint?: string): void {
    const isFirstOfItsKind = !this.diagnostics.some((earlier) => earlier.severity === severity);
    if (this.diagnostics.length >= CONFIG_LIMITS.findings && !isFirstOfItsKind) return;
    const line = this.lineOf(steps.map(String));
    this.diagnostics.push({ severity, code, message, hint: hint ?? HINTS[code], path: formatPath(steps), line });
  }
}
