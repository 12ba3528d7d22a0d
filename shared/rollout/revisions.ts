/** The pool's record of which version of each source its rendered configs hold. */
import { isDeepStrictEqual } from 'node:util';
import type { MachineConfig } from '../api/machine-config.js';
import type { Halt, MachineConfigPool, PoolStatus, Revision, SourceVersion } from '../api/pool.js';
import type { Members } from '../pool/members.js';
import type { NodeView } from '../pool/node.js';
import { truncateMessage } from '../status/conditions.js';

// About 600 kB, which leaves the pool well inside the API server's limit on an object.
const MAX_RECORDED_SOURCES = 6000;

export type RenderRecord = Pick<PoolStatus, 'observedSources' | 'sourcesChangedAt' | 'revisions'>;

export interface RenderFacts {
  sources: MachineConfig[];
  /** Unset if the render failed. */
  rendered?: string;
  exists: (config: string) => boolean;
  inUse: (config: string) => boolean;
  now: Date;
}

export function versionOf({ metadata: { name, uid, generation } }: MachineConfig): SourceVersion {
  return { name, uid, generation };
}

/** A pool that upstream ran starts its history with the configs that it names, so that they can be gone back to. */
function inheritedRevisions({ spec, status }: MachineConfigPool, since: string): Revision[] {
  const named = new Map([status?.configuration, spec.configuration].map((each) => [each?.name, each?.source ?? []]));
  return [...named]
    .flatMap(([name, source]) => (name ? { name, since, sources: source.map((each) => ({ name: each.name })) } : []))
    .map((revision, index) => ({ revision: index + 1, ...revision }));
}

function withLatest(revisions: Revision[], name: string, sources: SourceVersion[], since: string): Revision[] {
  const last = revisions.at(-1);
  const others = revisions.filter((revision) => revision.name !== name);
  if (last?.name === name) return [...others, { ...last, sources }];
  const earlier = revisions.find((revision) => revision.name === name);
  return [
    ...others,
    {
      ...(earlier ? { ...earlier, rollback: true } : { ran: false }),
      revision: (last?.revision ?? 0) + 1,
      name,
      since,
      sources,
    },
  ];
}

function worthKeeping(revisions: Revision[], { exists, inUse }: RenderFacts): Revision[] {
  let recorded = 0;
  const kept = revisions.toReversed().filter(({ name, sources }, age) => {
    recorded += sources.length;
    return age === 0 || (exists(name) && recorded <= MAX_RECORDED_SOURCES) || inUse(name);
  });
  return kept.reverse();
}

export function recordRender(pool: MachineConfigPool, facts: RenderFacts): RenderRecord {
  const now = facts.now.toISOString();
  const observedSources = facts.sources.map(versionOf);
  const known = pool.status?.revisions ?? inheritedRevisions(pool, now);
  const revisions = facts.rendered ? withLatest(known, facts.rendered, observedSources, now) : known;
  const unchanged =
    isDeepStrictEqual(observedSources, pool.status?.observedSources) && revisions.at(-1)?.name === known.at(-1)?.name;
  return {
    observedSources,
    sourcesChangedAt: (unchanged && pool.status?.sourcesChangedAt) || now,
    revisions: worthKeeping(revisions, facts),
  };
}

/** Adds what the nodes show of each revision. `pool` has its new target. */
export function withOutcomes(revisions: Revision[], pool: MachineConfigPool, nodes: Members, halt?: Halt): Revision[] {
  const [target, completed] = [pool.spec.configuration?.name, pool.status?.configuration?.name];
  const isWell = (node: NodeView): boolean => node.done && !node.kubeletProblem;
  const troubled = nodes.filter((node) => node.degraded || node.kubeletProblem);
  const faultOf = (node: NodeView): string | undefined => {
    if (node.desired === completed) return undefined;
    if (node.degraded) return node.drifted || node.current === node.desired ? undefined : node.reason || node.state;
    // A node is often NotReady for a moment after a boot. It counts if it still is when its config is given up.
    return node.done && node.desired !== target ? `the node's condition ${node.kubeletProblem}` : undefined;
  };
  return revisions.map(({ ran, failed, ...revision }) => {
    const { name } = revision;
    const isWellOnIt = (node: NodeView): boolean => node.desired === name && isWell(node);
    if (!ran && nodes.some(isWellOnIt)) ran = true;
    // All that an earlier controller recorded of an empty pool is that it reached its target.
    if (name === target && nodes.size === 0) ran ??= false;
    const victim = troubled.find((node) => node.desired === name && faultOf(node));
    if (halt?.config === name) failed ??= { node: halt.node, check: halt.check };
    else if (victim) failed ??= { node: victim.name, check: truncateMessage(faultOf(victim) ?? '') };
    else if (failed && name === target && nodes.size > 0 && nodes.every(isWellOnIt)) failed = undefined;
    return { ...revision, ...(ran !== undefined && { ran }), ...(failed && { failed }) };
  });
}
