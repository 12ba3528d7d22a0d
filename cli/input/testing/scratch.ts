import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { printYaml } from '../../../shared/yaml/print.js';

/** A directory that lasts for this test. Each file is text, bytes, or objects to print as YAML documents. */
export function scratchFiles(files) {
  const directory = mkdtempSync(join(tmpdir(), 'mcfg-input-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    const isRaw = typeof contents === 'string' || Buffer.isBuffer(contents);
    writeFileSync(join(directory, name), isRaw ? contents : [contents].flat().map(printYaml).join('---\n'));
  }
  return directory;
}
