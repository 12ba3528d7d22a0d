/** `npm run explore -- [SETUP...] [--depth N] [--after DISTURBANCE]... [--without RULE]` */
import { parseArgs } from 'node:util';
import { Exit } from '../../shared/exit.js';
import { GATE_RULES } from '../../shared/rollout/gate.js';
import { explore, SETUPS } from './explore.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    depth: { type: 'string', default: '2' },
    after: { type: 'string', multiple: true },
    without: { type: 'string' },
  },
});
const setups = Object.entries(SETUPS).filter(([name]) => positionals.length === 0 || positionals.includes(name));
if (
  setups.length < positionals.length ||
  !/^\d$/.test(values.depth) ||
  (values.without && !(values.without in GATE_RULES))
) {
  console.error(
    `The setups are ${Object.keys(SETUPS).join(', ')}, a depth is a digit, and the rules are ${Object.keys(GATE_RULES).join(', ')}.`,
  );
  process.exit(Exit.couldNotRun);
}
const rules = Object.fromEntries(Object.entries(GATE_RULES).filter(([name]) => name !== values.without));

for (const [name, setup] of setups) {
  const began = process.cpuUsage();
  const { states, violation } = explore(setup, { depth: Number(values.depth), opening: values.after, rules });
  const { user, system } = process.cpuUsage(began);
  console.log(
    `${violation ? 'FAIL' : 'ok  '} ${name}: ${states} states, ${Math.round((user + system) / 1e6)} s of CPU`,
  );
  if (!violation) continue;
  console.log([`  ${violation.rule}: ${violation.message}`, ...violation.trace].join('\n    '));
  process.exitCode = Exit.finding;
}
