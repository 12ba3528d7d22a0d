/** What a pool's nodes should be on: its pin, else what its sources render to, else what they last rendered to. */

import { someOf } from '../api/conditions.js';
import type { MachineConfig } from '../api/machine-config.js';
import { API_VERSION } from '../api/names.js';
import type { MachineConfigPool, PoolConfiguration, Revision } from '../api/pool.js';
import { isEmptySelector } from '../api/selector.js';
import { type Diagnostic, describeDiagnostic, isError } from '../diagnostic.js';
import { poolOfRenderedName } from '../pool/membership.js';
import { findNamed, type Snapshot } from '../pool/snapshot.js';
import { sourcesOf } from '../pool/sources.js';
import { pinOf, revisionOf } from '../pool/state.js';
import { type RenderResult, renderPool } from '../render/render.js';
import { type RenderRecord, recordRender } from '../rollout/revisions.js';
import type { RenderFailure } from '../status/pool-facts.js';
import type { RenderReason } from '../status/pool-reasons.js';
import { checkRender, checkTargetChange } from './check.js';
import { lostSources } from './lost-sources.js';

export interface Target {
  /** For `spec.configuration`. Its name is unset until a first render succeeds. */
  configuration: PoolConfiguration;
  /** The config of that name, unless it is missing from the cluster and cannot be made again. */
  config?: MachineConfig;
  /** What the sources render to, if nothing refuses it. It must be stored, also while the pool is pinned. */
  rendered?: MachineConfig;
  failure?: RenderFailure;
  diagnostics: Diagnostic[];
  record: RenderRecord;
}

export interface TargetOptions {
  /** What the pool was on, where the snapshot does not tell. With no `config`, any change counts as possible. */
  previous?: { config?: MachineConfig; sources: MachineConfig[] };
  /** Why the rendered config could not be stored. */
  refusal?: RenderFailure;
}

export function renderOf(snapshot: Snapshot, pool: MachineConfigPool): RenderResult {
  const { baseOSContainerImage: osImage, baseOSExtensionsContainerImage: extensionsImage, version } = snapshot.release;
  const configs = sourcesOf(snapshot, pool);
  const inputs = [pool.metadata.uid, pool.spec.osImageStream?.name, osImage, extensionsImage, version, ...configs];
  return snapshot.memo.get(pool.metadata.name, 'render', inputs, () =>
    renderPool({ pool, configs, defaults: { osImage, extensionsImage, releaseVersion: version || undefined } }),
  );
}

function failureFrom(reason: RenderReason, diagnostics: Diagnostic[]): RenderFailure | undefined {
  const errors = diagnostics.filter(isError).map(describeDiagnostic);
  return errors.length > 0 ? { reason, message: someOf(errors, '; ') } : undefined;
}

function selectorFailure({ spec: { machineConfigSelector } }: MachineConfigPool): RenderFailure | undefined {
  if (!machineConfigSelector || !isEmptySelector(machineConfigSelector)) return undefined;
  const message = 'spec.machineConfigSelector is empty; give it the labels of the configs for this pool';
  return { reason: 'SelectingAll', message };
}

function checkChange(
  snapshot: Snapshot,
  pool: MachineConfigPool,
  { rendered: to, sources }: RenderResult,
  previous: TargetOptions['previous'],
): Diagnostic[] {
  const { name, source = [] } = pool.spec.configuration ?? {};
  const from = previous ? previous.config : findNamed(snapshot.configs, name);
  // The way back to what every node was running is always open.
  if (!from || !to || [from.metadata.name, pool.status?.configuration?.name].includes(to.metadata.name)) return [];
  const overrides = snapshot.configuration?.spec?.irreconcilableValidationOverrides;
  return snapshot.memo.get(pool.metadata.name, 'check', [from, to, overrides], () => {
    const previousSources = previous?.sources ?? revisionOf(pool, name)?.sources ?? source;
    return checkTargetChange({ from, to, previousSources, sources, overrides });
  });
}

function configurationNamed(name: string, sources: { name: string }[]): PoolConfiguration {
  return { name, source: sources.map((each) => ({ apiVersion: API_VERSION, kind: 'MachineConfig', name: each.name })) };
}

function chooseTarget(
  pool: MachineConfigPool,
  { sources, rendered, fallback }: { sources: MachineConfig[]; rendered?: string; fallback?: string },
  revisions: Revision[],
  exists: (config: string) => boolean,
): { target: PoolConfiguration; failure?: RenderFailure } {
  const recorded = (name: string): PoolConfiguration =>
    configurationNamed(name, revisions.find((revision) => revision.name === name)?.sources ?? []);
  // A pool that was replaced from a file has lost its spec.configuration.
  const last = pool.status?.revisions?.at(-1)?.name;
  const standing = pool.spec.configuration?.name || !last ? (pool.spec.configuration ?? {}) : recorded(last);

  const pin = pinOf(pool);
  if (pin && exists(pin) && poolOfRenderedName(pin) === pool.metadata.name) return { target: recorded(pin) };
  if (pin) {
    const message = `it is pinned to ${pin}, which is not one of its rendered configs in the cluster; choose another with mcfg rollout undo, or lift the pin with mcfg rollout unpin`;
    return { target: standing, failure: { reason: 'PinnedConfigMissing', message } };
  }
  if (fallback) return { target: recorded(fallback) };
  const names = sources.map(({ metadata }) => metadata);
  return { target: rendered ? configurationNamed(rendered, names) : standing };
}

export function targetOf(snapshot: Snapshot, pool: MachineConfigPool, now: Date, options: TargetOptions = {}): Target {
  const { configuration: standing = {} } = pool.spec;
  // The garbage collector is removing its configs, which must not be made again.
  if (pool.metadata.deletionTimestamp) {
    return { configuration: standing, config: findNamed(snapshot.configs, standing.name), diagnostics: [], record: {} };
  }
  const render = renderOf(snapshot, pool);
  const ofRender = checkRender(snapshot, pool, render, options.previous?.config);
  const ofChange = checkChange(snapshot, pool, render, options.previous);
  const lost = lostSources(snapshot, pool, render.sources, options.previous?.sources);
  const refusal =
    selectorFailure(pool) ??
    lost ??
    failureFrom('InvalidConfig', ofRender) ??
    failureFrom('Irreconcilable', ofChange) ??
    options.refusal;
  const rendered = refusal ? undefined : render.rendered;
  const find = (name: string | undefined): MachineConfig | undefined =>
    rendered && name === rendered.metadata.name ? rendered : findNamed(snapshot.configs, name);
  const exists = (name: string): boolean => find(name) !== undefined;
  const inUse = (name: string): boolean =>
    [standing.name, pinOf(pool), pool.status?.proven].includes(name) ||
    snapshot.nodes.all().some(({ current, desired }) => current === name || desired === name);

  const outcome = { sources: render.sources, rendered: rendered?.metadata.name };
  const record = recordRender(pool, { ...outcome, release: snapshot.release, find, inUse, now });
  const { target, failure } = chooseTarget(
    pool,
    { ...outcome, fallback: lost?.fallback },
    record.revisions ?? [],
    exists,
  );
  return {
    configuration: target,
    config: find(target.name),
    rendered,
    failure: refusal ?? failure,
    diagnostics: [...ofRender, ...ofChange],
    record,
  };
}
