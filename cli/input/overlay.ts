/** A cluster as it would be after `kubectl apply`, and after a GitOps tool has pruned what left the repository. */

import { isA } from '../../shared/api/kinds.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import { Budgets, MachineConfigs, Nodes, Pools } from '../../shared/api/resources.js';
import { hasSameSpec } from '../../shared/api/same-spec.js';
import { UserError } from '../../shared/errors.js';
import { isObject } from '../../shared/ignition/json.js';
import { BUILT_IN_ROLES, isRenderedConfig } from '../../shared/render/sources.js';
import { collectInput, type Entry, type Input, identityOf } from './input.js';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

type Manifest = KubeObject & { spec?: { configuration?: unknown } };

/** The manifest that `kubectl apply` last gave an object, where it kept a record. */
export function lastApplied({ metadata }: KubeObject): KubeObject | undefined {
  try {
    const manifest: unknown = JSON.parse(metadata.annotations?.[LAST_APPLIED] ?? '');
    return isObject(manifest) && isObject(manifest.metadata) ? (manifest as unknown as KubeObject) : undefined;
  } catch {
    return undefined;
  }
}

/** A key that the manifest dropped goes. One that it never had, such as a `paused` set by hand, stays. */
function merged<T extends object>(stored: T | undefined, previous: T | undefined, manifest: T | undefined): T {
  const kept = Object.entries(stored ?? {}).filter(([key]) => !Object.hasOwn(previous ?? {}, key));
  return { ...Object.fromEntries(kept), ...manifest } as T;
}

function applyOver(stored: Manifest, manifest: Manifest, previous: Manifest | undefined): Manifest {
  // A budget's status belongs to its old spec.
  if (manifest.kind === Budgets.kind) return manifest;
  if (manifest.kind === MachineConfigs.kind) {
    // Halts and canaries are recorded by the versions of the sources.
    const { uid, generation = 0 } = stored.metadata;
    const next = hasSameSpec(stored, manifest) ? stored.metadata.generation : generation + 1;
    return { ...manifest, metadata: { ...manifest.metadata, uid, generation: next } };
  }
  const [labels, annotations] = (['labels', 'annotations'] as const).map((field) =>
    merged(stored.metadata[field], previous?.metadata[field], manifest.metadata[field]),
  );
  const target = stored.spec?.configuration ? { configuration: stored.spec.configuration } : {};
  return {
    ...stored,
    metadata: { ...stored.metadata, labels, annotations },
    spec: { ...merged(stored.spec, previous?.spec, manifest.spec), ...target },
  };
}

function objectToDelete(cluster: Input, target: string): KubeObject {
  const [, prefix = 'mc', name] = /^(?:([^/.]+)[^/]*\/)?(.*)$/s.exec(target) ?? [];
  const isPool = /^(?:mcp|machineconfigpools?)$/i.test(prefix);
  if (!isPool && !/^(?:mc|machineconfigs?)$/i.test(prefix)) {
    throw new UserError(`cannot plan to delete ${target}`, 'give NAME, mc/NAME or mcp/NAME');
  }
  const found = (isPool ? cluster.pools : cluster.configs).find(({ metadata }) => metadata.name === name);
  if (!found) throw new UserError(`the cluster has no ${(isPool ? Pools : MachineConfigs).kind} named ${name}`);
  if (!isPool && isRenderedConfig({ metadata: found.metadata }))
    throw new UserError(`${name} is a rendered config`, 'delete one of its sources');
  return found;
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
  const deleted = new Set([
    ...deletions.map((target) => identityOf(objectToDelete(cluster, target))),
    ...[...previous].flatMap(([identity, object]) => (manifests.has(identity) || comesBack(object) ? [] : identity)),
  ]);
  const kept = cluster.entries.filter(({ object }) => !deleted.has(identityOf(object)));
  const existing = byIdentity(kept);
  const applied = manifestsOf(change).map((entry): Entry => {
    const identity = identityOf(entry.object);
    const stored = existing.get(identity);
    if (!stored) return entry;
    return { ...entry, object: applyOver(stored, entry.object, previous.get(identity) ?? lastApplied(stored)) };
  });
  return collectInput([...kept, ...applied]);
}
