import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { bundle } from '../../../scripts/bundle.js';
import { packagePath } from '../../../shared/runtime/package.js';

/** Tests run the bundle that users get, from a folder of its own so that a rebuild cannot disturb a run. */
export default async function buildCli() {
  mkdirSync(packagePath('.cache'), { recursive: true });
  const outdir = mkdtempSync(packagePath('.cache', 'test-build-'));
  await bundle(outdir);
  process.env.MCFG_TEST_BIN = join(outdir, 'mcfg.js');
  return () => rmSync(outdir, { recursive: true, force: true });
}
