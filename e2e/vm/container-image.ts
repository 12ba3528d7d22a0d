/** mcfg's container image, for guests that have no registry and no builder. */
import { createHash } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { packagePath, packageVersion } from '../../shared/runtime/package.js';

const TYPE = 'application/vnd.oci.image';

interface Descriptor {
  mediaType: string;
  digest: string;
  size: number;
}

/**
 * An OCI archive with what the Containerfile copies, on the layer with Node.js that every guest's disk holds already.
 * That layer is named but left out, so that the import takes seconds.
 */
export async function containerImage(directory: string, baseLayerFile: string): Promise<Buffer> {
  const blobs = join(directory, 'blobs', 'sha256');
  await mkdir(blobs, { recursive: true });
  const add = async (kind: string, bytes: Uint8Array | string): Promise<Descriptor> => {
    const hash = createHash('sha256').update(bytes).digest('hex');
    await writeFile(join(blobs, hash), bytes);
    return { mediaType: `${TYPE}.${kind}`, digest: `sha256:${hash}`, size: Buffer.byteLength(bytes) };
  };
  const tar = async (...flags: string[]): Promise<Buffer> =>
    Buffer.from((await execa('tar', ['-c', ...flags], { encoding: 'buffer', stripFinalNewline: false })).stdout);

  const [baseHash, baseSize] = (await readFile(baseLayerFile, 'utf8')).split('\n');
  const base = { mediaType: `${TYPE}.layer.v1.tar`, digest: `sha256:${baseHash}`, size: Number(baseSize) };
  const files = ['package.json', 'manifests', 'dist/mcfg.js', 'dist/chunks'];
  const layers = [
    base,
    await add('layer.v1.tar', await tar('-C', packagePath(), '--transform=s,^,opt/mcfg/,', ...files)),
  ];
  const settings = {
    architecture: 'amd64',
    os: 'linux',
    config: {
      Entrypoint: ['node', '/opt/mcfg/dist/mcfg.js'],
      Env: ['PATH=/usr/sbin:/usr/bin:/sbin:/bin'],
      User: '65532:65532',
    },
    rootfs: { type: 'layers', diff_ids: layers.map(({ digest }) => digest) },
  };
  const config = await add('config.v1+json', JSON.stringify(settings));
  const manifest = await add('manifest.v1+json', JSON.stringify({ schemaVersion: 2, config, layers }));
  const annotations = { 'io.containerd.image.name': `docker.io/library/mcfg:${packageVersion()}` };
  await writeFile(
    join(directory, 'index.json'),
    JSON.stringify({ schemaVersion: 2, manifests: [{ ...manifest, annotations }] }),
  );
  await writeFile(join(directory, 'oci-layout'), '{"imageLayoutVersion": "1.0.0"}');
  return tar('-C', directory, 'oci-layout', 'index.json', 'blobs');
}
