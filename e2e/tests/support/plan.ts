import { Command } from 'commander';
import { coloursFor } from '../../../cli/output/print.js';
import { isFinding, readPlan } from '../../../cli/plan/command.js';
import { definePlan } from '../../../cli/plan/define.js';
import { planMarkdown } from '../../../cli/plan/markdown.js';
import { planLines } from '../../../cli/plan/view.js';

/** `mcfg plan ARGS` without the cost of a process, in all of its formats. `pools` are by name. */
export async function planInProcess(...args) {
  const program = new Command().exitOverride();
  definePlan(program);
  const [command] = program.commands;
  command.action(() => undefined).parse(args, { from: 'user' });
  const plan = await readPlan(command.opts());
  const json = JSON.parse(JSON.stringify(plan));
  return {
    json,
    pools: Object.fromEntries(json.pools.map((pool) => [pool.name, pool])),
    exitCode: Number(isFinding(plan, command.opts())),
    text: planLines(plan, coloursFor({})).join('\n'),
    markdown: planMarkdown(plan).join('\n'),
  };
}
