/** The config that the controller would aim a pool at. */
import { chooseTarget } from '../../controller/render/target.js';
import type { Release } from '../../shared/api/controller-config.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { PoolAnnotation } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import type { RenderResult } from '../../shared/render/render.js';
import { completedConfig } from '../../shared/rollout/policy.js';
import { checkTargetChange } from '../../shared/rollout/reconcilable-sources.js';
import type { Side } from '../../shared/update/compare.js';
import type { Input } from '../input/input.js';
import { renderIn } from '../input/pools.js';
import { type Baseline, sideOf } from './sides.js';

export interface Situation {
  cluster: Input;
  /** The cluster with the change applied. */
  after: Input;
  baseline: Baseline;
  release: Release;
  osImage?: string;
  showSecrets?: boolean;
}

export interface Target {
  /** Unset if the pool does not render, or may not move to what it renders. */
  side?: Side;
  pinned?: string;
  diagnostics: Diagnostic[];
}

function checkChange(
  pool: MachineConfigPool,
  { rendered: to, sources }: RenderResult,
  situation: Situation,
): Diagnostic[] {
  const { cluster, after, baseline } = situation;
  const name = baseline.configOf(pool.metadata.name);
  const from = baseline.side(name, pool.metadata.name);
  // The way back to what every node was running is always open.
  if (!to || !name || from.blind || [name, completedConfig(pool)].includes(to.metadata.name)) return [];
  // Files have no generations to tell an edit by, so those of a config that the change replaces are made to differ.
  const versioned = (config: MachineConfig, generation: number): MachineConfig => ({
    ...config,
    metadata: { ...config.metadata, uid: undefined, generation },
  });
  return checkTargetChange({
    from: from.config,
    to,
    previousSources: baseline
      .sourcesOf(pool.metadata.name)
      .map(({ metadata }) => ({ name: metadata.name, generation: 1 })),
    sources: sources.map((source) => versioned(source, cluster.configs.includes(source) ? 1 : 2)),
    overrides: after.configuration?.spec?.irreconcilableValidationOverrides,
  });
}

export function targetOf(pool: MachineConfigPool, situation: Situation): Target {
  const { after, osImage, release } = situation;
  const render = renderIn(after, pool, osImage, release);
  const { rendered, sources, provenance } = render;
  const diagnostics = [...render.diagnostics.filter(isError), ...checkChange(pool, render, situation)];

  const pinned = pool.metadata.annotations?.[PoolAnnotation.pinnedConfig];
  if (!pinned) {
    const isValid = rendered && !diagnostics.some(isError);
    return { side: isValid ? { ...sideOf(rendered, sources, after), provenance } : undefined, diagnostics };
  }
  const stored = (name: string | undefined): MachineConfig | undefined =>
    after.configs.find(({ metadata }) => metadata.name === name);
  const { target, failure } = chooseTarget(pool, { sources }, [], (name) => stored(name) !== undefined);
  const config = failure ? undefined : stored(target.name);
  if (failure)
    diagnostics.push({
      severity: 'error',
      code: 'pinned-config-missing',
      config: pool.metadata.name,
      message: failure.message,
    });
  return { side: config && sideOf(config, [config], after), pinned, diagnostics };
}
