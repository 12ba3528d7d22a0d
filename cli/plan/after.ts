/** The cluster with the change applied, as the controller would see it, and what the input leaves to be assumed. */
import type { Node } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { annotationOf } from '../../shared/api/node-state.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { renderOf, type Target, targetOf } from '../../shared/pipeline/target.js';
import type { NodeObjects } from '../../shared/pool/node.js';
import { findNamed, type Snapshot, snapshotOf } from '../../shared/pool/snapshot.js';
import { pinOf } from '../../shared/pool/state.js';
import { reporting } from '../../shared/rollout/ideal-daemon.js';
import { applyChange } from '../../shared/rollout/node-change.js';
import { type CompareOptions, type Side, sideOf } from '../../shared/update/compare.js';
import { upstreamIrreconcilable, upstreamRefusals, upstreamRenderRefusals } from '../../shared/upstream/refusals.js';
import type { Input } from '../input/input.js';
import { type Before, isRedactedIn } from './before.js';

/** Kubernetes' own limit on a cluster. */
const MAX_NODES = 5000;

export interface PoolTarget {
  target: Target;
  /** Unset if the pool does not render, or may not move to what it renders. */
  side?: Side;
  diagnostics: Diagnostic[];
}

function settledOn(node: Node, config: string | undefined): Node {
  const current = annotationOf(node, 'currentConfig') || config;
  const [desiredConfig, state] = [
    annotationOf(node, 'desiredConfig') || current,
    annotationOf(node, 'state') || 'Done',
  ];
  return applyChange({ node }, { annotations: { currentConfig: current, desiredConfig, state } }).node;
}

/** A dump without its nodes still has their number, so each pool gets that many healthy ones. */
function withStandInNodes(pools: MachineConfigPool[], before: Before): Pick<Input, 'pools' | 'nodes'> {
  const nodesOf = ({ metadata: { name }, status }: MachineConfigPool): Node[] =>
    Array.from({ length: Math.min(status?.machineCount ?? 0, MAX_NODES) }, (_, index) =>
      settledOn({ metadata: { name: `${name}-${index}`, labels: { pool: name } } }, before.configOf(name)),
    );
  return {
    pools: pools.map((pool) => ({
      ...pool,
      spec: { ...pool.spec, nodeSelector: { matchLabels: { pool: pool.metadata.name } } },
    })),
    nodes: pools.flatMap(nodesOf),
  };
}

/** Upstream has no canary, soak or window, and its CRD drops those fields. */
const AT_ONCE = { steps: [], soak: '0s', healthTimeout: '0s' };

export function snapshotAfter(
  applied: Input,
  before: Before,
  osImage: string | undefined,
  isUpstream: boolean,
): Snapshot {
  const pools = applied.pools
    .map((pool) => before.withHistory(pool))
    .map((pool) => (isUpstream ? { ...pool, spec: { ...pool.spec, rollout: AT_ONCE } } : pool));
  const nodes = applied.nodes.map((node) => settledOn(node, before.assumedConfig(node)));
  const members = nodes.length > 0 ? { pools, nodes } : withStandInNodes(pools, before);
  // Upstream records no accepted release, and a dump may be older than the record.
  const accepted = before.snapshot.controllerConfig && before.snapshot.release;
  const controllerConfig = applied.controllerConfig && {
    ...applied.controllerConfig,
    status: { ...applied.controllerConfig.status, acceptedRelease: accepted },
  };
  return snapshotOf({ ...applied, ...members, controllerConfig }, { osImage });
}

export interface Evaluated {
  before: Before;
  after: Snapshot;
  /** The objects of `after`, with where each was written. */
  applied: Input;
  operator: CompareOptions['operator'];
  /** Upstream's, as `4.18`. Unset, the newest. */
  release?: string;
  /** The base stands in for the cluster, so the configs are only part of what nodes have. */
  isBaseOnly: boolean;
  now: Date;
}

/** What upstream refuses and mcfg takes. The warnings about each source are added, since they give the line at fault. */
function refusalsOfUpstream(
  pool: MachineConfigPool,
  from: MachineConfig | undefined,
  evaluated: Evaluated,
): Diagnostic[] {
  const { before, after, operator, release, isBaseOnly } = evaluated;
  const { rendered, sources } = renderOf(after, pool);
  if (operator === 'mcfg' || !rendered || rendered.metadata.name === from?.metadata.name) return [];
  const current = findNamed(before.snapshot.configs, pool.spec.configuration?.name);
  const overrides = after.configuration?.spec?.irreconcilableValidationOverrides;
  const hasOthers = isBaseOnly && sources.length === 0;
  const ofSources = hasOthers ? [] : upstreamRenderRefusals(pool.metadata.name, sources, current, release);
  const found = ofSources.length > 0 || !from ? ofSources : upstreamIrreconcilable(from, rendered, overrides);
  const all = found.length > 0 ? [...found, ...sources.flatMap((source) => upstreamRefusals(source, release))] : [];
  return operator === 'upstream' ? all : all.map((each) => ({ ...each, severity: 'warning' }));
}

export function targetAfter(pool: MachineConfigPool, evaluated: Evaluated): PoolTarget {
  const { before, after, applied, now } = evaluated;
  const { name } = pool.metadata;
  const from = before.side(before.configOf(name), name);
  // A new pool may have disks and other first-boot settings, as long as no running node joins it.
  const hasPast = findNamed(before.snapshot.pools, name) || after.nodes.members(name).size > 0;
  const config = hasPast && !from.blind && from.config.metadata.name ? from.config : undefined;
  const ofUpstream = refusalsOfUpstream(pool, config, evaluated);
  const target = targetOf(after, pool, now, {
    previous: { config, sources: before.render(name)?.sources ?? [] },
    refusal: ofUpstream.some(isError) ? { reason: 'Irreconcilable', message: 'upstream refuses it' } : undefined,
  });
  const render = renderOf(after, pool);

  // Warnings about what the cluster already has are for `validate`.
  const diagnostics = [...target.diagnostics, ...ofUpstream].filter(
    (found) => isError(found) || !render.diagnostics.includes(found),
  );
  if (target.failure && !diagnostics.some(isError)) {
    const code = target.failure.reason.replace(/(?<=[a-z])(?=[A-Z])/g, '-').toLowerCase();
    diagnostics.push({ severity: 'error', code, config: name, message: target.failure.message });
  }
  const pin = pinOf(pool);
  if (!target.config || (pin ? target.config.metadata.name !== pin : target.failure)) return { target, diagnostics };
  const redacted = (pin ? [target.config] : render.sources).filter((part) => isRedactedIn(applied, part));
  const side = { ...sideOf(target.config, redacted), provenance: pin ? undefined : render.provenance };
  return { target, side, diagnostics };
}

/**
 * A node that is already drained for an earlier config will finish that update first, so it is moved to that config.
 * Returns the names of those nodes.
 */
export function finishDrainedUpdates({ nodes, pools }: Snapshot, pool: string, { configuration }: Target): string[] {
  const underWay = nodes
    .members(pool)
    .list()
    .filter(({ current, desired }) => desired !== current && desired !== configuration.name)
    .filter(({ drain, degraded, stage }) => drain === 'done' && (!degraded || stage === 'AwaitingHealth'));
  for (const { name, desired } of underWay) {
    nodes.set(name, reporting(nodes.objects(name) as NodeObjects, { current: desired }), pools);
  }
  return underWay.map(({ name }) => name);
}
