import type { Provenance } from '../../shared/render/provenance.js';
import { poolOfRenderedName } from '../../shared/rollout/membership.js';
import { recordedSources } from '../../shared/status/config-holding.js';
import { type ClusterState, renderLocally } from '../cluster/state.js';

/** The source that sets a drifted path in a rendered config. */
export type OwnerLookup = (rendered: string, finding: { path: string; kind: string }) => string | undefined;

/** A mode may come from another config than the contents do. */
const FIELDS: Record<string, string> = { mode: 'mode', enabled: 'enabled', mask: 'mask' };

/** Merges again the sources that the config was made from, so that one added since is not blamed. */
function provenanceOf(rendered: string, state: ClusterState): Provenance | undefined {
  const pool =
    state.pools.find((each) => recordedSources(each, rendered)) ??
    state.pools.find(({ metadata }) => metadata.name === poolOfRenderedName(rendered));
  if (!pool) return undefined;
  const names = recordedSources(pool, rendered)?.map(({ name }) => name);
  const configs = state.configs.filter(({ metadata }) => names?.includes(metadata.name) ?? true);
  return renderLocally(pool, { ...state, configs }).provenance;
}

export function ownerLookup(state: ClusterState): OwnerLookup {
  const merged = new Map<string, Provenance | undefined>();
  return (rendered, { path, kind }) => {
    if (!merged.has(rendered)) merged.set(rendered, provenanceOf(rendered, state));
    return merged.get(rendered)?.ownerOf(path, FIELDS[kind]);
  };
}
