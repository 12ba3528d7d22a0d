import type { Condition } from '../../shared/api/kubernetes.js';
import { colour } from '../output/print.js';
import { count, drawTree, table } from '../output/text.js';
import type { SingleNodeReport } from './cluster-report.js';
import { bySeverity, driftHeadline, driftTable, nextLines, problemLine, repairWait, stateText } from './parts-view.js';

/** A message that the summary beneath repeats, or that only says all is well, is left out. */
function conditionLines(conditions: Condition[], summary: string | undefined): string[] {
  return table(
    conditions.map(({ type, status, reason = '', severity, message = '' }) => [
      type,
      status,
      bySeverity(severity, reason),
      (severity || status === 'Unknown') && reason !== 'NotYetOccurred' && !summary?.startsWith(message) ? message : '',
    ]),
  );
}

function summary({ problem, drift, currentConfig, holdsUp, waitsFor }: SingleNodeReport): string[] {
  const waiting = holdsUp > 0 ? [`${count(holdsUp, 'node')} ${holdsUp === 1 ? 'waits' : 'wait'} for this one.`] : [];
  const cause = problem ? [problemLine(problem)] : [];
  if (!drift) return [...cause, ...waiting];
  return [
    ...cause,
    [driftHeadline(drift, currentConfig), ...waiting].join(' '),
    ...driftTable(drift),
    ...repairWait(waitsFor),
  ];
}

function facts({ currentConfig, desiredConfig, target, lastReboot }: SingleNodeReport): string[] {
  return table([
    ['Current', currentConfig || 'none'],
    ...(desiredConfig !== currentConfig ? [['Desired', desiredConfig]] : []),
    ...(target && target !== desiredConfig ? [["Pool's target", target]] : []),
    ...(lastReboot ? [['Last reboot', `${lastReboot.cause} (${lastReboot.config})`]] : []),
  ]);
}

export function nodeView(node: SingleNodeReport): string[] {
  const tree = drawTree({
    label: `${colour.bold(`node/${node.name}`)}  ${stateText(node.state)}  in ${node.pool ? `mcp/${node.pool}` : 'no pool'}`,
    details: facts(node),
    children: conditionLines(node.conditions, node.problem?.message).map((label) => ({ label })),
  });
  const beneath = [
    ...summary(node),
    ...nextLines(node.problem),
    ...(node.controller ? [problemLine(node.controller)] : []),
  ];
  return beneath.length > 0 ? [...tree, '', ...beneath] : tree;
}
