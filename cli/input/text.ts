import { isUtf8 } from 'node:buffer';
import type { Diagnostic } from '../../shared/diagnostic.js';

export interface Decoded {
  /** Unset if the bytes are not text. */
  text?: string;
  problem?: Diagnostic;
}

const SAVE_AS_UTF8 = 'save the file as UTF-8';

function refused(message: string, hint: string, line?: number): Decoded {
  return { problem: { severity: 'error', code: 'bad-encoding', message, hint, line } };
}

function decodeUtf16(bytes: Buffer, { bigEndian }: { bigEndian: boolean }): Decoded {
  if (bytes.length % 2 === 1) return refused('is UTF-16 that ends in the middle of a character', SAVE_AS_UTF8);
  return { text: (bigEndian ? bytes.swap16() : bytes).toString('utf16le') };
}

/** An accent in a legacy encoding is harmless in a comment. Anywhere else it would reach nodes as another character. */
function decodeLegacy(bytes: Buffer): Decoded {
  const text = bytes.toString();
  const outsideComment = /^[^#\n\uFFFD]*\uFFFD/m.exec(text);
  const line = text.slice(0, outsideComment?.index ?? text.indexOf('\uFFFD')).split('\n').length;
  const message = 'holds bytes that are not UTF-8';
  if (outsideComment) return refused(message, SAVE_AS_UTF8, line);
  return { text, problem: { severity: 'warning', code: 'bad-encoding', message, hint: SAVE_AS_UTF8, line } };
}

function decode(bytes: Buffer): Decoded {
  const start = bytes.subarray(0, 4).toString('hex');
  if (/^(?:1f8b|504b0304)/.test(start)) return refused('is a compressed archive', 'unpack it first');
  if (/^(?:0000|....0000)/.test(start)) return refused('is neither UTF-8 nor UTF-16 text', SAVE_AS_UTF8);
  if (/^(?:fffe|..00)/.test(start)) return decodeUtf16(bytes, { bigEndian: false });
  if (/^(?:feff|00..)/.test(start)) return decodeUtf16(bytes, { bigEndian: true });
  return isUtf8(bytes) ? { text: bytes.toString() } : decodeLegacy(bytes);
}

/** UTF-8, or UTF-16 as PowerShell writes it. Files joined with `cat` have a byte order mark at the start of each. */
export function decodeText(bytes: Buffer): Decoded {
  const { text, problem } = decode(bytes);
  return { text: text?.includes('\uFEFF') ? text.replace(/^\uFEFF+/gm, '') : text, problem };
}
