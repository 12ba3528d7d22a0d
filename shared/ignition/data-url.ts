/** Data URLs as Ignition reads them, which is stricter than a browser: RFC 2397 with no repairs. */
import { gunzipSync } from 'node:zlib';
import { errorCode, UserError } from '../errors.js';
import { CONFIG_LIMITS, MIB } from '../limits.js';
import { HINTS } from './codes.js';

const TOKEN = "[!#$%&'*+.^_`|~\\w{}-]";
const MEDIA_TYPE = `(?:[xX]-|text|image|audio|video|application|message|multipart)${TOKEN}*/${TOKEN}*`;
const BARE = "(?:[!#$&'*+.^`|~\\w{}-]|%[0-9A-Fa-f]{2})+";
const QUOTED = '"(?:[ !#-[\\]-~]|\\\\["\\\\abfnrtv])*"';
const HEADER = new RegExp(`^data:(?:${MEDIA_TYPE})?(?:;${TOKEN}+=(?:${BARE}|${QUOTED}))*(;base64)?,`);
const MAX_HEADER = 4096;

// With \w, V8 uses a table and is six times faster than with three ranges. The underscore is looked for apart.
const NOT_BASE64 = /[^\w+/]/g;
const NOT_URL_TEXT = /[^!$-;=?-Z_a-z~]|%(?![0-9A-Fa-f]{2})/g;

/** What is wrong and where, in words that never quote the contents. */
interface DataUrlFault {
  message: string;
  hint: string;
}

export function isDataUrl(source: string): boolean {
  return source.startsWith('data:');
}

export function findDataUrlFault(source: string): DataUrlFault | undefined {
  const header = HEADER.exec(source.slice(0, MAX_HEADER));
  if (!header) {
    return {
      message: 'the data URL must start with data:, an optional media type and ;base64, and then a comma',
      hint: HINTS['invalid-source'],
    };
  }
  return header[1] ? findBase64Fault(source, header[0].length) : findTextFault(source, header[0].length);
}

function searchFrom(pattern: RegExp, text: string, start: number): number {
  pattern.lastIndex = start;
  return pattern.test(text) ? pattern.lastIndex - 1 : text.length;
}

function findTextFault(source: string, start: number): DataUrlFault | undefined {
  const index = searchFrom(NOT_URL_TEXT, source, start);
  if (index === source.length) return undefined;
  const what = source[index] === '%' ? 'a % without two hex digits after it' : describeCharacter(source, index);
  return {
    message: `the data URL has ${what} at position ${index + 1}`,
    hint: 'percent-encode it (%20 is a space, %0A a newline, %25 a percent sign), or use base64',
  };
}

function findBase64Fault(source: string, start: number): DataUrlFault | undefined {
  const hint = 'encode the contents on one line, as base64 -w0 does';
  const underscore = source.indexOf('_', start);
  let index = Math.min(searchFrom(NOT_BASE64, source, start), underscore < 0 ? source.length : underscore);
  for (let padding = 0; padding < 2 && source[index] === '='; padding++) index++;
  if (index < source.length) {
    return { message: `the base64 data has ${describeCharacter(source, index)} at position ${index + 1}`, hint };
  }
  if ((source.length - start) % 4 === 0) return undefined;
  return { message: `the base64 data is cut short or lacks its = padding at position ${source.length}`, hint };
}

function describeCharacter(source: string, index: number): string {
  if (source[index] === ' ') return 'a raw space';
  if (source[index] === '\n' || source[index] === '\r') return 'a line break';
  return source.charCodeAt(index) > 0x7f ? 'a non-ASCII character' : 'a character that is not allowed there';
}

function decodeDataUrl(source: string): Buffer {
  const fault = findDataUrlFault(source);
  if (fault) throw new UserError(fault.message, fault.hint);
  const [header = '', base64] = HEADER.exec(source) ?? [];
  const data = source.slice(header.length);
  return base64 ? Buffer.from(data, 'base64') : decodePercents(data);
}

const PERCENT = 0x25;

function hexValue(code: number): number {
  return code <= 0x39 ? code - 0x30 : (code | 0x20) - 0x57;
}

function decodePercents(data: string): Buffer {
  const bytes = Buffer.from(data, 'latin1');
  let length = 0;
  for (let index = 0; index < data.length; index++) {
    const code = data.charCodeAt(index);
    bytes[length++] =
      code === PERCENT ? hexValue(data.charCodeAt(++index)) * 16 + hexValue(data.charCodeAt(++index)) : code;
  }
  return bytes.subarray(0, length);
}

export class TooLargeError extends UserError {}

/** Stops, and throws TooLargeError, at the limit for one file. */
export function gunzipBounded(bytes: Uint8Array): Buffer {
  try {
    return gunzipSync(bytes, { maxOutputLength: CONFIG_LIMITS.fileBytes });
  } catch (error) {
    if (errorCode(error) !== 'ERR_BUFFER_TOO_LARGE') {
      throw new UserError('compression is gzip, but the contents are not valid gzip data', HINTS['invalid-gzip']);
    }
    const message = `the contents decompress to more than the limit of ${CONFIG_LIMITS.fileBytes / MIB} MiB`;
    throw new TooLargeError(message, HINTS['decompressed-too-large']);
  }
}

/** The bytes that a file holds. No source means an empty file; an empty or remote source is an error. */
export function decodeContents({ source, compression }: { source?: string; compression?: string }): Buffer {
  if (source === undefined) return Buffer.alloc(0);
  if (source === '') throw new UserError('the source is empty, which is not a data URL', HINTS['empty-source']);
  if (!isDataUrl(source)) throw new UserError('the source is remote, and nodes fetch nothing', HINTS['remote-source']);
  if (compression && compression !== 'gzip') throw new UserError('compression must be gzip or unset');
  const bytes = decodeDataUrl(source);
  return compression ? gunzipBounded(bytes) : bytes;
}

export function encodeDataUrl(bytes: Uint8Array | string): string {
  return `data:text/plain;charset=utf-8;base64,${Buffer.from(bytes).toString('base64')}`;
}
