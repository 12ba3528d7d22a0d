import { type Condition, findCondition, type Node } from '../../shared/api/kubernetes.js';
import { renderOf } from '../../shared/pipeline/target.js';
import { poolOfRenderedName } from '../../shared/pool/membership.js';
import { type NodePhase, type NodeView, phaseOf } from '../../shared/pool/node.js';
import { findNamed, type Snapshot } from '../../shared/pool/snapshot.js';
import type { Provenance } from '../../shared/render/provenance.js';
import { lostSince } from '../../shared/rollout/health.js';
import { recordedSources } from '../../shared/status/config-holding.js';
import { byName } from '../cluster/state.js';
import { problemOf } from './node-problem.js';
import type { Problem, ReportContext } from './report.js';

const UPSTREAM_FINDING = /(content mismatch|mode mismatch|could not stat)(?: for)? file:? "([^"]+)"/g;
const UPSTREAM_KINDS: Record<string, string> = { 'content mismatch': 'content', 'mode mismatch': 'mode' };
/** A mode may come from another config than the contents do. */
const OWN_FIELDS = ['mode', 'enabled', 'mask'];

export interface Drift {
  /** Exact, while `paths` is capped. */
  count: number;
  /** Unset where upstream's daemon reports, since it stops at the first difference. */
  managedPaths?: number;
  paths: { path: string; kind: string; detail: string; setBy?: string }[];
}

export interface NodeReport {
  name: string;
  state: NodePhase;
  problem?: Problem;
  pool?: string;
  /** The custom pools that all claim it. */
  conflict?: string[];
  currentConfig: string;
  desiredConfig: string;
  drift?: Drift;
  /** What a repair or an update of the node waits for at the gate. */
  waitsFor?: string;
  lastReboot?: { config: string; cause: string };
  /** Those of its MachineConfigNode, if it has one. */
  conditions: Condition[];
}

function driftInReason({ reason }: NodeView): Drift | undefined {
  const paths = [...reason.matchAll(UPSTREAM_FINDING)].map(([, words = '', path = '']) => {
    const kind = UPSTREAM_KINDS[words] ?? 'missing';
    return { path, kind, detail: kind };
  });
  return paths.length > 0 ? { count: paths.length, paths } : undefined;
}

/** Merges again the sources that the config was made from, so that one added since is not blamed. */
function provenanceOf(rendered: string, snapshot: Snapshot): Provenance | undefined {
  const pool =
    snapshot.pools.find((each) => recordedSources(each, rendered)) ??
    findNamed(snapshot.pools, poolOfRenderedName(rendered));
  if (!pool) return undefined;
  return snapshot.memo.get(pool.metadata.name, `provenance of ${rendered}`, [snapshot], () => {
    const names = recordedSources(pool, rendered)?.map(({ name }) => name);
    const configs = snapshot.configs.filter(({ metadata }) => names?.includes(metadata.name) ?? true);
    return renderOf({ ...snapshot, configs }, pool).provenance;
  });
}

function nodeReport(node: NodeView, context: ReportContext): NodeReport {
  const { snapshot } = context;
  const stored = snapshot.machineOf(node.name);
  const machine = findCondition(stored, 'Ready') && stored;
  const pool = findNamed(snapshot.pools, node.pool);
  const lost = lostSince(node, pool, new Date(context.now));
  const state = lost ? 'Failed' : phaseOf(node, pool?.spec.configuration?.name);
  const drift = machine?.status?.drift ?? (node.drifted ? driftInReason(node) : undefined);
  const setBy = ({ path, kind }: Drift['paths'][number]): string | undefined =>
    provenanceOf(node.current, snapshot)?.ownerOf(path, OWN_FIELDS.includes(kind) ? kind : undefined);
  return {
    name: node.name,
    pool: node.pool,
    conflict: node.conflict,
    state,
    problem: problemOf(
      { ...context, node, object: snapshot.nodes.object(node.name) as Node, machine, pool, lost },
      state,
    ),
    currentConfig: node.current,
    desiredConfig: node.desired,
    drift: drift && { ...drift, paths: drift.paths.map((each) => ({ ...each, setBy: setBy(each) })) },
    waitsFor: node.hold?.message,
    lastReboot: machine?.status?.lastReboot,
    conditions: stored?.status?.conditions ?? [],
  };
}

export function nodeReports(context: ReportContext): NodeReport[] {
  return context.snapshot.nodes
    .all()
    .map((node) => nodeReport(node, context))
    .sort(byName);
}
