import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { execa } from 'execa';

export const mcfgBin = process.env.MCFG_TEST_BIN;

/** Runs the bundled CLI. A non-zero exit is a result, not an exception. */
export function mcfg(args, options = {}) {
  return execa(process.execPath, [mcfgBin, ...args], { reject: false, stripFinalNewline: false, ...options });
}

/** Real configs and dumps, which are other people's work and so live outside the repository. */
export const corpus = process.env.MCFG_CORPUS ? resolve(process.env.MCFG_CORPUS) : undefined;
if (corpus && !existsSync(corpus)) throw new Error(`MCFG_CORPUS names ${corpus}, which does not exist`);
