import type { ControllerConfig } from '../../shared/api/controller-config.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { UserError } from '../../shared/errors.js';
import { type RenderResult, renderPool } from '../../shared/render/render.js';
import type { ClusterObjects } from '../../shared/rollout/prune.js';
import { releaseToRender } from '../../shared/rollout/upgrade-gate.js';
import { printable } from '../output/text.js';

const MAX_NAMES_IN_HINT = 10;

/** What the commands read of a cluster, live or saved. */
export interface ClusterState extends ClusterObjects {
  controllerConfig?: ControllerConfig;
}

export const byName = (a: { name: string }, b: { name: string }): number =>
  a.name.localeCompare(b.name, 'en', { numeric: true });

export function notFound(kind: string, name: string, known: KubeObject[]): UserError {
  const names = known.map(({ metadata }) => printable(metadata.name));
  const hint = names.length > 0 && names.length <= MAX_NAMES_IN_HINT ? `There are: ${names.join(', ')}.` : undefined;
  return new UserError(`there is no ${kind} named ${name}`, hint);
}

export function findRequired<T extends KubeObject>(objects: T[], kind: string, name: string): T {
  const found = objects.find(({ metadata }) => metadata.name === name);
  if (!found) throw notFound(kind, name, objects);
  return found;
}

/** Renders the pool here, as its controller would. */
export function renderLocally(pool: MachineConfigPool, state: ClusterState): RenderResult {
  const { release } = releaseToRender(state.controllerConfig, state.pools);
  const defaults = { osImage: release.baseOSContainerImage, extensionsImage: release.baseOSExtensionsContainerImage };
  return renderPool({ pool, configs: state.configs, defaults });
}
