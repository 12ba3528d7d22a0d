import { isA, KINDS, type Kind } from '../../../shared/api/kinds.js';
import type { KubeObject, ObjectMeta, OwnerReference } from '../../../shared/api/kubernetes.js';
import { MachineConfigs, Pools, type Resource } from '../../../shared/api/resources.js';
import { UserError } from '../../../shared/errors.js';
import { isGeneratorObject } from '../../../shared/generators/objects.js';
import { parseGeneratedName } from '../../../shared/generators/record.js';
import { isRenderedConfig } from '../../../shared/render/sources.js';
import { ApiError } from '../../../shared/runtime/client.js';
import type { StoredConfig } from '../checker/check.js';
import { resourceOf, serveKind } from '../control-plane/manifests.js';
import { createNamespace, persist, type World } from './world.js';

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

type WithStatus = KubeObject & { spec?: object; status?: object };

/** The user's writes to a simulated cluster. It remembers each config's version, for the checker. */
export class Store {
  private readonly world: World;
  private readonly written = new Map<string, Omit<StoredConfig, 'found'>>();
  /** By `kind/name`. */
  private readonly uids = new Map<string, string | undefined>();

  constructor(world: World) {
    this.world = world;
  }

  /** Makes the CRDs and namespaces that the objects need. */
  async prepareFor(objects: KubeObject[]): Promise<void> {
    const kinds = DECLARED_KINDS.filter((kind) => !kind.required && objects.some((object) => isA(kind, object)));
    if (objects.some(isGeneratorObject)) this.world.usesGenerators = true;
    for (const kind of kinds) await persist(this.world, () => serveKind(this.world.admin, kind));
    for (const name of new Set(objects.map(({ metadata }) => metadata.namespace)))
      await createNamespace(this.world, name);
  }

  /** Creates an object as another cluster held it, status and all. An owner must come before what it owns. */
  async restore(object: WithStatus): Promise<void> {
    const { admin } = this.world;
    const { name, namespace } = object.metadata;
    const ownerReferences = object.metadata.ownerReferences?.flatMap((owner) => this.ownerHere(owner));
    const resource = resourceOf(object);
    const created = await this.write(object, () =>
      admin.create(resource, { ...object, metadata: { ...portableMetadata(object.metadata), ownerReferences } }),
    );
    this.uids.set(`${object.kind}/${name}`, created.metadata.uid);
    if (!object.status || object.kind === MachineConfigs.kind) return;
    // Generations and uids start afresh here, so what the status says of them no longer holds.
    const status = { ...object.status, observedGeneration: undefined, observedSources: undefined };
    await this.write(object, () => admin.patch(resource, name, { status }, { namespace, subresource: 'status' }));
  }

  /** Creates the object, or replaces a MachineConfig, or merges into anything else. */
  async apply({ status: _status, ...object }: WithStatus): Promise<void> {
    const { admin } = this.world;
    const resource = resourceOf(object);
    const metadata = portableMetadata(object.metadata);
    const { name, namespace } = metadata;
    if (!name) throw new RefusedError(`a ${object.kind} has no name, so it cannot be applied`);
    // The target is the controller's to choose, even if the pool was exported with one.
    const spec = object.kind === Pools.kind ? { ...object.spec, configuration: undefined } : object.spec;
    const wanted = { ...object, metadata, spec };
    await this.write(object, async () => {
      const stored = await admin.get(resource, name, { namespace });
      if (!stored) return admin.create(resource, wanted);
      if (object.kind !== MachineConfigs.kind) return admin.patch(resource, name, wanted, { namespace });
      return admin.replace(resource, {
        ...wanted,
        metadata: { ...stored.metadata, labels: metadata.labels, annotations: metadata.annotations },
      });
    });
  }

  patch(resource: Resource, name: string, patch: object): Promise<KubeObject> {
    return this.write({ kind: resource.kind, metadata: { name } }, () => this.world.admin.patch(resource, name, patch));
  }

  async delete(what: string): Promise<void> {
    const [name = '', kindName = MachineConfigs.kind] = what.split('/').reverse();
    const kind = DECLARED_KINDS.find((each) => each.kind === kindName);
    const found = kind && (await persist(this.world, () => this.world.admin.delete(kind, name)));
    if (!found && !this.written.has(what)) throw new UserError(`there is no ${kindName} named ${name} to delete`);
    if (kind === KINDS.configs) this.written.delete(name);
  }

  /** Every config written through here, with the version that the API server holds now. */
  async stored(): Promise<StoredConfig[]> {
    const { items } = await persist(this.world, () => this.world.admin.list(MachineConfigs));
    const found = new Map(items.map(({ metadata }) => [metadata.name, metadata.resourceVersion]));
    return [...this.written.values()].map((config) => ({ ...config, found: found.get(config.name) }));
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
