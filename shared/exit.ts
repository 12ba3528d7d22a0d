/** A command sets `process.exitCode` for a finding, and throws when it cannot run. */
export const Exit = { ok: 0, finding: 1, couldNotRun: 2 } as const;
