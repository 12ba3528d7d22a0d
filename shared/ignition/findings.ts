import type { Diagnostic } from '../diagnostic.js';
import { CONFIG_LIMITS } from '../limits.js';
import { redact } from '../secrets.js';
import { type Code, HINTS } from './codes.js';
import { isObject, keyIgnoringCase } from './json.js';

export type Step = string | number;

export interface Finding {
  severity: Diagnostic['severity'];
  code: Code;
  message: string;
  hint?: string;
  steps: Step[];
}

const MAX_QUOTED = 160;

/** A user's name or path, safe to put in one line of a message. */
export function quote(given: string): string {
  const text = redact(given);
  const short = text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}...` : text;
  return /^[!-~]+$/.test(short) ? short : JSON.stringify(short);
}

/** A field of a config, to report problems at. Its path is only spelt out when there is one. */
export class Place {
  private constructor(
    private readonly parent: Place | ((finding: Finding) => void),
    /** Whether further findings of a severity are dropped, so that there is no use in wording them. */
    readonly isFull: (severity: Finding['severity']) => boolean,
    private readonly step?: Step,
    private readonly subject?: string,
  ) {}

  static root(receive: (finding: Finding) => void, isFull: Place['isFull'] = () => false): Place {
    return new Place(receive, isFull);
  }

  /** `subject`, such as a file's path, opens each message from here down. */
  at(step: Step, subject?: string): Place {
    return new Place(this, this.isFull, step, subject);
  }

  error(code: Code, message: string, hint?: string): void {
    this.report({ severity: 'error', code, message, hint, steps: [] });
  }

  warn(code: Code, message: string, hint?: string): void {
    this.report({ severity: 'warning', code, message, hint, steps: [] });
  }

  report(finding: Finding): void {
    if (this.isFull(finding.severity)) return;
    const steps = this.step === undefined ? finding.steps : [this.step, ...finding.steps];
    const message = this.subject ? `${quote(this.subject)}: ${finding.message}` : finding.message;
    if (this.parent instanceof Place) this.parent.report({ ...finding, steps, message });
    else this.parent({ ...finding, steps, message });
  }
}

/** Collects the problems of one MachineConfig, up to a limit. */
export class Findings {
  private readonly list: Finding[] = [];
  private readonly counts = { error: 0, warning: 0 };
  readonly root = Place.root(
    (finding) => this.add(finding),
    (severity) => this.counts[severity] > CONFIG_LIMITS.findings,
  );
  readonly ignition = this.root.at('spec').at('config');

  get failed(): boolean {
    return this.counts.error > 0;
  }

  diagnostics(config?: string, written?: unknown): Diagnostic[] {
    return this.list.map((finding) => diagnosticOf(finding, config, written));
  }

  private add(finding: Finding): void {
    const { severity } = finding;
    const count = ++this.counts[severity];
    if (count <= CONFIG_LIMITS.findings) this.list.push(finding);
    else if (count === CONFIG_LIMITS.findings + 1) {
      const message = `only the first ${CONFIG_LIMITS.findings} ${severity}s are listed`;
      this.list.push({ severity, code: 'too-many-problems', message, steps: [] });
    }
  }
}

/** There is no `config` if one of the diagnostics is an error. */
export type Checked<T> = { config?: T; diagnostics: Diagnostic[] };

/** Runs a step that makes an Ignition config, and that reports its problems at `spec.config`. */
export function collectFindings<T>(make: (root: Place) => T | undefined, written?: unknown): Checked<T> {
  const findings = new Findings();
  const config = make(findings.ignition);
  const diagnostics = findings.diagnostics(undefined, written);
  return findings.failed ? { diagnostics } : { config, diagnostics };
}

/** With `written`, the object as it was given, the path keeps the letter case that its author used. */
export function diagnosticOf(
  { severity, code, message, hint, steps }: Finding,
  config?: string,
  written?: unknown,
): Diagnostic {
  return {
    severity,
    code,
    message,
    hint: hint ?? HINTS[code],
    ...(config ? { config } : {}),
    ...(steps.length > 0 ? { path: formatPath(spellAsWritten(steps, written)) } : {}),
  };
}

export function formatPath(steps: Step[]): string {
  return steps
    .map((step, index) => {
      if (typeof step === 'number') return `[${step}]`;
      if (!/^[\w$-]{1,64}$/.test(step)) return `[${JSON.stringify(step.slice(0, 64))}]`;
      return index === 0 ? step : `.${step}`;
    })
    .join('');
}

function spellAsWritten(steps: Step[], written: unknown): Step[] {
  let value = written;
  return steps.map((step) => {
    if (typeof step === 'number') {
      value = Array.isArray(value) ? value[step] : undefined;
      return step;
    }
    if (!isObject(value)) return step;
    const key = Object.hasOwn(value, step) ? step : (keyIgnoringCase(value, step) ?? step);
    value = value[key];
    return key;
  });
}
