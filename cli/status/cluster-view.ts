import { shortConfig } from '../cluster/state.js';
import { colour } from '../output/print.js';
import { type Branch, count, drawTree, someOf } from '../output/text.js';
import type { ClusterReport } from './cluster-report.js';
import type { NodeReport } from './node-report.js';
import {
  driftHeadline,
  driftTable,
  groupBy,
  nextLines,
  problemBranch,
  problemLine,
  repairWait,
  stateText,
} from './parts-view.js';
import type { PoolReport } from './pool-report.js';

const MAX_DRIFT_ROWS = 5;
const WORST_FIRST = ['Failed', 'Drifted', 'Unavailable', 'Updating', 'Waiting', 'Updated', 'Unmanaged'];

/** Nodes of which the same can be said, the worst group first. */
function foldNodes(nodes: NodeReport[]): [NodeReport, ...NodeReport[]][] {
  const likeness = ({ name, state, currentConfig, desiredConfig, problem, drift, waitsFor }: NodeReport): string =>
    JSON.stringify([
      state,
      currentConfig,
      desiredConfig,
      problem?.reason,
      problem?.message.split(name),
      drift,
      waitsFor,
    ]);
  return groupBy(nodes, likeness).sort(([a], [b]) => WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state));
}

function whereabouts({ state, currentConfig, desiredConfig }: NodeReport): string {
  if (state === 'Updated') return '';
  const on = currentConfig ? `on ${shortConfig(currentConfig)}` : 'no config yet';
  return colour.dim(desiredConfig === currentConfig ? `  ${on}` : `  ${on}, going to ${shortConfig(desiredConfig)}`);
}

function nodeDetails({ state, problem, drift, currentConfig, waitsFor }: NodeReport): string[] {
  if (!problem) return [];
  if (state !== 'Drifted' || !drift) return [problemLine(problem)];
  const message = `unexpected on-disk state: ${driftHeadline(drift, shortConfig(currentConfig))}`;
  return [problemLine({ ...problem, message }), ...driftTable(drift, MAX_DRIFT_ROWS), ...repairWait(waitsFor)];
}

function groupBranch(group: [NodeReport, ...NodeReport[]]): Branch {
  const [first, ...others] = group;
  const names = someOf(group.map(({ name }) => name));
  const subject = others.length === 0 ? `node/${first.name}` : `${count(group.length, 'node')} (${names})`;
  const likewise =
    others.length > 0 && first.problem?.next?.includes(first.name) ? '  # and likewise for the others' : '';
  return {
    label: `${subject}  ${stateText(first.state)}${whereabouts(first)}`,
    details: [...nodeDetails(first), ...nextLines(first.problem).map((line) => line + likewise)],
  };
}

function progressText({ target, machineCount, updatedMachineCount }: PoolReport): string {
  if (machineCount === 0) return 'no nodes';
  const nodes = count(machineCount, 'node');
  return target ? `${updatedMachineCount} of ${nodes} on ${shortConfig(target)}` : `${nodes}, nothing rendered yet`;
}

/** `release 4.21.3`, or during an upgrade `release 4.22.0 (4 nodes on 4.21.3)`. */
function releaseText({ release, releases }: PoolReport): string {
  const others = Object.entries(releases).filter(([version]) => version !== release);
  const behind = others.map(([version, nodes]) => `${count(nodes, 'node')} on ${version}`).join(', ');
  return release ? `  release ${release}${behind && ` (${behind})`}` : '';
}

function poolBranch(pool: PoolReport): Branch {
  const { name, state, problems, nodes } = pool;
  return {
    label: `${colour.bold(`mcp/${name}`)}  ${stateText(state)}  ${progressText(pool)}${releaseText(pool)}`,
    children: [...problems.map(problemBranch), ...foldNodes(nodes).map(groupBranch)],
  };
}

export function clusterView(report: ClusterReport): string[] {
  const { pools, nodesInNoPool, inNoPool, refused, upgrade, controller } = report;
  const branches = pools.map(poolBranch);
  if (pools.length === 0) branches.push({ label: 'There are no pools.' });
  const unmanaged = [...(inNoPool ? [problemBranch(inNoPool)] : []), ...foldNodes(nodesInNoPool).map(groupBranch)];
  if (unmanaged.length > 0) branches.push({ label: colour.bold('In no pool'), children: unmanaged });
  if (refused.length > 0)
    branches.push({ label: colour.bold('Generated configs'), children: refused.map(problemBranch) });
  if (upgrade) branches.push({ label: colour.bold('Upgrades'), children: [problemBranch(upgrade)] });
  if (controller) branches.unshift({ label: colour.bold('Controller'), children: [problemBranch(controller)] });
  return branches.flatMap(drawTree);
}
