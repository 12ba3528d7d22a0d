import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { messageOf } from '../../shared/errors.js';
import { type Figure, figureTable } from './figure.js';
import { memory } from './memory.js';
import { renderAsProcess, renderInProcess } from './render.js';
import { rollouts } from './rollout.js';

const dump = process.env.MCFG_CORPUS && join(process.env.MCFG_CORPUS, 'current-cluster.yaml');

function inScratchFolder(use: (folder: string) => Figure[]): Figure[] {
  const folder = mkdtempSync(join(tmpdir(), 'mcfg-bench-'));
  try {
    return use(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const PARTS: Record<string, (peer?: string) => Promise<Figure[]> | Figure[]> = {
  render: () => renderInProcess(dump),
  process: (peer) => inScratchFolder((folder) => renderAsProcess(folder, dump, peer)),
  rollout: rollouts,
  memory,
};

const { only, peer, json } = new Command('npm run bench --')
  .description('Prints each figure beside its floor, measured in the same run. Linux only.')
  .addOption(new Option('--only <part...>', 'run only these parts').choices(Object.keys(PARTS)))
  .option('--peer <command>', "also time this renderer; the input's path replaces {}, or comes last")
  .option('--json', 'print the figures as JSON')
  .parse()
  .opts<{ only?: string[]; peer?: string; json?: boolean }>();

console.error(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0]?.model}`);
if (!dump) console.error('MCFG_CORPUS is not set, so the figures for a real dump are left out.');
const figures: Figure[] = [];
for (const [name, run] of Object.entries(PARTS).filter(([part]) => only?.includes(part) ?? true)) {
  console.error(`Measuring ${name}...`);
  try {
    figures.push(...(await run(peer)));
  } catch (error) {
    console.error(`error: ${messageOf(error)}`);
    process.exitCode = 2;
  }
}
console.log(json ? JSON.stringify(figures, null, 2) : figureTable(figures));
