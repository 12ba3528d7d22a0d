/** `npm run explore -- [SETUP...] [--depth N] [--after DISTURBANCE]... [--without SAFEGUARD]` */
import { parseArgs } from 'node:util';
import { Exit } from '../../shared/exit.js';
import { explore } from './explore.js';
import { SAFEGUARDS } from './safeguards.js';
import { SETUPS } from './setups.js';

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

for (const [name, setup] of setups) {
  const began = process.cpuUsage();
  const { states, violation } = explore(setup, { depth: Number(values.depth), opening: values.after, without });
  const { user, system } = process.cpuUsage(began);
  console.log(
    `${violation ? 'FAIL' : 'ok  '} ${name}: ${states} states, ${Math.round((user + system) / 1e6)} s of CPU`,
  );
  if (!violation) continue;
  console.log([`  ${violation.rule}: ${violation.message}`, ...violation.trace].join('\n    '));
  process.exitCode = Exit.finding;
}
