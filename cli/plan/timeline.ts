/** A plan's timeline as a table and a few sentences, for its text and its Markdown. */
import { groupBy } from '../../shared/lists.js';
import { compareText } from '../../shared/order.js';
import { finishText, lengthText, type Timeline, whenText } from '../../shared/pipeline/timeline.js';
import { someOf } from '../output/text.js';
import type { Plan } from './model.js';

const WAITS: Record<string, string> = {
  Settling: 'waits for its sources to settle',
  Soaking: 'soaks',
  OutsideWindow: 'waits for a maintenance window',
  WaitingForCanary: "waits for another pool's canaries",
  NodesUnavailable: 'waits for nodes that are out of service',
  DrainBlocked: 'waits for a drain that is blocked',
  Paused: 'is paused',
  Halted: 'is halted',
};

const SOURCES = {
  given: 'as --node-time says',
  measured: 'as the last rollout measured',
  default: 'since no rollout has measured it; set it with --node-time',
};

/** The heading, and then each wait and each group of nodes that go together. */
export function timelineRows({ nodes, waits }: Timeline): string[][] {
  const together = groupBy(nodes, ({ pool, action, start, end }) => String([pool, action, start, end]));
  const rows = [
    ...[...together.values()].map((same) => ({
      ...same[0],
      what: `${same[0].action}: ${same.map(({ name }) => name).join(', ')}`,
    })),
    ...waits.map((wait) => ({ ...wait, what: WAITS[wait.reason] ?? `waits: ${wait.reason}` })),
  ].sort((a, b) => compareText(a.start, b.start));
  if (rows.length === 0) return [];
  return [
    ['START (UTC)', 'LASTS', 'POOL', 'WHAT'],
    ...rows.map(({ start, end, pool, what }) => {
      const length = end === null ? 'until someone acts' : lengthText(Date.parse(end) - Date.parse(start));
      return [whenText(start), length, pool, what];
    }),
  ];
}

/** When it ends, and what that rests on. */
export function timelineSentences({ pools, unknown }: Plan, timeline: Timeline): string[] {
  const moving = new Set(timeline.nodes.flatMap(({ pool, start, end }) => (start === end ? [] : pool)));
  const byTime = groupBy(
    pools.flatMap(({ name, nodeTime }) => (nodeTime && moving.has(name) ? { name, ...nodeTime } : [])),
    ({ seconds, source }) => `${lengthText(seconds * 1000)}, ${SOURCES[source]}`,
  );
  return [
    finishText(timeline),
    ...[...byTime].map(([text, same]) => {
      const where = byTime.size > 1 ? ` in ${someOf(same.map(({ name }) => name))}` : '';
      return `A node's drain and reboot${where} count as ${text}.`;
    }),
    ...(unknown.length > 0 ? ['What cannot be evaluated may add to it.'] : []),
  ];
}
