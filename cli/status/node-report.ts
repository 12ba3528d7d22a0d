import { type Condition, findCondition, type Node } from '../../shared/api/kubernetes.js';
import type { MachineConfigNode } from '../../shared/api/machine-config-node.js';
import { annotationOf } from '../../shared/api/node-state.js';
import { poolOfNode } from '../../shared/rollout/membership.js';
import { byName } from '../cluster/state.js';
import { judgeNode, type NodeFacts, type NodeVerdict } from './node-problem.js';
import { type OwnerLookup, ownerLookup } from './owners.js';
import type { ReportContext } from './problem.js';

const UPSTREAM_FINDING = /(content mismatch|mode mismatch|could not stat)(?: for)? file:? "([^"]+)"/g;
const UPSTREAM_KINDS: Record<string, string> = { 'content mismatch': 'content', 'mode mismatch': 'mode' };

export interface Drift {
  /** Exact, while `paths` is capped. */
  count: number;
  /** Unset where upstream's daemon reports, since it stops at the first difference. */
  managedPaths?: number;
  paths: { path: string; kind: string; detail: string; setBy?: string }[];
}

export interface NodeReport extends NodeVerdict {
  name: string;
  pool?: string;
  /** The custom pools that all claim it. */
  conflict?: string[];
  currentConfig: string;
  desiredConfig: string;
  drift?: Drift;
  lastReboot?: { config: string; cause: string };
  /** Those of its MachineConfigNode, if it has one. */
  conditions: Condition[];
}

function driftInReason(node: Node): Drift | undefined {
  const paths = [...annotationOf(node, 'reason').matchAll(UPSTREAM_FINDING)].map(([, words = '', path = '']) => {
    const kind = UPSTREAM_KINDS[words] ?? 'missing';
    return { path, kind, detail: kind };
  });
  return paths.length > 0 ? { count: paths.length, paths } : undefined;
}

function nodeReport(
  node: Node,
  stored: MachineConfigNode | undefined,
  context: ReportContext,
  ownerOf: OwnerLookup,
): NodeReport {
  const machine = findCondition(stored, 'Ready') && stored;
  const facts: NodeFacts = { node, machine, ...poolOfNode(node, context.state.pools) };
  const verdict = judgeNode(facts, context.suggest);
  const currentConfig = annotationOf(node, 'currentConfig');
  const drift = machine?.status?.drift ?? (verdict.state === 'Drifted' ? driftInReason(node) : undefined);
  return {
    name: node.metadata.name,
    pool: facts.pool?.metadata.name,
    conflict: facts.conflict,
    ...verdict,
    currentConfig,
    desiredConfig: annotationOf(node, 'desiredConfig'),
    drift: drift && { ...drift, paths: drift.paths.map((each) => ({ ...each, setBy: ownerOf(currentConfig, each) })) },
    lastReboot: machine?.status?.lastReboot,
    conditions: stored?.status?.conditions ?? [],
  };
}

export function nodeReports(context: ReportContext): NodeReport[] {
  const { nodes, machineConfigNodes } = context.state;
  const machines = new Map(machineConfigNodes.map((machine) => [machine.metadata.name, machine]));
  const ownerOf = ownerLookup(context.state);
  return nodes.map((node) => nodeReport(node, machines.get(node.metadata.name), context, ownerOf)).sort(byName);
}
