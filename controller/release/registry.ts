/** Reads an image's version label from one repository, by the OCI distribution protocol. It fetches no layer. */
import { createHash } from 'node:crypto';
import { dig, mapsIn, parseJson } from '../../shared/ignition/json.js';
import type { JsonObject } from '../../shared/ignition/types.js';
import { type Answer, follow, get, isLoopback, isNotTls, type Network, postForm } from './http.js';
import { type Credentials, DIGEST } from './reference.js';

const VERSION_LABELS = ['io.openshift.release', 'org.opencontainers.image.version'];
const ACCEPT = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
].join(', ');
const MAX_NESTED_INDEXES = 3;

export interface ImageVersion {
  digest: string;
  /** Unset if the image has no version label. */
  version?: string;
}

const digestOf = (body: Buffer, algorithm = 'sha256'): string =>
  `${algorithm}:${createHash(algorithm).update(body).digest('hex')}`;

/** Every image of a release has the same version. Attestations are listed too, under the system `unknown`. */
function chooseImage(manifests: JsonObject[]): JsonObject | undefined {
  const architecture = process.arch === 'x64' ? 'amd64' : process.arch;
  const images = manifests.filter(({ platform }) => (dig(platform, 'os') ?? 'linux') === 'linux');
  return images.find(({ platform }) => dig(platform, 'architecture') === architecture) ?? images[0];
}

export class Repository {
  private readonly root: URL;
  private readonly path: string;
  private readonly credentials: Credentials;
  private readonly network: Network;
  private authorization: string | undefined;

  constructor(repository: string, credentials: Credentials, network: Network) {
    const [host, ...path] = repository.split('/');
    const isDockerHub = host === 'docker.io';
    this.path = [...(isDockerHub && path.length === 1 ? ['library'] : []), ...path].join('/');
    this.root = new URL(`https://${isDockerHub ? 'registry-1.docker.io' : host}/v2/${this.path}/`);
    this.credentials = credentials;
    this.network = network;
  }

  /** `known` spares the rest of the work for a tag whose digest was read before. */
  async readVersion(reference: string, known: ReadonlyMap<string, ImageVersion>): Promise<ImageVersion> {
    let { digest, json } = await this.read('manifests', reference);
    const cached = known.get(digest);
    if (cached) return cached;
    for (let depth = 0; 'manifests' in json && depth < MAX_NESTED_INDEXES; depth++) {
      const image = this.digestIn(chooseImage(mapsIn(json.manifests)), 'index names no Linux image');
      ({ json } = await this.read('manifests', image));
    }
    const config = await this.read('blobs', this.digestIn(json.config, 'manifest names no configuration'));
    const version = VERSION_LABELS.map((label) => dig(config.json, 'config', 'Labels', label)).find(Boolean);
    // It goes into annotations, messages and a command that we suggest.
    if (version === undefined || (typeof version === 'string' && /^\w[\w.+~-]{0,127}$/.test(version)))
      return { digest, version };
    throw new Error('its version label is not a version');
  }

  private digestIn(descriptor: unknown, fault: string): string {
    const digest = dig(descriptor, 'digest');
    if (typeof digest === 'string' && DIGEST.test(digest)) return digest;
    throw new Error(`its ${fault}`);
  }

  private async read(kind: 'manifests' | 'blobs', reference: string): Promise<{ digest: string; json: JsonObject }> {
    const { status, body, headers, url } = await this.getAuthorized(`${kind}/${reference}`);
    if (status === 401 || status === 403) {
      throw new Error(
        `${url.host} ${this.credentials.basic || this.credentials.identityToken ? "refused the pull secret's credentials" : 'wants credentials, and the pull secret has none for it'} (${status})`,
      );
    }
    if (status !== 200)
      throw new Error(status === 404 ? `${url.host} does not have it` : `${url.host} answered ${status}`);
    const promised = [reference, headers['docker-content-digest']].map(String).find((each) => DIGEST.test(each));
    const digest = digestOf(body, promised?.split(':')[0]);
    if (promised && digest !== promised) throw new Error(`what ${url.host} sent does not match the digest ${promised}`);
    const json = parseJson(body.toString());
    if (!json) throw new Error(`what ${url.host} sent is not JSON`);
    return { digest, json };
  }

  private async getAuthorized(path: string): Promise<Answer> {
    const answer = await this.get(path);
    // A challenge from where we were redirected is not the registry's, and gets no credentials.
    if (answer.status !== 401 || answer.url.origin !== this.root.origin) return answer;
    this.authorization = await this.answerChallenge(answer.headers['www-authenticate'] ?? '');
    return this.authorization ? this.get(path) : answer;
  }

  private async get(path: string): Promise<Answer> {
    const { root, authorization, network } = this;
    try {
      return await get(new URL(path, root), { accept: ACCEPT, ...(authorization && { authorization }) }, network);
    } catch (error) {
      if (root.protocol !== 'https:' || !isLoopback(root) || !isNotTls(error)) throw error;
      root.protocol = 'http:';
      return this.get(path);
    }
  }

  private async answerChallenge(challenge: string): Promise<string | undefined> {
    const basic = this.credentials.basic && `Basic ${this.credentials.basic}`;
    const parameter = (name: string): string | undefined =>
      new RegExp(`[ ,]${name}=(?:"([^"]*)"|([^", ]+))`, 'i').exec(challenge)?.slice(1).join('');
    const [realm, service] = [parameter('realm'), parameter('service')];
    if (!/(?:^|, *)bearer /i.test(challenge) || !realm) return basic;
    const url = follow(realm, this.root);
    if (service) url.searchParams.set('service', service);
    url.searchParams.set('scope', `repository:${this.path}:pull`);
    const { identityToken } = this.credentials;
    const form = { ...Object.fromEntries(url.searchParams), grant_type: 'refresh_token', client_id: 'mcfg' };
    const { status, body } = identityToken
      ? await postForm(url, { ...form, refresh_token: identityToken }, this.network)
      : await get(url, basic ? { authorization: basic } : {}, this.network);
    if (status === 401 || status === 403) return undefined;
    const { token, access_token: accessToken } = (status === 200 && parseJson(body.toString())) || {};
    const granted = token || accessToken;
    if (typeof granted !== 'string' || !/^[!-~]+$/.test(granted))
      throw new Error(`${url.host} gave no token (${status})`);
    return `Bearer ${granted}`;
  }
}
