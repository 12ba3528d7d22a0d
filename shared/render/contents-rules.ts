import { createHash } from 'node:crypto';
import { UserError } from '../errors.js';
import { decodeContents, findDataUrlFault, isDataUrl, TooLargeError } from '../ignition/data-url.js';
import type { Place } from '../ignition/findings.js';
import type { Resource } from '../ignition/types.js';
import { CONFIG_LIMITS, MIB } from '../limits.js';

/** Decodes the contents of one config that need it, which is those with a compression or a hash, within one budget. */
export class ContentsChecker {
  /** Decompressed sizes, kept so that a render need not decompress a file again. */
  readonly sizes = new Map<Resource, number>();
  private total = 0;

  check(resource: Resource, place: Place): void {
    const { source, compression, verification } = resource;
    if (!source || !isDataUrl(source) || !(compression === 'gzip' || (verification?.hash && !compression))) return;
    if (this.total > CONFIG_LIMITS.decompressedBytes || findDataUrlFault(source)) return;
    try {
      const bytes = decodeContents(resource);
      if (compression) this.count(resource, bytes.length, place);
      if (verification?.hash) checkDigest(bytes, verification.hash, place.at('verification').at('hash'));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const tooLarge = error instanceof TooLargeError;
      if (tooLarge) this.total += CONFIG_LIMITS.fileBytes;
      place.at('source').error(tooLarge ? 'decompressed-too-large' : 'invalid-gzip', error.message);
    }
  }

  count(resource: Resource, bytes: number, place: Place): void {
    const limit = CONFIG_LIMITS.decompressedBytes;
    if (this.total <= limit && this.total + bytes > limit) {
      const message = `with this file, the config decompresses to more than the limit of ${limit / MIB} MiB`;
      place.at('source').error('decompressed-too-large', message);
    }
    this.total += bytes;
    this.sizes.set(resource, bytes);
  }
}

function checkDigest(bytes: Buffer, hash: string, place: Place): void {
  const [, algorithm, digest] = /^(sha256|sha512)-(.*)$/s.exec(hash) ?? [];
  if (!algorithm || createHash(algorithm).update(bytes).digest('hex') === digest?.toLowerCase()) return;
  place.warn(
    'hash-mismatch',
    'the verification hash does not match the contents, so Ignition would fail on a new node',
  );
}
