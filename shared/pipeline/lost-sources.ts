/** Holds a pool whose sources have gone in a way that is more likely a mistake than a wish. */
import { ALLOW_ANNOTATION, allows } from '../api/allow.js';
import { someOf } from '../api/conditions.js';
import type { MachineConfig } from '../api/machine-config.js';
import type { MachineConfigPool } from '../api/pool.js';
import { poolSelects } from '../api/selector.js';
import { findNamed, type Snapshot } from '../pool/snapshot.js';
import { provenConfigs, revisionOf } from '../pool/state.js';
import { BUILT_IN_ROLES, roleOf } from '../render/sources.js';
import type { RenderFailure } from '../status/pool-facts.js';

const CODE = 'sources-lost';

/** A source that was given another pool's role has moved on purpose. */
function isStranded({ pools }: Snapshot, { metadata: { name } }: MachineConfigPool, source: MachineConfig): boolean {
  const ownRoles = BUILT_IN_ROLES.includes(name) ? [name] : [name, 'worker'];
  const isSelected = pools.some(({ spec }) => poolSelects(spec.machineConfigSelector, source.metadata.labels));
  return !allows(source, CODE) && (!isSelected || ownRoles.includes(roleOf(source) ?? ''));
}

/**
 * `previous` is what the pool selected before, where the input is not a whole cluster. `fallback` is the target to return
 * to: `kubectl delete mc --all` takes the sources first, so the pool may already have a target that lacks some.
 */
export function lostSources(
  snapshot: Snapshot,
  pool: MachineConfigPool,
  sources: MachineConfig[],
  previous?: MachineConfig[],
): (RenderFailure & { fallback?: string }) | undefined {
  if (allows(pool, CODE) || pool.status?.machineCount === 0) return undefined;
  const before =
    previous?.map(({ metadata }) => metadata) ??
    pool.status?.revisions?.at(-1)?.sources ??
    pool.spec.configuration?.source;
  const selected = new Set(sources.map(({ metadata }) => metadata.name));
  const dropped = new Set(before?.map(({ name }) => name).filter((name) => !selected.has(name)));
  const stranded = snapshot.configs
    .filter((config) => dropped.has(config.metadata.name) && isStranded(snapshot, pool, config))
    .map(({ metadata }) => metadata.name);
  const allowIt = `annotate the pool with ${ALLOW_ANNOTATION}=${CODE}`;
  if (stranded.length > 0) {
    const message = `the pool no longer selects ${someOf(stranded)}; correct its machineConfigSelector or the labels. To take a config off the nodes, delete it, or ${allowIt}`;
    return { reason: 'SourcesLost', message };
  }
  const [proven] = provenConfigs(pool);
  if (
    previous ||
    sources.length > 0 ||
    !revisionOf(pool, proven)?.sources.length ||
    findNamed(snapshot.configs, proven)
  )
    return undefined;
  const message = `all of its sources are gone, and so is ${proven}; apply them again or, to empty the nodes, ${allowIt}`;
  return { reason: 'SourcesLost', message, fallback: proven };
}
