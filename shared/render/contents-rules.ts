import { UserError } from '../errors.js';
import { decodeContents, findDataUrlFault, isDataUrl, TooLargeError } from '../ignition/data-url.js';
import type { Place } from '../ignition/findings.js';
import type { Resource } from '../ignition/types.js';
import { CONFIG_LIMITS, MIB } from '../limits.js';

/** Decompresses the contents of one config, within one budget. */
export class ContentsChecker {
  /** Decompressed sizes, kept so that a render need not decompress a file again. */
  readonly sizes = new Map<Resource, number>();
  private total = 0;

  check(resource: Resource, place: Place): void {
    const { source, compression } = resource;
    if (!source || !isDataUrl(source) || compression !== 'gzip') return;
    if (this.total > CONFIG_LIMITS.decompressedBytes || findDataUrlFault(source)) return;
    try {
      this.count(resource, decodeContents(resource).length, place);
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
