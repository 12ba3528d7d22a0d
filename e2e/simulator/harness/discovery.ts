/** Finds a kind by asking the API server, as kubectl does. */
import type { Resource } from '../../../shared/api/resources.js';
import { hasStatus } from '../../../shared/runtime/client.js';
import { persist, type World } from './world.js';

export interface ServedKind extends Resource {
  namespaced: boolean;
  /** In lower case: its kind, its plural and its short names. */
  names: string[];
}

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean; shortNames?: string[] }[];
}

export async function kindsOf(world: World, apiVersion: string): Promise<ServedKind[]> {
  const path = `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
  const { resources } = await persist(world, () => world.admin.request<ResourceList>('GET', path)).catch((error) => {
    if (hasStatus(error, 404)) return { resources: [] };
    throw error;
  });
  return resources
    .filter(({ name }) => !name.includes('/'))
    .map(({ name: plural, kind, namespaced, shortNames = [] }) => ({
      ...{ apiVersion, kind, plural, namespaced },
      names: [kind.toLowerCase(), plural, ...shortNames],
    }));
}

/** Of two groups that have the name, the one that the server lists first. */
export async function kindNamed(world: World, name: string): Promise<ServedKind | undefined> {
  type Groups = { groups: { preferredVersion: { groupVersion: string } }[] };
  const { groups } = await persist(world, () => world.admin.request<Groups>('GET', '/apis'));
  const versions = ['v1', ...groups.map(({ preferredVersion }) => preferredVersion.groupVersion)];
  const kinds = await Promise.all(versions.map((apiVersion) => kindsOf(world, apiVersion)));
  return kinds.flat().find(({ names }) => names.includes(name.toLowerCase()));
}
