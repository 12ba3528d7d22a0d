/** `npm run explore -- [SETUP...] [--depth N] [--after DISTURBANCE]... [--without SAFEGUARD]` */
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { execaNode } from 'execa';
import { Exit } from '../../shared/exit.js';
import { inParallel } from '../../shared/runtime/parallel.js';
import { explore } from './explore.js';
import { SAFEGUARDS } from './safeguards.js';
import { SETUPS, type Setup } from './setups.js';

const HEAP_MB = 8192;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    depth: { type: 'string', default: '2' },
    after: { type: 'string', multiple: true },
    without: { type: 'string' },
  },
});
const setups = Object.entries(SETUPS).filter(([name]) => positionals.length === 0 || positionals.includes(name));
const without = SAFEGUARDS.find((each) => each === values.without);
if (setups.length < positionals.length || !/^\d$/.test(values.depth) || without !== values.without) {
  const [names, safeguards] = [Object.keys(SETUPS).join(', '), SAFEGUARDS.join(', ')];
  console.error(`The setups are ${names}, a depth is a digit, and the safeguards are ${safeguards}.`);
  process.exit(Exit.couldNotRun);
}

function exploreHere(name: string, setup: Setup): boolean {
  const { states, violation } = explore(setup, { depth: Number(values.depth), opening: values.after, without });
  const { user, system } = process.cpuUsage();
  const seconds = Math.round((user + system) / 1e6);
  console.log(`${violation ? 'FAIL' : 'ok  '} ${name}: ${states} states, ${seconds} s of CPU`);
  if (violation) console.log([`  ${violation.rule}: ${violation.message}`, ...violation.trace].join('\n    '));
  return !violation;
}

/** A search keeps every part that it has made, so each gets a process of its own. */
async function exploreApart(name: string): Promise<boolean> {
  const flags = Object.entries(values).flatMap(([flag, value]) => [value].flat().map((each) => `--${flag}=${each}`));
  const nodeOptions = [...process.execArgv, `--max-old-space-size=${HEAP_MB}`];
  const options = {
    nodeOptions,
    stdio: 'inherit',
    reject: false,
    ipc: false,
    env: { MCFG_EXPLORE_HERE: '1' },
  } as const;
  return !(await execaNode(fileURLToPath(import.meta.url), [name, ...flags], options)).failed;
}

await inParallel(setups, availableParallelism(), async ([name, setup]) => {
  const passed = process.env.MCFG_EXPLORE_HERE ? exploreHere(name, setup) : await exploreApart(name);
  if (!passed) process.exitCode = Exit.finding;
});
