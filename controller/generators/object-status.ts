/** What is written back to the objects that configs are generated from: a suffix, a status, and Events. */

import { stampConditions } from '../../shared/api/conditions.js';
import { KINDS } from '../../shared/api/kinds.js';
import type { Condition, KubeObject } from '../../shared/api/kubernetes.js';
import { API_VERSION } from '../../shared/api/names.js';
import type { Resource } from '../../shared/api/resources.js';
import { GENERATOR_KEYS, type GeneratorObject, SUFFIX_ANNOTATION } from '../../shared/generators/objects.js';
import { parseGeneratedName } from '../../shared/generators/record.js';
import type { ObjectResult } from '../../shared/generators/report.js';
import { CONDITION_TYPES, conditionsOf, pendingConfigs } from '../../shared/generators/status.js';
import { type KubeClient, unlessStatus } from '../../shared/runtime/client.js';
import type { Clock } from '../../shared/runtime/clock.js';
import type { Informer } from '../../shared/runtime/informer.js';
import type { Caches } from '../cache/caches.js';
import type { EventLog } from '../events.js';
import { allEnded, isSameJson } from '../requests.js';
import type { GeneratedConfigs } from './generated-configs.js';

/** Other operators write the status of these, so they get Events alone. */
const FOREIGN_STATUS = ['Image', 'FeatureGate'];

const REFUSED_WRITE_RETRY_MS = 15_000;

interface Parts {
  client: KubeClient;
  clock: Clock;
  caches: Caches;
  events: EventLog;
  generated: GeneratedConfigs;
}

export class ObjectStatusWriter {
  /** The last status written, by uid. The API server drops a mirror set's status, so it cannot be read back. */
  private readonly written = new Map<string | undefined, string>();

  constructor(private readonly parts: Parts) {}

  /** Stores the configs first, since a status names only stored ones. Returns when to try again, if need be. */
  async sync(): Promise<number | undefined> {
    const { caches, generated } = this.parts;
    await generated.store(true);
    const [generation, stored] = [generated.current(), caches.configs.list()];
    const uids = new Set(generation.results.map(({ object }) => object.metadata.uid));
    for (const uid of this.written.keys()) if (!uids.has(uid)) this.written.delete(uid);
    await allEnded(
      generation.results.map((result) => this.syncObject(result, pendingConfigs(result, generation, stored))),
    );
    return generated.refusals.size > 0 ? this.parts.clock.now() + REFUSED_WRITE_RETRY_MS : undefined;
  }

  private async syncObject(result: ObjectResult, pending: string[]): Promise<void> {
    const refused = pending.find((name) => this.parts.generated.refusals.has(name));
    // This runs again once those configs are stored.
    if (pending.length > 0 && !refused) return;
    if (result.state === 'Deleted') return refused ? undefined : this.release(result.object);
    const object = await this.recordSuffix(result);
    const message = `the API server refused ${refused}: ${this.parts.generated.refusals.get(refused ?? '')}`;
    const warning = { severity: 'warning', code: 'write-refused', message } as const;
    const shown = refused ? { ...result, diagnostics: [warning, ...result.diagnostics] } : result;
    await this.writeStatus(object, conditionsOf(shown));
  }

  /** Upstream puts a finalizer on the object for each config, and is no longer there to take it off. */
  private async release(object: GeneratorObject): Promise<void> {
    const { finalizers = [] } = object.metadata;
    const others = finalizers.filter((finalizer) => !parseGeneratedName(finalizer));
    if (others.length < finalizers.length) await this.patch(object, { metadata: { finalizers: others } });
  }

  private async recordSuffix({ object, suffix }: ObjectResult): Promise<GeneratorObject> {
    if (suffix === undefined || object.metadata.annotations?.[SUFFIX_ANNOTATION] === suffix) return object;
    return this.patch(object, { metadata: { annotations: { [SUFFIX_ANNOTATION]: suffix } } });
  }

  private async writeStatus(object: GeneratorObject, ours: Condition[]): Promise<void> {
    const { uid, generation } = object.metadata;
    const [isOurKind, occasion] = [object.apiVersion === API_VERSION, JSON.stringify([generation, ours])];
    if (!isOurKind && this.written.get(uid) === occasion) return;
    for (const { type, reason = '', message = '' } of ours.filter((each) => each.type !== 'Accepted')) {
      const severity = type === 'Success' ? 'Normal' : 'Warning';
      this.parts.events.once(object, severity, reason, message, `${generation} ${message}`);
    }
    const before = object.status?.conditions ?? [];
    const others = isOurKind ? [] : before.filter(({ type }) => !CONDITION_TYPES.includes(type));
    const conditions = [...others, ...stampConditions(ours, before, new Date(), isOurKind ? undefined : generation)];
    const status = { conditions, ...(isOurKind && { observedGeneration: generation }) };
    if (!FOREIGN_STATUS.includes(object.kind ?? '') && !isSameJson({ ...object.status, ...status }, object.status)) {
      await this.patch(object, { status }, 'status');
    }
    this.written.set(uid, occasion);
  }

  private async patch(
    object: GeneratorObject,
    body: { metadata?: object; status?: object },
    subresource?: 'status',
  ): Promise<GeneratorObject> {
    const { client, caches } = this.parts;
    const { name, namespace, resourceVersion } = object.metadata;
    const key = GENERATOR_KEYS.find((each) => KINDS[each].kind === object.kind);
    if (!key) return object;
    const patch = { ...body, metadata: { ...body.metadata, resourceVersion } };
    const request = client.patch(KINDS[key] as Resource, name, patch, { namespace, subresource });
    // A 404 means that it was deleted, or that its CRD has no status.
    const written = await unlessStatus(request, 404);
    // Without its last finalizer it is gone, and the watch says so.
    if (written && !written.metadata.deletionTimestamp) (caches[key] as Informer<KubeObject>).observe(written);
    return written ?? object;
  }
}
