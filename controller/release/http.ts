/** Requests to registries, and to the hosts that they send us to. */
import { once } from 'node:events';
import { type IncomingHttpHeaders, type IncomingMessage, request as plainRequest } from 'node:http';
import { request as tlsRequest } from 'node:https';
import { isIPv4 } from 'node:net';
import { HttpsProxyAgent } from 'hpagent';
import { errorCode } from '../../shared/errors.js';
import { MIB } from '../../shared/limits.js';
import { type ProxySettings, proxyFor } from '../../shared/runtime/proxy.js';
import { readUpTo } from '../../shared/text.js';

/** The distribution spec's limit for a manifest. An image's configuration is no larger. */
const MAX_BYTES = 4 * MIB;
const MAX_REDIRECTS = 5;

export interface Network {
  /** Asked before each connection, to a proxy too. */
  mayReach(url: URL): boolean;
  /** The certificate authorities to trust for this host. Undefined for Node's own list. */
  authoritiesFor(url: URL): string[] | undefined;
  proxy: ProxySettings;
  signal: AbortSignal;
}

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
  /** Where it came from, after any redirects. */
  url: URL;
}

export function isLoopback({ hostname }: URL): boolean {
  return hostname === 'localhost' || hostname === '[::1]' || (isIPv4(hostname) && hostname.startsWith('127.'));
}

/** TLS was answered with something else, as a plain HTTP server does. */
export const isNotTls = (error: unknown): boolean =>
  ['EPROTO', 'ERR_SSL_WRONG_VERSION_NUMBER'].includes(errorCode(error) ?? '');

async function send(url: URL, headers: Record<string, string>, network: Network, body?: string): Promise<Answer> {
  const isTls = url.protocol === 'https:';
  if (!isTls && !(url.protocol === 'http:' && isLoopback(url)))
    throw new Error(`${url.host} is not reached over HTTPS`);
  const proxy = proxyFor(url, network.proxy);
  const hop = new URL(proxy ?? url);
  for (const each of [url, hop])
    if (!network.mayReach(each)) throw new Error(`this controller may not reach ${each.host}`);

  const { signal } = network;
  const ca = network.authoritiesFor(url);
  const proxyRequestOptions = { ca: network.authoritiesFor(hop), signal };
  const agent = proxy ? new HttpsProxyAgent({ proxy, proxyRequestOptions }) : false;
  const method = body ? 'POST' : 'GET';
  const request = (isTls ? tlsRequest : plainRequest)(url, { method, headers, agent, ca, signal }).end(body);
  // Once the response has begun, its own stream reports a failure.
  request.on('error', () => undefined);
  try {
    const [response] = (await once(request, 'response', { signal })) as [IncomingMessage];
    const answer = await readUpTo(response, MAX_BYTES);
    if (!answer) throw new Error(`${url.host} sent more than ${MAX_BYTES / MIB} MiB`);
    return { status: response.statusCode ?? 0, headers: response.headers, body: answer, url };
  } finally {
    request.destroy();
  }
}

/** Follows no redirect, since the form holds a credential. */
export function postForm(url: URL, form: Record<string, string>, network: Network): Promise<Answer> {
  return send(url, { 'content-type': 'application/x-www-form-urlencoded' }, network, `${new URLSearchParams(form)}`);
}

/** Follows redirects. The authorization goes only to the scheme, host and port that it was given for. */
export async function get(
  start: URL,
  { authorization, ...headers }: Record<string, string>,
  network: Network,
): Promise<Answer> {
  let url = start;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const credential = authorization && url.origin === start.origin && { authorization };
    const answer = await send(url, { ...headers, ...credential }, network);
    const { location } = answer.headers;
    if (![301, 302, 303, 307, 308].includes(answer.status) || !location) return answer;
    url = follow(location, url);
  }
  throw new Error(`${start.host} redirects more than ${MAX_REDIRECTS} times`);
}

/** Resolves an address that a server gave. A remote server may not send us to this machine's loopback. */
export function follow(address: string, from: URL): URL {
  if (!URL.canParse(address, from.href)) throw new Error(`${from.host} gave an address that is not a URL`);
  const url = new URL(address, from);
  if (isLoopback(url) && !isLoopback(from))
    throw new Error(`${from.host} pointed to ${url.host}, which is this machine`);
  return url;
}
