import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import yaml from 'js-yaml';
import { type Kind, kindOf } from '../../../shared/api/kinds.js';
import { findCondition, type KubeObject } from '../../../shared/api/kubernetes.js';
import { type Resource, resource } from '../../../shared/api/resources.js';
import { sleep } from '../../../shared/runtime/backoff.js';
import type { KubeClient } from '../../../shared/runtime/client.js';
import { packagePath } from '../../../shared/runtime/package.js';

/** Everything shipped but the pools, which a dump brings with it, and the workloads, which run in this process. */
const INSTALLED = ['namespace.yaml', 'crds', 'rbac', 'admission-policy.yaml'];
/** As the kustomization stamps it. `mcfg uninstall` goes by it. */
const PART_OF = { 'app.kubernetes.io/part-of': 'mcfg' };
const ESTABLISHED_POLL_MS = 50;

/** The objects in a file or folder of the package's manifests. */
export function readManifests(name: string): KubeObject[] {
  const path = packagePath('manifests', name);
  if (!name.endsWith('.yaml')) {
    return readdirSync(path)
      .filter((file) => file.endsWith('.yaml') && file !== 'kustomization.yaml')
      .flatMap((file) => readManifests(join(name, file)));
  }
  return yaml.loadAll(readFileSync(path, 'utf8')).filter(Boolean) as KubeObject[];
}

export function resourceOf({ apiVersion = '', kind = '' }: KubeObject): Resource {
  const plural = `${kind.toLowerCase().replace(/y$/, 'ie').replace(/ss$/, 'sse')}s`;
  return kindOf({ apiVersion, kind }) ?? resource(apiVersion, kind, plural);
}

async function untilEstablished(admin: KubeClient, definition: KubeObject): Promise<void> {
  for (;;) {
    const stored = await admin.get(resourceOf(definition), definition.metadata.name);
    if (findCondition({ status: {}, ...stored }, 'Established')?.status === 'True') return;
    await sleep(ESTABLISHED_POLL_MS);
  }
}

/** Installs the shipped namespace, CRDs, RBAC and admission policy. */
export async function installManifests(admin: KubeClient): Promise<void> {
  const objects = INSTALLED.flatMap(readManifests);
  for (const object of objects) {
    const metadata = { ...object.metadata, labels: { ...object.metadata.labels, ...PART_OF } };
    await admin.create(resourceOf(object), { ...object, metadata });
  }
  for (const object of objects) if (object.kind === 'CustomResourceDefinition') await untilEstablished(admin, object);
}

/** Serves a kind that another operator defines, with any fields. One that is served already is left alone. */
export async function serveKind(admin: KubeClient, { apiVersion, kind, plural, namespaced }: Kind): Promise<void> {
  const [group, version] = apiVersion.split('/');
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const definition = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      names: { kind, plural },
      scope: namespaced ? 'Namespaced' : 'Cluster',
      versions: [{ name: version, served: true, storage: true, schema, subresources: { status: {} } }],
    },
  };
  if (await admin.get(resourceOf(definition), definition.metadata.name)) return;
  await admin.create(resourceOf(definition), definition);
  await untilEstablished(admin, definition);
}
