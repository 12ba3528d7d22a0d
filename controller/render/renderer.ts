import { isDeepStrictEqual } from 'node:util';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { ConfigAnnotation } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { MachineConfigs } from '../../shared/api/resources.js';
import { isEmptySelector } from '../../shared/api/selector.js';
import { type Diagnostic, describeDiagnostic, isError } from '../../shared/diagnostic.js';
import { renderPool } from '../../shared/render/render.js';
import { selectSources } from '../../shared/render/sources.js';
import { completedConfig } from '../../shared/rollout/policy.js';
import { checkTargetChange } from '../../shared/rollout/reconcilable-sources.js';
import { requestedRelease } from '../../shared/rollout/upgrade-gate.js';
import { hasStatus } from '../../shared/runtime/client.js';
import { packageVersion } from '../../shared/runtime/package.js';
import { type RenderFailure, someOf } from '../../shared/status/pool-facts.js';
import type { RenderReason } from '../../shared/status/pool-reasons.js';
import { Memo } from '../cache/memo.js';
import { type Context, configurationOf, controllerConfigOf } from '../context.js';
import { reportDiagnostics } from './diagnostics.js';

export interface Render {
  sources: MachineConfig[];
  /** The name of the result, which is in the cluster. Unset if there is a failure. */
  rendered?: string;
  failure?: RenderFailure;
}

interface Attempt {
  config?: MachineConfig;
  failure?: RenderFailure;
}

function failureFrom(reason: RenderReason, diagnostics: Diagnostic[]): RenderFailure | undefined {
  const errors = diagnostics.filter(isError).map(describeDiagnostic);
  return errors.length > 0 ? { reason, message: someOf(errors, '; ') } : undefined;
}

/** Go writes empty lists, objects and nulls where we write nothing, and the API server drops some of them. */
function substance(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(substance) : undefined;
  if (typeof value !== 'object' || value === null) return value ?? undefined;
  const entries = Object.entries(value).map(([key, each]) => [key, substance(each)]);
  const kept = entries.filter(([, each]) => each !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

function hasSameSpec(a: MachineConfig, b: MachineConfig): boolean {
  const [first, second] = [a, b].map(({ spec }) => Object.entries(spec ?? {}).filter(([, value]) => value));
  return isDeepStrictEqual(substance(Object.fromEntries(first ?? [])), substance(Object.fromEntries(second ?? [])));
}

/** Turns a pool's sources into a rendered config in the cluster. It does no work while its inputs stay the same. */
export class Renderer {
  private readonly context: Context;
  private readonly generatedBy = `mcfg-${packageVersion()}`;
  private readonly merges = new Memo<Attempt>();
  private readonly refusals = new Memo<RenderFailure | undefined>();
  private readonly intact = new WeakSet<MachineConfig>();

  constructor(context: Context) {
    this.context = context;
  }

  forget(pool: string): void {
    this.merges.forget(pool);
    this.refusals.forget(pool);
  }

  async render(pool: MachineConfigPool): Promise<Render> {
    const sources = selectSources(pool, this.context.caches.configs.list());
    const { config, failure } = this.merge(pool, sources);
    if (!config) return { sources, failure };
    const refusal = this.checkChange(pool, sources, config) ?? (await this.store(pool, config));
    return refusal ? { sources, failure: refusal } : { sources, rendered: config.metadata.name };
  }

  private merge(pool: MachineConfigPool, sources: MachineConfig[]): Attempt {
    const { machineConfigSelector, osImageStream } = pool.spec;
    if (machineConfigSelector && isEmptySelector(machineConfigSelector)) {
      const message = 'spec.machineConfigSelector is empty; give it the labels of the configs for this pool';
      return { failure: { reason: 'SelectingAll', message } };
    }
    const controllerConfig = controllerConfigOf(this.context);
    // Only a release that is stored as accepted, so that a restart cannot render with another.
    const release = controllerConfig?.status?.acceptedRelease ?? requestedRelease(controllerConfig);
    const versions = sources.map(({ metadata }) => metadata.resourceVersion);
    return this.merges.get(pool.metadata.name, [pool.metadata.uid, osImageStream, release, versions], () => {
      const defaults = {
        osImage: release.baseOSContainerImage,
        extensionsImage: release.baseOSExtensionsContainerImage,
        releaseVersion: release.version || undefined,
      };
      const { rendered, diagnostics } = renderPool({ pool, configs: sources, defaults, generatedBy: this.generatedBy });
      reportDiagnostics(this.context, diagnostics, pool);
      return { config: rendered, failure: failureFrom('InvalidConfig', diagnostics) };
    });
  }

  private checkChange(pool: MachineConfigPool, sources: MachineConfig[], to: MachineConfig): RenderFailure | undefined {
    const { name, source = [] } = pool.spec.configuration ?? {};
    const from = this.context.caches.configs.get(name ?? '');
    // The way back to what every node was running is always open.
    if (!from || [name, completedConfig(pool)].includes(to.metadata.name)) return undefined;
    const overrides = configurationOf(this.context)?.spec?.irreconcilableValidationOverrides;
    const inputs = [[from, ...sources].map(({ metadata }) => metadata.resourceVersion), to.metadata.name, overrides];
    return this.refusals.get(pool.metadata.name, inputs, () => {
      const previousSources = pool.status?.revisions?.find((revision) => revision.name === name)?.sources ?? source;
      const diagnostics = checkTargetChange({ from, to, previousSources, sources, overrides });
      reportDiagnostics(this.context, diagnostics, pool);
      return failureFrom('Irreconcilable', diagnostics);
    });
  }

  /** One that is there already, and holds what its name says, is never written to. */
  private async store(pool: MachineConfigPool, config: MachineConfig): Promise<RenderFailure | undefined> {
    const { client, caches } = this.context;
    const stored = caches.configs.get(config.metadata.name);
    if (stored && (this.intact.has(stored) || hasSameSpec(stored, config))) {
      this.intact.add(stored);
      return undefined;
    }
    try {
      const written = await (stored
        ? client.replace(MachineConfigs, { ...stored, spec: config.spec })
        : client.create(MachineConfigs, config));
      caches.configs.observe(written);
      this.announce(pool, written, stored !== undefined);
      return undefined;
    } catch (error) {
      const tooLarge = hasStatus(error, 500) && /too large|larger than max/.test(error.message);
      if (!tooLarge && !hasStatus(error, 400, 403, 413, 422)) throw error;
      const message = `the API server refused ${config.metadata.name}: ${(error as Error).message}`;
      return { reason: 'WriteRefused', message };
    }
  }

  private announce(pool: MachineConfigPool, config: MachineConfig, wasEdited: boolean): void {
    const { events } = this.context;
    const { name, annotations = {} } = config.metadata;
    if (wasEdited) {
      events.emit(pool, 'Warning', 'RenderedConfigRestored', `${name} had been edited; change its sources instead`);
      return;
    }
    const versions = `release version: ${annotations[ConfigAnnotation.releaseVersion] ?? 'none'}, controller version: ${this.generatedBy}`;
    events.emit(pool, 'Normal', 'RenderedConfigGenerated', `${name} successfully generated (${versions})`);
    if (annotations[ConfigAnnotation.osImageOverridden]) {
      events.emit(config, 'Normal', 'OSImageURLOverridden', `A source sets the OS image to ${config.spec?.osImageURL}`);
    }
  }
}
