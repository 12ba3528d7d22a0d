/** What each managed path held before, in upstream's layout: a copy under orig/, or an empty marker under noorig/. */
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import type { Tree } from '../host/host.js';
import { NO_ORIGINALS, ORIGINAL_SUFFIX, ORIGINALS } from '../paths.js';

/** Leaves room for a suffix within the 255 bytes of a name. */
const MAX_NAME_BYTES = 240;

export function recordsOf(path: string): { copy: string; marker: string } {
  const { dir, base } = posix.parse(path);
  const name = Buffer.byteLength(base) > MAX_NAME_BYTES ? createHash('sha256').update(base).digest('hex') : base;
  return {
    copy: posix.join(ORIGINALS, dir, name + ORIGINAL_SUFFIX),
    marker: posix.join(NO_ORIGINALS, dir, `${name}.mcdnoorig`),
  };
}

/** Every copy and marker. */
export function listRecords(tree: Tree, directories = [ORIGINALS, NO_ORIGINALS]): string[] {
  return directories
    .flatMap((directory) => tree.list(directory).map((name) => `${directory}/${name}`))
    .flatMap((path) =>
      /\.mcd(no)?orig$/.test(path) ? path : listRecords(tree, tree.stat(path)?.kind === 'directory' ? [path] : []),
    );
}

export function lostOriginal(path: string): string {
  return `the original of ${path} cannot come back: ${recordsOf(path).copy} is lost`;
}
