import type { KubeObject } from '../../shared/api/kubernetes.js';
import { Budgets, MachineConfigs, Pools } from '../../shared/api/resources.js';
import { UserError } from '../../shared/errors.js';
import { isRenderedConfig } from '../../shared/render/sources.js';
import { collectInput, type Entry, type Input, identityOf, isA } from '../input/input.js';

type Stored = KubeObject & { spec?: { configuration?: unknown }; status?: unknown };

/** As with `kubectl apply`, the fields that a manifest does not mention, such as `paused`, keep their values. */
function applyOver(old: Stored | undefined, object: Stored): Stored {
  // A budget's status belongs to its old spec.
  if (!old || isA(MachineConfigs, object as KubeObject) || object.kind === Budgets.kind) return object;
  const labels = { ...old.metadata.labels, ...object.metadata.labels };
  const annotations = { ...old.metadata.annotations, ...object.metadata.annotations };
  const target = old.spec?.configuration ? { configuration: old.spec.configuration } : {};
  return {
    ...old,
    metadata: { ...old.metadata, labels, annotations },
    spec: { ...old.spec, ...object.spec, ...target },
  };
}

function findDoomed(cluster: Input, target: string): KubeObject {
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

/** The cluster once `deletions` are deleted and `change` is applied. */
export function overlay(cluster: Input, change: Input, deletions: string[]): Input {
  const doomed = new Set(deletions.map((target) => identityOf(findDoomed(cluster, target))));
  const kept = cluster.entries.filter(({ object }) => !doomed.has(identityOf(object)));
  const existing = new Map(kept.map(({ object }) => [identityOf(object), object]));
  const applied = change.entries
    .filter(({ object }) => !(isA(MachineConfigs, object) && isRenderedConfig(object)))
    .map((entry): Entry => ({ ...entry, object: applyOver(existing.get(identityOf(entry.object)), entry.object) }));
  return collectInput([...kept, ...applied]);
}
