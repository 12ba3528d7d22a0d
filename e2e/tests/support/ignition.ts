import { existsSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe } from 'vitest';
import { packagePath } from '../../../shared/runtime/package.js';

const PROGRAM = 'usr/lib/dracut/modules.d/30ignition/ignition';
const VALIDATOR = 'usr/bin/ignition-validate';

const home = [packagePath('.cache/ignition'), '/'].find((root) =>
  [PROGRAM, VALIDATOR].every((path) => existsSync(join(root, path))),
);

/** Debian's Ignition 2.14, which reads specs 3.0 to 3.3. Only ever give it a scratch root. */
export const ignitionBin = home && join(home, PROGRAM);

/** `describe`, for tests that need the real Ignition. Without it they are skipped loudly, and in CI they fail. */
export function describeIgnition(name, body) {
  if (home) return describe(name, body);
  const missing = "Debian's ignition package was not found: run .ci/unpack ignition";
  if (process.env.CI) throw new Error(missing);
  process.stderr.write(`SKIPPED: ${name}. ${missing}.\n`);
  return describe.skip(name, body);
}

/** A non-zero exit is a result, not an exception. */
export function ignitionValidate(config) {
  return execa(join(home, VALIDATOR), ['-'], { input: JSON.stringify(config), reject: false, all: true });
}

/** Writes a config's files and units under `root`. It passes over users, which `ignition-apply` cannot write. */
export async function ignitionApply(config, root) {
  const directory = mkdtempSync(join(tmpdir(), 'mcfg-ignition-'));
  try {
    // The program behaves by the name it is called by.
    const program = join(directory, 'ignition-apply');
    symlinkSync(ignitionBin, program);
    const args = ['--root', root, '--offline', '--ignore-unsupported', '-'];
    return await execa(program, args, { input: JSON.stringify(config), all: true });
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}
