import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { execa } from 'execa';
import { messageOf } from '../../../shared/errors.js';
import checksums from './envtest-checksums.json' with { type: 'json' };

const VERSION = 'v1.34.1';
const RELEASES = 'https://github.com/kubernetes-sigs/controller-tools/releases/download';
const SILENCE_MS = 20_000;

/** SHA-512, from envtest-releases.yaml in kubernetes-sigs/controller-tools. */
const CHECKSUMS: Record<string, string> = checksums;
const GO_ARCHITECTURES: Record<string, string> = { x64: 'amd64', ppc64: 'ppc64le' };

export interface EnvtestArchive {
  url: string;
  sha512: string;
}

/** The official archive for this machine, if there is one. A mirror changes where it comes from, not its checksum. */
export function envtestArchive(mirror: string = RELEASES): EnvtestArchive | undefined {
  const platform = `${process.platform}-${GO_ARCHITECTURES[process.arch] ?? process.arch}`;
  const sha512 = CHECKSUMS[platform];
  const url = `${mirror.replace(/\/$/, '')}/envtest-${VERSION}/envtest-${VERSION}-${platform}.tar.gz`;
  return sha512 ? { url, sha512 } : undefined;
}

async function download(url: string, file: string, signal?: AbortSignal): Promise<string> {
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(new Error(`no answer for ${SILENCE_MS / 1000} s`)), SILENCE_MS);
  const hash = createHash('sha512');
  try {
    const { ok, status, body } = await fetch(url, {
      signal: AbortSignal.any([silence.signal, ...(signal ? [signal] : [])]),
    });
    if (!ok || !body) throw new Error(`status ${status}`);
    await pipeline(async function* (): AsyncGenerator<Uint8Array> {
      for await (const chunk of body) {
        timer.refresh();
        hash.update(chunk);
        yield chunk;
      }
    }, createWriteStream(file));
    return hash.digest('hex');
  } catch (error) {
    throw new Error(`cannot download ${url}: ${messageOf((error as Error).cause ?? error)}`);
  } finally {
    clearTimeout(timer);
  }
}

/** Downloads and unpacks the archive in `staging`, and returns the directory that holds its programs. */
export async function installEnvtest(archive: EnvtestArchive, staging: string, signal?: AbortSignal): Promise<string> {
  const file = join(staging, 'envtest.tar.gz');
  if ((await download(archive.url, file, signal)) !== archive.sha512) {
    throw new Error(`${archive.url} does not match its pinned checksum, so it was not unpacked`);
  }
  await execa('tar', ['-xzf', file, '-C', staging], { cancelSignal: signal });
  return join(staging, 'controller-tools', 'envtest');
}
