/** Chooses a proxy by Go's rules, as kubectl and the nodes' own tools do. A cluster's noProxy always holds CIDRs. */
import { BlockList, isIP } from 'node:net';

export interface ProxySettings {
  httpProxy?: string;
  httpsProxy?: string;
  noProxy?: string;
}

const ALWAYS_DIRECT = 'localhost,127.0.0.0/8,::1';

export function proxyFromEnvironment(env = process.env): ProxySettings {
  return {
    httpProxy: env.HTTP_PROXY || env.http_proxy,
    httpsProxy: env.HTTPS_PROXY || env.https_proxy,
    noProxy: env.NO_PROXY || env.no_proxy,
  };
}

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 4 ? 'ipv4' : 'ipv6');
const unbracketed = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

function inNetwork(host: string, cidr: string): boolean {
  const [address = '', prefix] = cidr.split('/');
  const width = isIP(address) === 4 ? 32 : 128;
  const bits = Number(prefix ?? width);
  if (!isIP(host) || !Number.isInteger(bits) || bits < 0 || bits > width) return false;
  const network = new BlockList();
  network.addSubnet(address, bits, familyOf(address));
  return network.check(host, familyOf(host));
}

/** `example.com` covers the domain and those beneath it. `.example.com` and `*.example.com` cover only the latter. */
function covers(entry: string, host: string, port: string): boolean {
  const [, name = entry, onlyPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  const pattern = unbracketed(name).replace(/^\*\./, '.');
  if (onlyPort !== port) return false;
  if (isIP(pattern.split('/')[0] ?? '')) return inNetwork(host, pattern);
  return pattern === '*' || host === pattern || host.endsWith(pattern.startsWith('.') ? pattern : `.${pattern}`);
}

/** The proxy's URL, or undefined to connect directly. */
export function proxyFor(url: URL, { httpProxy, httpsProxy, noProxy = '' }: ProxySettings): string | undefined {
  const [proxy, defaultPort] = url.protocol === 'https:' ? [httpsProxy, '443'] : [httpProxy, '80'];
  const entries = `${ALWAYS_DIRECT},${noProxy}`.toLowerCase().match(/[^,\s]+/g) ?? [];
  if (!proxy || entries.some((entry) => covers(entry, unbracketed(url.hostname), url.port || defaultPort))) return;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}
