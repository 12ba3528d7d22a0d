/** The virtual machines' disk images, built once and kept in the user's cache. */
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from '../../shared/errors.js';
import { packagePath } from '../../shared/runtime/package.js';
import { cacheDirectory, isOnPath } from '../simulator/control-plane/binaries.js';
import { startProcess } from '../simulator/control-plane/processes.js';

export const GUEST_SYSTEMS = ['debian', 'ostree', 'selinux'] as const;
export type GuestSystem = (typeof GUEST_SYSTEMS)[number];

const RECIPE = packagePath('e2e/vm/images');
/** Each program, and the Debian package that has it. */
const TO_RUN = {
  'qemu-system-x86_64': 'qemu-system-x86',
  'qemu-img': 'qemu-utils',
  socat: 'socat',
  ssh: 'openssh-client',
};
const TO_BUILD = { mmdebstrap: 'mmdebstrap', mke2fs: 'e2fsprogs', sfdisk: 'fdisk' };

export interface Images {
  disk: string;
  /** Holds the key pairs `driver`, which root accepts; `own`, which the user ops has; and `rolled-out`, which nobody has. */
  keys: string;
  /** The digest and size of the container layer that is on the disk. */
  baseLayerFile: string;
}

function requirePrograms(packages: Record<string, string>): void {
  const missing = Object.keys(packages).filter((program) => !isOnPath(program));
  if (missing.length === 0) return;
  throw new UserError(
    `virtual machines need ${missing.join(', ')}`,
    `On Debian: apt-get install ${missing.map((program) => packages[program]).join(' ')}`,
  );
}

function requireBuilder(): void {
  const isDebian = existsSync('/etc/apt/sources.list.d/debian.sources');
  if (process.arch !== 'x64' || process.getuid?.() !== 0 || !isDebian || !isOnPath('micromamba')) {
    throw new UserError('building the disk images needs root on x86-64 Debian, and micromamba on PATH');
  }
  requirePrograms(TO_BUILD);
}

/** A change to the recipe gives another folder, so that an old image is never used. */
function imageFolder(): string {
  const hash = createHash('sha256');
  for (const name of readdirSync(RECIPE, { recursive: true, encoding: 'utf8' }).sort()) {
    if (statSync(join(RECIPE, name)).isFile()) hash.update(name).update(readFileSync(join(RECIPE, name)));
  }
  return join(cacheDirectory(process.env), `vm-${hash.digest('hex').slice(0, 12)}`);
}

export async function findImages(
  system: GuestSystem,
  { signal, onProgress }: { signal?: AbortSignal; onProgress?: (message: string) => void },
): Promise<Images> {
  requirePrograms(TO_RUN);
  const folder = imageFolder();
  for (const piece of ['kubelet', 'key', 'root', `${system}.img`]) {
    if (existsSync(join(folder, piece))) continue;
    requireBuilder();
    await mkdir(folder, { recursive: true, mode: 0o700 });
    onProgress?.(`Building ${join(folder, piece)}, once`);
    // The lock lets runs that start together share one build.
    const words = [folder, 'bash', join(RECIPE, 'build.sh'), folder, piece];
    const build = startProcess('flock', words, { logFile: join(folder, 'build.log'), env: process.env });
    const cancel = (): void => void build.kill();
    signal?.addEventListener('abort', cancel);
    const failure = await build.ended.finally(() => signal?.removeEventListener('abort', cancel));
    signal?.throwIfAborted();
    if (failure)
      throw new UserError(`cannot build ${piece}: ${failure}`, `The whole log is ${join(folder, 'build.log')}.`);
  }
  return {
    disk: join(folder, `${system}.img`),
    keys: join(folder, 'key'),
    baseLayerFile: join(folder, 'root/usr/lib/lab-layer'),
  };
}
