import type { Agent, RequestOptions } from 'node:https';
import { createSecureContext } from 'node:tls';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Cluster } from '@kubernetes/client-node/dist/config_types.js';
import { UserError } from '../errors.js';
import { KubeClient } from './client.js';
import { type ExecPlugin, expiryOf, type PluginCredential, pluginCredential } from './credential-plugin.js';
import { type KubeconfigUser, loadKubeconfig } from './kubeconfig.js';
import { proxyFor, proxyFromEnvironment } from './proxy.js';
import type { Endpoint } from './transport.js';

const CREDENTIALS_LIFETIME_MS = 30_000;
const SIGN_IN_RETRY_MS = 5000;

export interface ConnectOptions {
  kubeconfig?: string;
  context?: string;
  /** A bearer token to use in place of the kubeconfig's user. */
  token?: string;
  preferredServer?: Endpoint['preferredServer'];
}

function keptAlive({ agent, ca, cert, key }: RequestOptions): Agent {
  const kept = Object.assign(agent as Agent, { keepAlive: true });
  // Otherwise each new connection parses the certificates again.
  kept.options.secureContext = createSecureContext({ ca, cert, key });
  return kept;
}

/** The library makes an agent, and so a TLS connection, for each request. This keeps one until the certificates change. */
class KubeconfigEndpoint implements Endpoint {
  readonly server: string;
  readonly preferredServer: string | undefined;
  private readonly config: KubeConfig;
  private readonly cluster: Cluster;
  private readonly user: KubeconfigUser;
  private readonly agents = new Map<string, Agent>();
  /** A promise, so that requests which start together share one sign-in. */
  private cached: Promise<RequestOptions> | undefined;
  private expires = 0;
  private fromPlugin: PluginCredential | undefined;
  private refused: PluginCredential | undefined;

  constructor(config: KubeConfig, cluster: Cluster, user: KubeconfigUser, preferredServer?: string) {
    this.config = config;
    this.cluster = cluster;
    this.user = user;
    this.server = cluster.server;
    this.preferredServer = preferredServer;
  }

  credentials(): Promise<RequestOptions> {
    if (this.cached && Date.now() < this.expires) return this.cached;
    this.expires = Number.POSITIVE_INFINITY;
    this.cached = this.signIn();
    this.cached.then(
      () => {
        this.expires = Math.min(Date.now() + CREDENTIALS_LIFETIME_MS, expiryOf(this.fromPlugin));
      },
      () => {
        this.expires = Date.now() + SIGN_IN_RETRY_MS;
      },
    );
    return this.cached;
  }

  forgetCredentials(used: Promise<RequestOptions>): void {
    if (used !== this.cached) return;
    this.cached = undefined;
    this.refused = this.fromPlugin;
  }

  private async signIn(): Promise<RequestOptions> {
    const { exec, headers, ...user } = this.user;
    // As with kubectl, a token or a certificate in the kubeconfig makes the plugin needless.
    if (exec && !user.token && !user.certData && !user.certFile) {
      this.fromPlugin = await pluginCredential(exec as ExecPlugin, this.cluster, this.refused);
      const { token, clientCertificateData: cert, clientKeyData: key } = this.fromPlugin;
      Object.assign(user, { token, certData: cert && btoa(cert), keyData: key && btoa(key) });
    }
    this.config.loadFromClusterAndUser(this.cluster, user);
    const fresh: RequestOptions = { headers: { ...headers } };
    await this.config.applyToHTTPSOptions(fresh);
    const certificates = `${fresh.ca}${fresh.cert}`;
    const agent = this.agents.get(certificates) ?? keptAlive(fresh);
    this.agents.set(certificates, agent);
    return { agent, headers: fresh.headers, auth: fresh.auth };
  }

  close(): void {
    for (const agent of this.agents.values()) agent.destroy();
  }
}

/** A client for the cluster. Nothing is sent until it is used. */
export function connect({ kubeconfig, context, token, preferredServer }: ConnectOptions = {}): KubeClient {
  const config = loadKubeconfig(kubeconfig, context);
  const cluster = config.getCurrentCluster();
  if (!cluster || !URL.canParse(cluster.server)) {
    throw new UserError(`the kubeconfig's server address "${cluster?.server}" is not a URL`);
  }
  // The library takes plain HTTP, as from `kubectl proxy`, only with verification off; and a CA only with a user.
  const skipTLSVerify = cluster.skipTLSVerify || cluster.server.startsWith('http:');
  const user = token ? { name: 'token', token } : (config.getCurrentUser() ?? { name: 'anonymous' });
  const proxyUrl = cluster.proxyUrl ?? proxyFor(new URL(cluster.server), proxyFromEnvironment());
  return new KubeClient(new KubeconfigEndpoint(config, { ...cluster, skipTLSVerify, proxyUrl }, user, preferredServer));
}
