import { INSTALL_STATES } from '../../shared/status/config-progress-node.js';
import { colour } from '../output/print.js';
import { type Branch, count, drawTree, someOf } from '../output/text.js';
import type { ConfigReport } from './config-report.js';
import { groupBy, problemBranch, stateText } from './parts-view.js';

const MAX_NAMES = 25;

/** `2 installed, 1 waiting`. */
export function tally({ nodes }: ConfigReport): string {
  const counts = INSTALL_STATES.filter((state) => nodes[state].length > 0).map(
    (state) => `${nodes[state].length} ${state}`,
  );
  return counts.join(', ') || 'no nodes';
}

function poolBranch({ name, selects, versionsKnown, nodes, problem }: ConfigReport['pools'][number]): Branch {
  const groups = INSTALL_STATES.flatMap((state) =>
    groupBy(
      nodes.filter((node) => node.state === state),
      ({ detail }) => detail ?? '',
    ),
  );
  const children = groups.map((group): Branch => {
    const [{ state, detail }] = group;
    const names = someOf(
      group.map((node) => node.name),
      MAX_NAMES,
    );
    const saidBelow = detail === undefined || (state === 'failed' && problem?.message.endsWith(detail));
    return { label: `${stateText(state)}  ${names}`, details: saidBelow ? [] : [detail] };
  });
  return {
    label: `mcp/${name}  ${count(nodes.length, 'node')}${selects ? '' : ', no longer selects it'}`,
    details: versionsKnown
      ? []
      : [colour.dim('This pool records the names of its sources, but not their generations.')],
    children: problem ? [...children, problemBranch(problem)] : children,
  };
}

export function configView(report: ConfigReport): string[] {
  const {
    kind,
    name,
    exists,
    generation,
    pools,
    problem,
    controller,
    inNoPool,
    generated = [],
    warnings = [],
  } = report;
  const version = exists ? (generation === undefined ? '' : `generation ${generation}  `) : 'deleted  ';
  return drawTree({
    label: `${colour.bold(`${kind}/${name}`)}  ${version}${tally(report)}`,
    details: [
      ...(generated.length > 0 ? [`Made ${generated.join(', ')}`] : []),
      ...warnings.map((text) => `warning: ${text}`),
    ],
    children: [
      ...pools.map(poolBranch),
      ...[problem, inNoPool, controller].flatMap((each) => (each ? problemBranch(each) : [])),
    ],
  });
}
