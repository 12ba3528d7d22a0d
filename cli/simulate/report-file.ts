import { accessSync, constants, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { reportPage } from '../../e2e/simulator/report/page.js';
import type { Sandbox } from '../../e2e/simulator/sandbox.js';
import type { RunResult } from '../../e2e/simulator/scenario/summary.js';
import { messageOf, UserError } from '../../shared/errors.js';
import { say } from './cluster-flags.js';

/** Before the run, which may be long. */
export function checkReportFile(file: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    const existing = statSync(file, { throwIfNoEntry: false });
    if (existing?.isDirectory()) throw new Error('it is a directory');
    accessSync(existing ? file : dirname(file), constants.W_OK);
  } catch (error) {
    throw new UserError(`cannot write the report to ${file}: ${messageOf(error)}`);
  }
}

export function writeReport(file: string, sandbox: Sandbox, result: RunResult, showSecrets = false): void {
  writeFileSync(
    file,
    reportPage({ result, events: sandbox.history.events, config: (name) => sandbox.config(name), showSecrets }),
  );
  say(`Wrote ${file}`);
}
