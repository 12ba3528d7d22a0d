import { API_VERSION, PoolAnnotation } from '../../shared/api/names.js';
import type { MachineConfigPool, PoolConfiguration, Revision } from '../../shared/api/pool.js';
import { poolOfRenderedName } from '../../shared/rollout/membership.js';
import type { RenderFailure } from '../../shared/status/pool-facts.js';
import type { Render } from './renderer.js';

export interface Target {
  target: PoolConfiguration;
  failure?: RenderFailure;
}

function configurationNamed(name: string, sources: { name: string }[]): PoolConfiguration {
  return { name, source: sources.map((each) => ({ apiVersion: API_VERSION, kind: 'MachineConfig', name: each.name })) };
}

/** What the pool's nodes should be on: its pin, else what its sources render to, else what they last did. */
export function chooseTarget(
  pool: MachineConfigPool,
  { sources, rendered, failure }: Render,
  revisions: Revision[],
  exists: (config: string) => boolean,
): Target {
  const recorded = (name: string): PoolConfiguration =>
    configurationNamed(name, revisions.find((revision) => revision.name === name)?.sources ?? []);
  // A pool that was replaced from a file has lost its spec.configuration.
  const last = pool.status?.revisions?.at(-1)?.name;
  const standing = pool.spec.configuration?.name || !last ? (pool.spec.configuration ?? {}) : recorded(last);

  const pin = pool.metadata.annotations?.[PoolAnnotation.pinnedConfig];
  if (pin && exists(pin) && poolOfRenderedName(pin) === pool.metadata.name) return { target: recorded(pin), failure };
  if (pin) {
    const message = `it is pinned to ${pin}, which is not one of its rendered configs in the cluster; change or remove the annotation ${PoolAnnotation.pinnedConfig}`;
    return { target: standing, failure: failure ?? { reason: 'PinnedConfigMissing', message } };
  }
  const names = sources.map(({ metadata }) => metadata);
  return { target: rendered ? configurationNamed(rendered, names) : standing, failure };
}
