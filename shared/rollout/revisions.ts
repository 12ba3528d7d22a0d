/** The pool's record of which version of each source its rendered configs hold. */
import { isDeepStrictEqual } from 'node:util';
import { truncateMessage } from '../api/conditions.js';
import type { Release } from '../api/controller-config.js';
import type { MachineConfig } from '../api/machine-config.js';
import { ConfigAnnotation } from '../api/names.js';
import type { MachineConfigPool, PoolStatus, Revision, SourceVersion } from '../api/pool.js';
import type { Members } from '../pool/members.js';
import type { NodeView } from '../pool/node.js';
import { isProven, revisionOf } from '../pool/state.js';
import type { Decision } from './decide.js';
import { versionOf } from './source-change.js';

// About 750 kB, which leaves the pool well inside the API server's limit on an object.
const MAX_RECORDED_SOURCES = 6000;
const MAX_EXCUSED = 200;

export type RenderRecord = Pick<PoolStatus, 'observedSources' | 'observedRelease' | 'sourcesChangedAt' | 'revisions'>;

export interface RenderFacts {
  sources: MachineConfig[];
  /** Unset if the render failed. */
  rendered?: string;
  release?: Release;
  find: (config: string) => MachineConfig | undefined;
  inUse: (config: string) => boolean;
  now: Date;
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
      ...(earlier ? { ...earlier, rollback: true } : { given: false, ran: false, proven: false }),
      revision: (last?.revision ?? 0) + 1,
      name,
      since,
      sources,
    },
  ];
}

function worthKeeping(revisions: Revision[], { find, inUse }: RenderFacts): Revision[] {
  let recorded = 0;
  const kept = revisions.toReversed().filter(({ name, sources }, age) => {
    recorded += sources.length;
    return age === 0 || (find(name) && recorded <= MAX_RECORDED_SOURCES) || inUse(name);
  });
  return kept.reverse();
}

/** The rendered config tells the release and the OS image of a revision that was recorded without them. */
function withRelease(revision: Revision, { rendered, release: present, find }: RenderFacts): Revision {
  const config = find(revision.name);
  const stamped = config?.metadata.annotations?.[ConfigAnnotation.releaseVersion];
  const release = (revision.name === rendered && present?.version) || revision.release || stamped;
  const osImage = config?.spec?.osImageURL;
  return { ...revision, ...(release && { release }), ...(osImage && { osImage }) };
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
    observedRelease: facts.release,
    sourcesChangedAt: (unchanged && pool.status?.sourcesChangedAt) || now,
    revisions: worthKeeping(revisions, facts).map((revision) => withRelease(revision, facts)),
  };
}

/** Adds what the nodes show of each revision. `pool` has its new target. */
export function withOutcomes(
  revisions: Revision[],
  pool: MachineConfigPool,
  nodes: Members,
  decision: Decision,
): Revision[] {
  const { halt, moves } = decision;
  const [target, completed] = [pool.spec.configuration?.name, pool.status?.configuration?.name];
  const isWell = (node: NodeView): boolean => node.done && !node.kubeletProblem;
  const troubled = nodes.filter((node) => node.degraded || node.kubeletProblem);
  const faultOf = (node: NodeView): string | undefined => {
    if (node.desired === completed || revisionOf(pool, node.desired)?.excused?.includes(node.name)) return undefined;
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
    const isBlamed = halt?.config === name && !halt.cause;
    if (isBlamed) failed ??= { node: halt.node, check: halt.check };
    else if (victim) failed ??= { node: victim.name, check: truncateMessage(faultOf(victim) ?? '') };
    else if (failed && name === target && nodes.size > 0 && nodes.every(isWellOnIt)) failed = undefined;
    const wasProven = isProven(pool, name) && ran !== false;
    revision.proven = !isBlamed && (wasProven || (name === target && ran === true && decision.proven === true));
    if (moves.some(({ config }) => config === name)) revision.given = true;
    if (name === target && decision.excused)
      revision.excused = [...new Set([...(revision.excused ?? []), ...decision.excused])].slice(-MAX_EXCUSED);
    return { ...revision, ...(ran !== undefined && { ran }), ...(failed && { failed }) };
  });
}
