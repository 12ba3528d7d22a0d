import { isA, KINDS, type Kind, kindOf } from '../../../shared/api/kinds.js';
import type { KubeObject, ObjectMeta, OwnerReference } from '../../../shared/api/kubernetes.js';
import { ControllerConfigs, MachineConfigs, Pools, type Resource } from '../../../shared/api/resources.js';
import { UserError } from '../../../shared/errors.js';
import { isGeneratorObject } from '../../../shared/generators/objects.js';
import { parseGeneratedName } from '../../../shared/generators/record.js';
import { isObject } from '../../../shared/ignition/json.js';
import { isRenderedConfig } from '../../../shared/render/sources.js';
import { sleep } from '../../../shared/runtime/backoff.js';
import { ApiError, type ServedKind, servedKinds, servedVersions } from '../../../shared/runtime/client.js';
import type { StoredConfig } from '../checker/check.js';
import { serveKind } from '../control-plane/manifests.js';
import { createNamespace, persist, type World } from './world.js';

const DISCOVERY_TRIES = 50;
const DISCOVERY_RETRY_MS = 100;

/** The API server would not store an object that the user gave. */
export class RefusedError extends UserError {}

/** The kinds that users write, in an order that creates each owner before the configs that it owns. */
export const DECLARED_KINDS = Object.values<Kind>(KINDS)
  .filter(({ role }) => role === 'declared')
  .sort((a, b) => Number(a === KINDS.configs) - Number(b === KINDS.configs));

export function declaredObjects(objects: KubeObject[]): KubeObject[] {
  return DECLARED_KINDS.flatMap((kind) => objects.filter((object) => isA(kind, object)));
}

/** Without what belongs to the cluster that the object was exported from. */
export function portableMetadata({ name, namespace, labels, annotations }: ObjectMeta): ObjectMeta {
  return { name, namespace, labels, annotations };
}

type Manifest = KubeObject & { spec?: object; status?: object };

/** A merge patch that sets all of `now`, and removes what only `before` has. */
function withRemovals(now: unknown, before: unknown): unknown {
  if (now === undefined && before !== undefined) return null;
  if (!isObject(now) || !isObject(before)) return now;
  const keys = Object.keys({ ...before, ...now });
  return Object.fromEntries(keys.map((key) => [key, withRemovals(now[key], before[key])]));
}

const kindsOf = (world: World, apiVersion: string): Promise<ServedKind[]> =>
  persist(world, () => servedKinds(world.admin, apiVersion));

/** By its kind, plural or short name, as in kubectl. Of two groups that have the name, the one that is listed first. */
async function kindNamed(world: World, name: string): Promise<ServedKind | undefined> {
  const versions = ['v1', ...(await persist(world, () => servedVersions(world.admin)))];
  const kinds = (await Promise.all(versions.map((apiVersion) => kindsOf(world, apiVersion)))).flat();
  return kinds.find(({ kind, plural, shortNames = [] }) =>
    [kind.toLowerCase(), plural, ...shortNames].includes(name.toLowerCase()),
  );
}

/** The user's writes to a simulated cluster. It remembers each config's version, for the checker. */
export class Store {
  private readonly world: World;
  private readonly written = new Map<string, Omit<StoredConfig, 'found'>>();
  /** By `kind/namespace/name`. `owned` has the fields that the next apply removes unless it names them. */
  private readonly applied = new Map<string, { manifest: Manifest; owned: object }>();
  /** By `kind/name`. */
  private readonly uids = new Map<string, string | undefined>();

  constructor(world: World) {
    this.world = world;
  }

  /** Creates the namespaces that the objects need, and serves their kinds if configs are generated from those. */
  async prepareFor(objects: KubeObject[]): Promise<void> {
    const kinds = DECLARED_KINDS.filter((kind) => !kind.required && objects.some((object) => isA(kind, object)));
    if (objects.some(isGeneratorObject)) this.world.usesGenerators = true;
    for (const kind of kinds) await persist(this.world, () => serveKind(this.world.admin, kind));
    for (const name of new Set(objects.map(({ metadata }) => metadata.namespace)))
      await createNamespace(this.world, name);
  }

  /** Creates an object as another cluster held it, status and all. An owner must come before what it owns. */
  async restore(object: Manifest): Promise<void> {
    if (!DECLARED_KINDS.some((kind) => isA(kind, object))) return this.apply(object);
    const { admin } = this.world;
    const { resource, manifest, key } = await this.locate(object);
    const { name, namespace } = manifest.metadata;
    const ownerReferences = object.metadata.ownerReferences?.flatMap((owner) => this.ownerHere(owner));
    const created = await this.write(object, () =>
      admin.create(resource, { ...object, metadata: { ...manifest.metadata, ownerReferences } }),
    );
    this.uids.set(`${object.kind}/${name}`, created.metadata.uid);
    // Several parties write these two, so a later apply leaves alone what it does not name.
    const isShared = isA(Pools, object) || isA(ControllerConfigs, object);
    this.applied.set(key, { manifest, owned: isShared ? {} : manifest });
    if (!object.status || object.kind === MachineConfigs.kind) return;
    // Generations and uids start afresh here, so what the status says of them no longer holds.
    const status = { ...object.status, observedGeneration: undefined, observedSources: undefined };
    await this.write(object, () => admin.patch(resource, name, { status }, { namespace, subresource: 'status' }));
  }

  /** As `kubectl apply`: it removes the fields that the last apply had and this one lacks, and leaves others' alone. */
  async apply(object: Manifest): Promise<void> {
    const { admin } = this.world;
    const { resource, manifest, key } = await this.locate(object);
    const { name, namespace } = manifest.metadata;
    const patch = withRemovals(manifest, this.applied.get(key)?.owned);
    await this.write(object, async () => {
      const stored = await admin.get(resource, name, { namespace });
      if (!stored) return admin.create(resource, manifest);
      if (object.kind !== MachineConfigs.kind) return admin.patch(resource, name, patch as object, { namespace });
      // Its spec is one document, whoever wrote it last.
      return admin.replace(resource, { ...manifest, metadata: { ...stored.metadata, ...manifest.metadata } });
    });
    this.applied.set(key, { manifest, owned: manifest });
  }

  /** As `kubectl replace`, or with `recreate` as `kubectl replace --force`, of the object as its owner wrote it. */
  async replace(what: string, { recreate = false } = {}): Promise<void> {
    const { admin } = this.world;
    const { resource, name, namespace, key } = await this.find(what);
    const found = await persist(this.world, () => admin.get(resource, name, { namespace }));
    const written = this.applied.get(key)?.manifest;
    if (!found || !written) throw new UserError(`${what} was never applied, so there is no manifest of it`);
    const manifest = isA(Pools, found) ? { ...written, spec: { ...found.spec, configuration: undefined } } : written;
    if (recreate) await persist(this.world, () => admin.delete(resource, name, { namespace }));
    await this.write(manifest, async () => {
      const { resourceVersion } = (await admin.get(resource, name, { namespace }))?.metadata ?? {};
      const metadata = { ...manifest.metadata, resourceVersion };
      return resourceVersion ? admin.replace(resource, { ...manifest, metadata }) : admin.create(resource, manifest);
    });
  }

  patch(resource: Resource, name: string, patch: object): Promise<KubeObject> {
    return this.write({ kind: resource.kind, metadata: { name } }, () => this.world.admin.patch(resource, name, patch));
  }

  async delete(what: string): Promise<void> {
    const { resource, name, namespace, key } = await this.find(what);
    const found = await persist(this.world, () => this.world.admin.delete(resource, name, { namespace }));
    // A request that is sent again after an outage finds the object gone.
    if (!this.applied.delete(key) && !found)
      throw new UserError(`there is no ${resource.kind} named ${name} to delete`);
    if (resource.kind === MachineConfigs.kind) this.written.delete(name);
  }

  /** Every config written through here, with the version that the API server holds now. */
  async stored(): Promise<StoredConfig[]> {
    const { items } = await persist(this.world, () => this.world.admin.list(MachineConfigs));
    const found = new Map(items.map(({ metadata }) => [metadata.name, metadata.resourceVersion]));
    return [...this.written.values()].map((config) => ({ ...config, found: found.get(config.name) }));
  }

  /** `name` for a MachineConfig, and otherwise `Kind/name` or `Kind/namespace/name`. */
  private async find(what: string): Promise<{ resource: Resource; name: string; namespace?: string; key: string }> {
    const parts = what.split('/');
    const [name = '', kindName = MachineConfigs.kind, given = 'default'] = [parts.pop(), ...parts];
    const resource = DECLARED_KINDS.find(({ kind }) => kind === kindName) ?? (await kindNamed(this.world, kindName));
    if (!resource) throw new UserError(`the cluster has no kind named ${kindName}`);
    const namespace = resource.namespaced ? given : undefined;
    return { resource, name, namespace, key: [resource.kind, namespace, name].join('/') };
  }

  /** Where the object goes, and what a user's file would hold of it. */
  private async locate(given: Manifest): Promise<{ resource: Resource; manifest: Manifest; key: string }> {
    const { status: _, ...object } = given;
    const { apiVersion = '', kind, metadata } = object;
    if (!metadata.name) throw new RefusedError(`a ${kind} has no name, so it cannot be applied`);
    let resource: Kind | ServedKind | undefined = kindOf(object);
    // A CRD that was just applied takes a moment to be served.
    for (let tries = 0; !resource && tries < DISCOVERY_TRIES; tries++) {
      if (tries > 0) await sleep(DISCOVERY_RETRY_MS, this.world.signal);
      resource = (await kindsOf(this.world, apiVersion)).find((each) => each.kind === kind);
    }
    if (!resource) throw new RefusedError(`the cluster does not serve ${kind} in ${apiVersion}: apply its CRD first`);
    const namespace = resource.namespaced ? (metadata.namespace ?? 'default') : undefined;
    const manifest = { ...object, metadata: { ...portableMetadata(metadata), namespace } };
    // The target is the controller's to choose, even if the pool was exported with one.
    if (kind === Pools.kind) manifest.spec = { ...object.spec, configuration: undefined };
    return { resource, manifest, key: [kind, namespace, metadata.name].join('/') };
  }

  /** A reference to an owner that is missing here is dropped, or the garbage collector would delete the object. */
  private ownerHere(owner: OwnerReference): OwnerReference[] {
    const uid = this.uids.get(`${owner.kind}/${owner.name}`);
    return uid ? [{ ...owner, uid }] : [];
  }

  private async write(
    { kind, metadata: { name } }: KubeObject,
    request: () => Promise<KubeObject>,
  ): Promise<KubeObject> {
    try {
      const result = await persist(this.world, request);
      const written = result.metadata.resourceVersion ?? '';
      // A generated config is the controller's to rewrite and delete.
      if (kind === MachineConfigs.kind && !parseGeneratedName(name))
        this.written.set(name, { name, written, rendered: isRenderedConfig(result) });
      return result;
    } catch (error) {
      throw error instanceof ApiError
        ? new RefusedError(`the API server refused ${kind} ${name}: ${error.message}`)
        : error;
    }
  }
}
