/** Sources of contents: URLs, hashes, compression and headers. A URL may hold a secret, so none is ever quoted. */
import { findDataUrlFault, isDataUrl } from '../data-url.js';
import type { Place } from '../findings.js';
import type { Resource } from '../types.js';
import { supports } from '../versions.js';
import { checkEach, type RuleContext } from './context.js';

const SCHEMES = new Map<string, { 2?: number; 3?: number }>([
  ['http', { 2: 0, 3: 0 }],
  ['https', { 2: 0, 3: 0 }],
  ['tftp', { 2: 1, 3: 0 }],
  ['s3', { 2: 1, 3: 0 }],
  ['oem', { 2: 0 }],
  ['gs', { 3: 2 }],
  ['arn', { 3: 4 }],
]);

const HASHES = new Map([
  ['sha512', { digits: 128, since: { 2: 0, 3: 0 } }],
  ['sha256', { digits: 64, since: { 3: 1 } }],
]);

const HOST = /^(?:\[[^\]]*\]|[^ "#/:<>?@[\\\]^`{|}]*)(?::\d*)?$/;
const S3_ARN = /^arn:[^:]*:s3:[^:]*:[^:]*:(?:accesspoint\/[^/?]*\/|(?!accesspoint\/)[^/?]*\/)/i;

/** The lower-case scheme of a well-formed URL. */
function schemeOf(url: string): string | undefined {
  const [, scheme, authority = '', path = ''] = /^([a-z][a-z\d+.-]*):(?:\/\/([^/?#]*)([^?]*))?/i.exec(url) ?? [];
  const host = authority.slice(authority.lastIndexOf('@') + 1);
  const malformed = /[^ -~\u0080-\uffff]/.test(url) || /%(?![\da-f]{2})/i.test(path) || !HOST.test(host);
  return malformed ? undefined : scheme?.toLowerCase();
}

export function isHttpUrl(url: string | undefined): boolean {
  const scheme = schemeOf(url ?? '');
  return scheme === 'http' || scheme === 'https';
}

export function checkResource(resource: Resource | undefined, place: Place, context: RuleContext): void {
  if (!resource) return;
  const { source, compression, verification, httpHeaders } = resource;
  if (source) checkSource(source, place.at('source'), context);
  if (compression && compression !== 'gzip') {
    place.at('compression').error('invalid-value', 'the compression is not supported', 'use gzip, or leave it out');
  }
  if (verification?.hash !== undefined) {
    const hashPlace = place.at('verification').at('hash');
    checkHash(verification.hash, hashPlace, context);
    if (source === undefined && context.version.major === 3) {
      hashPlace.error('missing-source', 'there is a hash but no source to check it against');
    }
  }
  if (!httpHeaders) return;
  if (!isHttpUrl(source)) {
    const message = 'httpHeaders need an http or https source';
    place.at('httpHeaders').error('conflicting-fields', message, 'remove the headers');
  }
  checkEach(httpHeaders, place.at('httpHeaders'), ({ name, value }, header) => {
    if (!name) header.at('name').error('missing-field', 'a header needs a name');
    if (value === '') header.at('value').error('invalid-value', 'the value of a header cannot be empty');
  });
}

/** A referenced config or certificate authority, which must have a source. */
export function checkReference(reference: Resource, place: Place, context: RuleContext): void {
  if (!reference.source && context.version.major === 3)
    place.at('source').error('missing-field', 'a source is required');
  checkResource(reference, place, context);
}

function checkSource(source: string, place: Place, { version, scanText }: RuleContext): void {
  if (isDataUrl(source)) {
    const fault = scanText ? findDataUrlFault(source) : undefined;
    if (fault) place.error('invalid-source', fault.message, fault.hint);
    return;
  }
  const scheme = schemeOf(source) ?? '';
  const since = SCHEMES.get(scheme);
  if (!since) place.error('invalid-source', 'the source is neither a data URL nor a URL that Ignition can fetch');
  else if (!supports(version, since)) place.error('not-in-version', `spec ${version.name} has no ${scheme} sources`);
  else if (scheme === 'arn' && !S3_ARN.test(source)) {
    place.error('invalid-source', 'the ARN names no S3 object', 'write arn:aws:s3:::BUCKET/KEY');
  } else if ((scheme === 's3' || scheme === 'arn') && /[?&]versionId=?(?:[&#]|$)/.test(source)) {
    place.error('invalid-source', 'the versionId of the S3 object is empty', 'give a versionId, or remove it');
  }
}

function checkHash(hash: string, place: Place, { version }: RuleContext): void {
  const name = hash.slice(0, Math.max(0, hash.indexOf('-')));
  const kind = HASHES.get(name);
  if (!kind) place.error('invalid-hash', 'the hash names no known function');
  else if (!supports(version, kind.since)) {
    place.error('not-in-version', `spec ${version.name} has no ${name} hashes`, 'use sha512, or spec 3.1.0 or newer');
  } else if (hash.length - name.length - 1 !== kind.digits) {
    place.error('invalid-hash', `a ${name} digest has ${kind.digits} hex digits`);
  }
}
