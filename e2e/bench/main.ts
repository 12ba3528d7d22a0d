import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { messageOf } from '../../shared/errors.js';
import { commands } from './commands.js';
import { daemon } from './daemon.js';
import { type Figure, figureTable } from './figure.js';
import { growth } from './growth.js';
import { timeProcess } from './measure.js';
import { renderAsProcess, renderInProcess } from './render.js';
import { rollouts } from './rollout.js';
import { server } from './server.js';

const SIZES = ['100', '1000', '5000'];
const dump = process.env.MCFG_CORPUS && join(process.env.MCFG_CORPUS, 'current-cluster.yaml');

function inScratchFolder(use: (folder: string) => Figure[]): Figure[] {
  const folder = mkdtempSync(join(tmpdir(), 'mcfg-bench-'));
  try {
    return use(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function tests(): Figure[] {
  const { cpu, wall } = timeProcess(['npm', 'test'], 1, false);
  const target = { text: '8 minutes', limit: 480 };
  return [{ work: 'npm test', value: wall / 1000, unit: 's', target, note: `${(cpu / 1000).toFixed(0)} s of CPU` }];
}

interface Options {
  only?: string[];
  nodes: string[];
  peer?: string;
  json?: boolean;
}

const PARTS: Record<string, (options: Options) => Promise<Figure[]> | Figure[]> = {
  render: () => renderInProcess(dump),
  process: ({ peer }) => inScratchFolder((folder) => renderAsProcess(folder, dump, peer)),
  commands: () => inScratchFolder(commands),
  growth: () => inScratchFolder(growth),
  server,
  daemon,
  rollout: ({ nodes }) => rollouts(nodes.map(Number)),
  tests,
};

const options = new Command('npm run bench --')
  .description('Prints each figure beside its floor, measured in the same run. Linux only.')
  .addOption(new Option('--only <part...>', 'run only these parts').choices(Object.keys(PARTS)))
  .addOption(new Option('--nodes <count...>', 'the sizes to roll out to').choices(SIZES).default(SIZES))
  .option('--peer <command>', "also time this renderer; the input's path replaces {}, or comes last")
  .option('--json', 'print the figures as JSON')
  .parse()
  .opts<Options>();
const { only, json } = options;

console.error(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0]?.model}`);
if (!dump) console.error('MCFG_CORPUS is not set, so the figures for a real dump are left out.');
const figures: Figure[] = [];
for (const [name, run] of Object.entries(PARTS).filter(([part]) => only?.includes(part) ?? true)) {
  console.error(`Measuring ${name}...`);
  const began = performance.now();
  try {
    figures.push(...(await run(options)));
    console.error(`  took ${((performance.now() - began) / 1000).toFixed(0)} s`);
  } catch (error) {
    console.error(`error: ${messageOf(error)}`);
    process.exitCode = 2;
  }
}
console.log(json ? JSON.stringify(figures, null, 2) : figureTable(figures));
