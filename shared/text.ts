import { isUtf8 } from 'node:buffer';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** What the decoder leaves in place of bytes that are not text. */
export const REPLACEMENT = '\uFFFD';

export interface Decoded {
  text: string;
  /** Whether some bytes were not text. A valid file may hold the replacement character itself. */
  isDamaged: boolean;
}

/** The Encoding Standard's "decode": UTF-8, or UTF-16 where a byte order mark says so. */
export function decodeText(bytes: Uint8Array): Decoded {
  const text = legacyHookDecode(bytes);
  return { text, isDamaged: text.includes(REPLACEMENT) && !isUtf8(bytes) };
}

/** Undefined if there are more than `limit` bytes. The stream is read no further than that. */
export async function readUpTo(stream: AsyncIterable<Buffer>, limit: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
