/** Keeps `status.releaseImage` of the ControllerConfig. It has a queue of its own, so no render waits for a registry. */
import { rootCertificates } from 'node:tls';
import type { ControllerConfig, ReleaseImageStatus } from '../../shared/api/controller-config.js';
import { ControllerConfigs, Secrets } from '../../shared/api/resources.js';
import { messageOf } from '../../shared/errors.js';
import { textOf } from '../../shared/generators/files.js';
import { sourcesOf } from '../../shared/pool/sources.js';
import { retryDelay } from '../../shared/runtime/backoff.js';
import { proxyFromEnvironment } from '../../shared/runtime/proxy.js';
import { WorkQueue } from '../../shared/runtime/work-queue.js';
import { REGISTRIES_CONF } from '../../shared/update/registries.js';
import { type Context, controllerConfigOf, takeSnapshot } from '../context.js';
import { isSameJson } from '../requests.js';
import type { Network } from './http.js';
import { credentialsFor, DIGEST, parseImage, placesOf } from './reference.js';
import { type ImageVersion, Repository } from './registry.js';

/** For all the requests to one registry or mirror. */
const TIME_LIMIT_MS = 10_000;
const MAX_RETRY_MS = 300_000;
/** Retries start at about a second. */
const FIRST_RETRY = 4;
const KEY = 'release image';

export interface ReleaseOptions {
  signal: AbortSignal;
  /** The registries, token services and proxies that the controller may connect to. Unset, it is any. */
  mayReach?: (url: URL) => boolean;
}

/** The cluster's own authorities count for every host. Those for a registry are filed under `host` or `host..port`. */
function authoritiesFor({ spec = {} }: ControllerConfig, { host }: URL): string[] | undefined {
  const bundles = [...(spec.imageRegistryBundleData ?? []), ...(spec.imageRegistryBundleUserData ?? [])];
  const ofHost = bundles
    .filter(({ file }) => file?.replace('..', ':').replace(/:443$/, '') === host)
    .map(({ data }) => data);
  const added = [spec.additionalTrustBundle, ...ofHost].flatMap((data) =>
    data ? Buffer.from(data, 'base64').toString() : [],
  );
  return added.length > 0 ? [...rootCertificates, ...added] : undefined;
}

class ReleaseReader {
  readonly queue: WorkQueue;
  private readonly context: Context;
  private readonly options: ReleaseOptions;
  private readonly byDigest = new Map<string, ImageVersion>();
  /** The read that is under way, or was last made, and what it is for. */
  private attempt: { inputs: string; stop: AbortController } | undefined;
  private failures = 0;

  constructor(context: Context, options: ReleaseOptions) {
    this.context = context;
    this.options = options;
    this.queue = new WorkQueue(() => this.sync(), {
      signal: options.signal,
      log: context.log,
      name: 'release',
      concurrency: 1,
    });
    context.caches.controllerConfigs.onChange(() => this.changed());
    // A new mirror may be the only way to the image.
    context.caches.configs.onChange(() => this.failures > 0 && this.changed());
    this.changed();
  }

  private changed(): void {
    const config = controllerConfigOf(this.context);
    const { metadata, spec } = config ?? {};
    const inputs = JSON.stringify([metadata?.uid, metadata?.generation, spec?.releaseImage && this.registriesConf()]);
    // A status that was replaced from outside has lost the result, and needs it again.
    if (inputs === this.attempt?.inputs && (config?.status?.releaseImage || !config?.spec?.releaseImage)) return;
    if (inputs !== this.attempt?.inputs) {
      this.attempt?.stop.abort();
      this.attempt = { inputs, stop: new AbortController() };
      this.failures = 0;
    }
    this.queue.add(KEY);
  }

  /** As the control plane's nodes have it, or will once it has rolled out. */
  private registriesConf(): string | undefined {
    const snapshot = takeSnapshot(this.context);
    const pool = snapshot.pools.find(({ metadata }) => metadata.name === 'master') ?? snapshot.pools[0];
    const sources = pool ? sourcesOf(snapshot, pool) : [];
    return sources.map((config) => textOf(config, REGISTRIES_CONF)).findLast(Boolean);
  }

  private async sync(): Promise<void> {
    const { client, caches } = this.context;
    const [config, stop] = [controllerConfigOf(this.context), this.attempt?.stop.signal];
    if (!config || !stop) return;
    const image = config.spec?.releaseImage;
    const releaseImage = image ? await this.statusFor(image, config, stop) : undefined;
    const latest = controllerConfigOf(this.context);
    if (!latest || stop.aborted || this.options.signal.aborted) return;
    if (releaseImage?.error) this.queue.addAfter(KEY, retryDelay(FIRST_RETRY + ++this.failures, MAX_RETRY_MS));
    else this.failures = 0;
    if (isSameJson(releaseImage, latest.status?.releaseImage)) return;
    const status = { ...latest.status, releaseImage };
    caches.controllerConfigs.observe(
      await client.replace(ControllerConfigs, { ...latest, status }, { subresource: 'status' }),
    );
  }

  private async statusFor(image: string, config: ControllerConfig, stop: AbortSignal): Promise<ReleaseImageStatus> {
    const [stored, observedGeneration] = [config.status?.releaseImage, config.metadata.generation];
    if (stored?.digest && DIGEST.test(stored.digest))
      this.byDigest.set(stored.digest, { digest: stored.digest, version: stored.version });
    // A tag is read again only when the spec changes, so that a push alone moves no cluster's version.
    if (stored?.image === image && stored.observedGeneration === observedGeneration && !stored.error) return stored;
    try {
      const found = await this.read(image, config, stop);
      this.byDigest.set(found.digest, found);
      return { image, observedGeneration, ...found };
    } catch (error) {
      return { image, observedGeneration, error: messageOf(error) };
    }
  }

  private async read(image: string, config: ControllerConfig, stop: AbortSignal): Promise<ImageVersion> {
    const parsed = parseImage(image);
    const cached = this.byDigest.get(parsed.reference);
    if (cached) return cached;
    const { name, namespace } = config.spec?.pullSecret ?? {};
    const faults: string[] = [];
    // Without it, a public image can still be read.
    const note = (error: unknown): undefined => void faults.push(messageOf(error));
    const secret =
      name && namespace ? await this.context.client.get(Secrets, name, { namespace }).catch(note) : undefined;
    if (name && !secret && faults.length === 0) faults.push(`the pull secret ${namespace}/${name} does not exist`);
    const places = placesOf(parsed, this.registriesConf());
    if (places.length === 0) faults.push('its registry is blocked, and it has no mirror');
    for (const place of places) {
      const limit = AbortSignal.timeout(TIME_LIMIT_MS);
      const network: Network = {
        mayReach: this.options.mayReach ?? (() => true),
        authoritiesFor: (url) => authoritiesFor(config, url),
        proxy: config.spec?.proxy ?? proxyFromEnvironment(),
        signal: AbortSignal.any([limit, stop, this.options.signal]),
      };
      try {
        const repository = new Repository(place, credentialsFor(secret, place), network);
        return await repository.readVersion(parsed.reference, this.byDigest);
      } catch (error) {
        const fault = limit.aborted ? `no answer within ${TIME_LIMIT_MS / 1000} s` : messageOf(error).trim();
        faults.push(`${place}: ${fault}`);
      }
    }
    throw new Error(faults.join('; '));
  }
}

/** Resolves once it has stopped. */
export function readReleaseImages(context: Context, options: ReleaseOptions): Promise<void> {
  return new ReleaseReader(context, options).queue.stopped();
}
