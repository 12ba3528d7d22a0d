import { createLogUpdate } from 'log-update';
import { RULES } from '../../e2e/simulator/checker/violation.js';
import type { ClusterNode } from '../../e2e/simulator/driver.js';
import { PHASES, type Phase } from '../../e2e/simulator/history.js';
import { releaseText } from '../../e2e/simulator/report/words.js';
import type { AnySandbox } from '../../e2e/simulator/sandbox.js';
import type { Checkpoint, RunResult } from '../../e2e/simulator/scenario/summary.js';
import { findCondition } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { finishText, lengthText } from '../../shared/pipeline/timeline.js';
import { type Colours, colour, coloursFor } from '../output/print.js';
import { count, printable, someOf, table } from '../output/text.js';

const BAR_CELLS = 30;
const SHOWN_PROBLEMS = 10;
const TROUBLE: Phase[] = ['blocked', 'degraded', 'not-ready'];

function livePool(
  { metadata, status }: MachineConfigPool,
  nodes: ClusterNode[],
  { green, yellow, red, dim }: Colours,
): string[] {
  const updated = Math.min(status?.updatedMachineCount ?? 0, nodes.length);
  const filled = Math.round((BAR_CELLS * updated) / nodes.length);
  const bar = green('█'.repeat(filled)) + dim('░'.repeat(BAR_CELLS - filled));
  const busy = PHASES.filter((phase) => phase !== 'idle').flatMap((phase) => {
    const names = nodes.filter((node) => node.phase === phase).map(({ name }) => name);
    return names.length > 0
      ? `     ${(TROUBLE.includes(phase) ? red : yellow)(phase.padEnd(10))} ${someOf(names, 5)}`
      : [];
  });
  const reason = findCondition({ status }, 'InProgress')?.reason ?? '';
  return [`   ${metadata.name.padEnd(12)} ${bar} ${updated}/${nodes.length} ${dim(reason)}`, ...busy];
}

function liveLines({ pools, nodes, history }: AnySandbox, colours: Colours): string[] {
  const poolOf = new Map(nodes.map((node) => [node, node.pool]));
  const lines = pools.flatMap((pool) => {
    const members = nodes.filter((node) => poolOf.get(node) === pool.metadata.name);
    return members.length > 0 ? livePool(pool, members, colours) : [];
  });
  return [...lines, colours.dim(`   ${lengthText(history.now())}`)];
}

function capped(lines: string[], indent: string): string[] {
  const more = lines.length > SHOWN_PROBLEMS ? [`and ${lines.length - SHOWN_PROBLEMS} more`] : [];
  return [...lines.slice(0, SHOWN_PROBLEMS), ...more].map((line) => indent + printable(line));
}

export const titleLine = (title: string): string => colour.bold(printable(title));

export function checkpointLines({
  converged,
  problems,
  unmet,
  risks,
  touched,
  drains,
  reboots,
  serviceActions,
}: Checkpoint): string[] {
  const services = serviceActions > 0 ? `, ${count(serviceActions, 'service action')}` : '';
  const counts = `${count(touched, 'node')} given another config, ${count(drains, 'drain')}, ${count(reboots, 'reboot')}${services}`;
  const state = converged ? 'converged' : unmet.length > 0 ? 'stopped' : 'stopped, as expected';
  const mark = unmet.length > 0 ? colour.red('FAIL') : colour.green('ok  ');
  return [
    `  ${mark} ${state}: ${counts}`,
    ...capped([...problems, ...unmet], '       '),
    ...capped(risks, `  ${colour.yellow('risk')} `),
  ];
}

/** Promises that held take one line in all. */
function verdictLines({ violations }: RunResult): string[] {
  const promises = Object.entries(RULES);
  const broken = promises.flatMap(([rule, promise]) => {
    const messages = violations.filter((violation) => violation.rule === rule).map(({ message }) => message);
    return messages.length > 0 ? [[`  ${colour.red('FAIL')} ${promise}`, ...capped(messages, '       ')]] : [];
  });
  const held = broken.length > 0 ? `The other ${promises.length - broken.length}` : `All ${promises.length}`;
  return [...broken.flat(), `  ${colour.green('ok  ')} ${held} promises held`];
}

export function resultLines(result: RunResult): string[] {
  const { pools, passed, converged, reboots, timeline } = result;
  const rows = pools
    .filter(({ nodes }) => nodes > 0)
    .map((pool) => [
      pool.name,
      `${pool.updated}/${pool.nodes}`,
      String(pool.reboots),
      printable(releaseText(pool)) || '-',
      printable(pool.from) || '(none)',
      pool.to,
    ]);
  return [
    '',
    ...table([['POOL', 'UPDATED', 'REBOOTS', 'RELEASE', 'FROM', 'TO'], ...rows]),
    '',
    ...verdictLines(result),
    '',
    `${passed ? colour.green('Passed') : colour.red('Failed')}: ${converged ? 'converged' : 'did not converge'}, with ${count(reboots, 'reboot')}.`,
    ...(timeline.nodes.length > 0 ? [finishText(timeline)] : []),
  ];
}

export function chaosLines(result: RunResult): string[] {
  const { seed, passed, reboots, checkpoints } = result;
  if (passed) return [`${colour.green('ok  ')} seed ${seed}: converged, with ${count(reboots, 'reboot')}`];
  return [
    `${colour.red('FAIL')} seed ${seed}`,
    ...checkpoints.slice(-1).flatMap(checkpointLines),
    ...verdictLines(result),
  ];
}

const FRAME_MS = 150;

export interface LiveView {
  /** Makes room for other output. The next frame goes below it. */
  clear(): void;
  stop(): void;
}

/** Redraws the pools and their nodes on a terminal, and does nothing anywhere else. */
export function showLive(sandbox: AnySandbox): LiveView {
  const colours = coloursFor(process.stderr);
  if (!colours.isColorSupported) return { clear: () => undefined, stop: () => undefined };
  // Hiding the cursor would take a signal handler that ends the process before its clean-up.
  const draw = createLogUpdate(process.stderr, { showCursor: true });
  const timer = setInterval(() => draw(liveLines(sandbox, colours).join('\n')), FRAME_MS);
  return {
    clear: () => draw.clear(),
    stop(): void {
      clearInterval(timer);
      draw.clear();
    },
  };
}
