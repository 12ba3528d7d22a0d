import { changeLines } from '../output/changes.js';
import type { Colours } from '../output/print.js';
import { printable, table } from '../output/text.js';
import type { Plan } from './model.js';
import { actionOf, distinctChanges, reasonOf, remarksOf, totalOf } from './summary.js';

export function planLines(plan: Plan, colours: Colours): string[] {
  const rows = plan.pools.map((pool) => [pool.name, String(pool.nodes), actionOf(pool), reasonOf(pool)].map(printable));
  return [
    ...table([['POOL', 'NODES', 'ACTION', 'WHY'], ...rows]),
    '',
    ...distinctChanges(plan).flatMap(({ change, scope }) => changeLines(change, colours, scope)),
    colours.bold(printable(totalOf(plan))),
    ...remarksOf(plan).map((remark) => colours.yellow(printable(remark))),
  ];
}
