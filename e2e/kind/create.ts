import { cp, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { packagePath } from '../../shared/runtime/package.js';
import { KindCluster } from './cluster.js';
import type { Engine, EngineOptions } from './engine.js';

/** What an installed package holds of the image, so a checkout and an install build the same one. */
const IMAGE_CONTENTS = ['Containerfile', 'LICENSE', 'package.json', 'dist', 'manifests'];

// On a busy machine these would lose their leases and restart, and there is only one of each.
const NO_ELECTION = { extraArgs: { 'leader-elect': 'false' } };
const PATIENT_CONTROL_PLANE = { kind: 'ClusterConfiguration', controllerManager: NO_ELECTION, scheduler: NO_ELECTION };

async function buildImage({ run, baseImage }: Engine, context: string, image: string): Promise<void> {
  for (const entry of IMAGE_CONTENTS) await cp(packagePath(entry), join(context, entry), { recursive: true });
  const base = baseImage ? ['--build-arg', `BASE_IMAGE=${baseImage}`] : [];
  await run(['docker', 'build', ...base, '--file', join(context, 'Containerfile'), '--tag', image, context]);
}

/** The shipped manifests with another image, as docs/deploy.md has a user write it. */
async function writeOverlay(folder: string, name: string): Promise<void> {
  const kustomization = {
    resources: ['../image/manifests'],
    images: [{ name: 'mcfg', newName: name, newTag: 'test' }],
  };
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, 'kustomization.yaml'), JSON.stringify(kustomization));
}

async function createNodes({ run, nodeImage, kubeadmConfigPatches }: Engine, name: string): Promise<void> {
  const config = {
    kind: 'Cluster',
    apiVersion: 'kind.x-k8s.io/v1alpha4',
    nodes: [{ role: 'control-plane' }, { role: 'worker' }, { role: 'worker' }],
    kubeadmConfigPatches: [PATIENT_CONTROL_PLANE, ...kubeadmConfigPatches].map((patch) => JSON.stringify(patch)),
  };
  const image = nodeImage ? ['--image', nodeImage] : [];
  await run(['kind', 'create', 'cluster', '--name', name, ...image, '--config=-', '--wait=5m'], JSON.stringify(config));
}

/** One control-plane node and two workers, with mcfg's image loaded and nothing installed. */
export async function createCluster(
  engine: Engine,
  { workdir, name, signal, say }: EngineOptions,
): Promise<KindCluster> {
  const cluster = new KindCluster(engine.run, { workdir, name, signal });
  say('Building the image and creating the cluster');
  await buildImage(engine, join(workdir, 'image'), cluster.image);
  await writeOverlay(cluster.overlay, name);
  await createNodes(engine, name);
  // A reboot ends a node's container, and kind's own policy would start it again only once.
  await engine.run(['docker', 'update', '--restart=on-failure', ...cluster.workers]);
  await engine.run(['kind', 'load', 'docker-image', '--name', name, cluster.image]);
  await cluster.kubectl('label', 'node', cluster.controlPlane, 'node-role.kubernetes.io/master=');
  await cluster.kubectl('label', 'node', ...cluster.workers, 'node-role.kubernetes.io/worker=');
  return cluster;
}
