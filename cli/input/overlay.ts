/** A cluster as it would be after `kubectl apply`, and after a GitOps tool has pruned what left the repository. */

import { isA } from '../../shared/api/kinds.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import { Budgets, MachineConfigs, Nodes, Pools } from '../../shared/api/resources.js';
import { hasSameSpec } from '../../shared/api/same-spec.js';
import { UserError } from '../../shared/errors.js';
import { GENERATOR_RESOURCES, isGeneratorObject } from '../../shared/generators/objects.js';
import { isObject, parseJson } from '../../shared/ignition/json.js';
import { generateSources } from '../../shared/pool/sources.js';
import { BUILT_IN_ROLES, isRenderedConfig } from '../../shared/render/sources.js';
import { collectInput, type Entry, type Input, identityOf } from './input.js';
import { poolsOf } from './pools.js';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

type Manifest = KubeObject & { spec?: { configuration?: unknown } };

/** The manifest that `kubectl apply` last gave an object, where it kept a record. */
export function lastApplied({ metadata }: KubeObject): KubeObject | undefined {
  const manifest = parseJson(metadata.annotations?.[LAST_APPLIED] ?? '');
  return isObject(manifest?.metadata) ? (manifest as unknown as KubeObject) : undefined;
}

/** A key that the manifest dropped goes. One that it never had, such as a `paused` set by hand, stays. */
function merged<T extends object>(stored: T | undefined, previous: T | undefined, manifest: T | undefined): T {
  const kept = Object.entries(stored ?? {}).filter(([key]) => !Object.hasOwn(previous ?? {}, key));
  return { ...Object.fromEntries(kept), ...manifest } as T;
}

function applyOver(stored: Manifest, manifest: Manifest, previous: Manifest | undefined): Manifest {
  // A budget's status belongs to its old spec.
  if (manifest.kind === Budgets.kind) return manifest;
  const [labels, annotations] = (['labels', 'annotations'] as const).map((field) =>
    merged(stored.metadata[field], previous?.metadata[field], manifest.metadata[field]),
  );
  const target = stored.spec?.configuration ? { configuration: stored.spec.configuration } : {};
  const spec = { ...merged(stored.spec, previous?.spec, manifest.spec), ...target };
  const object =
    manifest.kind === MachineConfigs.kind
      ? manifest
      : { ...stored, metadata: { ...stored.metadata, labels, annotations }, spec };
  // Halts and canaries are recorded by the versions of the sources.
  const { uid, generation } = stored.metadata;
  const version = { uid, generation: hasSameSpec(stored, object) ? generation : (generation ?? 0) + 1 };
  return { ...object, metadata: { ...object.metadata, ...version } };
}

/** `target` is `NAME` for a MachineConfig, or `KIND/NAME` with the kind as kubectl takes it. */
function objectToDelete(cluster: Input, target: string): KubeObject {
  const [, prefix = 'mc', name] = /^(?:([^/.]+)[^/]*\/)?(.*)$/s.exec(target) ?? [];
  const word = { mc: MachineConfigs.plural, mcp: Pools.plural }[prefix] ?? prefix.toLowerCase();
  const resource = [MachineConfigs, Pools, ...GENERATOR_RESOURCES].find(({ kind, plural }) =>
    [kind.toLowerCase(), plural].includes(word),
  );
  if (!resource || ['Node', 'ClusterVersion'].includes(resource.kind)) {
    throw new UserError(`cannot plan to delete ${target}`, 'give NAME, mcp/NAME, or such as kubeletconfig/NAME');
  }
  const found = cluster.entries.find(
    ({ object }) => object.kind === resource.kind && object.metadata.name === name,
  )?.object;
  if (!found) throw new UserError(`the cluster has no ${resource.kind} named ${name}`);
  if (isA(MachineConfigs, found) && isRenderedConfig(found))
    throw new UserError(`${name} is a rendered config`, 'delete one of its sources');
  return found;
}

/** The cluster's objects, with generated configs that record their source objects, as the controller's do. */
function withGenerated(cluster: Input): Entry[] {
  const { configs } = generateSources({ ...cluster, pools: poolsOf(cluster) });
  if (configs === cluster.configs) return cluster.entries;
  const stored = new Map(cluster.entries.map((entry) => [identityOf(entry.object), entry]));
  return [
    ...cluster.entries.filter(({ object }) => !isA(MachineConfigs, object)),
    ...configs.map((object) => ({ ...stored.get(identityOf(object)), object })),
  ];
}

/** Generators do not treat a missing object as deleted, since input may be partial. They need a deletionTimestamp. */
function asDeleted(object: KubeObject): Entry {
  return { object: { ...object, metadata: { ...object.metadata, deletionTimestamp: new Date(0).toISOString() } } };
}

/** The controller makes rendered configs, so a copy of one in a repository is neither applied nor pruned. */
function manifestsOf(input: Input | undefined): Entry[] {
  return input?.entries.filter(({ object }) => !(isA(MachineConfigs, object) && isRenderedConfig(object))) ?? [];
}

function byIdentity(entries: Entry[]): Map<string, KubeObject> {
  return new Map(entries.map(({ object }) => [identityOf(object), object]));
}

/** A kubelet registers its Node again, and the operator makes its built-in pools again. */
function comesBack(object: KubeObject): boolean {
  return isA(Pools, object) ? BUILT_IN_ROLES.includes(object.metadata.name) : isA(Nodes, object);
}

export interface Removals {
  /** Names, as `--delete` takes them. */
  deletions?: string[];
  /** What the repository held before the change. */
  base?: Input;
}

export function applyChange(cluster: Input, change: Input, { deletions = [], base }: Removals = {}): Input {
  const [manifests, previous] = [byIdentity(change.entries), byIdentity(manifestsOf(base))];
  const pruned = [...previous].flatMap(([id, object]) => (manifests.has(id) || comesBack(object) ? [] : object));
  const named = deletions.map((target) => objectToDelete(cluster, target));
  const deleted = new Map([...pruned, ...named].map((object) => [identityOf(object), object]));
  const kept = withGenerated(cluster).filter(({ object }) => !deleted.has(identityOf(object)));
  const existing = byIdentity(kept);
  const applied = manifestsOf(change).map((entry): Entry => {
    const identity = identityOf(entry.object);
    const stored = existing.get(identity);
    if (!stored) return entry;
    return { ...entry, object: applyOver(stored, entry.object, previous.get(identity) ?? lastApplied(stored)) };
  });
  const gone = [...deleted.values()].filter(isGeneratorObject).map(asDeleted);
  return { ...collectInput([...kept, ...gone, ...applied]), listed: cluster.listed };
}
