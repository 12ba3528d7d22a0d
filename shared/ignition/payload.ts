import { UserError } from '../errors.js';
import { decodeText } from '../text.js';
import { gunzipBounded } from './data-url.js';

const BASE64_OF_GZIP = /^H4sI[\w+/=\r\n]*$/;
const STRING_OR_DECIMAL = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<![\d.])\d+[.eE][\d.eE+-]*/g;

/** Reads a whole Ignition config from its file: JSON, gzipped JSON, or that again in base64. For `parseIgnition`. */
export function decodeIgnitionPayload(payload: Buffer): unknown {
  const text = payload.toString('latin1');
  const bytes = BASE64_OF_GZIP.test(text) ? Buffer.from(text, 'base64') : payload;
  const json = decodeText(bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzipBounded(bytes) : bytes);
  if (json.isDamaged) throw new UserError('the Ignition config holds bytes that are not UTF-8');
  return parseIgnitionJson(json.text);
}

export function parseIgnitionJson(json: string): unknown {
  try {
    JSON.parse(json);
    // Ignition refuses 420.0 where it wants a whole number, and JSON.parse would hide the difference.
    return JSON.parse(json.replace(STRING_OR_DECIMAL, (token) => (token.startsWith('"') ? token : '0.5')));
  } catch {
    throw new UserError('not an Ignition config', 'give JSON, gzipped JSON, or gzipped JSON in base64');
  }
}
