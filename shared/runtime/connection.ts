import type { Agent, RequestOptions } from 'node:https';
import { createSecureContext } from 'node:tls';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { UserError } from '../errors.js';
import { KubeClient } from './client.js';
import { type KubeconfigUser, loadKubeconfig } from './kubeconfig.js';
import { proxyFor, proxyFromEnvironment } from './proxy.js';
import type { Endpoint } from './transport.js';

const CREDENTIALS_LIFETIME_MS = 30_000;

export interface ConnectOptions {
  kubeconfig?: string;
  context?: string;
  /** A bearer token to use in place of the kubeconfig's user. */
  token?: string;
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
  private readonly config: KubeConfig;
  private readonly agents = new Map<string, Agent>();
  private cached: { options: RequestOptions; expires: number } | undefined;

  constructor(config: KubeConfig, server: string) {
    this.config = config;
    this.server = server;
  }

  async credentials(): Promise<RequestOptions> {
    if (this.cached && Date.now() < this.cached.expires) return this.cached.options;
    const user: KubeconfigUser | null = this.config.getCurrentUser();
    const fresh: RequestOptions = { headers: { ...user?.headers } };
    await this.config.applyToHTTPSOptions(fresh);
    const certificates = `${fresh.ca}${fresh.cert}`;
    const agent = this.agents.get(certificates) ?? keptAlive(fresh);
    this.agents.set(certificates, agent);
    const options = { agent, headers: fresh.headers, auth: fresh.auth };
    this.cached = { options, expires: Date.now() + CREDENTIALS_LIFETIME_MS };
    return options;
  }

  forgetCredentials(): void {
    this.cached = undefined;
  }

  close(): void {
    for (const agent of this.agents.values()) agent.destroy();
  }
}

/** A client for the cluster. Nothing is sent until it is used. */
export function connect({ kubeconfig, context, token }: ConnectOptions = {}): KubeClient {
  const config = loadKubeconfig(kubeconfig, context);
  const cluster = config.getCurrentCluster();
  if (!cluster || !URL.canParse(cluster.server)) {
    throw new UserError(`the kubeconfig's server address "${cluster?.server}" is not a URL`);
  }
  // The library takes plain HTTP, as from `kubectl proxy`, only with verification off; and a CA only with a user.
  const skipTLSVerify = cluster.skipTLSVerify || cluster.server.startsWith('http:');
  const user = token ? { name: 'token', token } : (config.getCurrentUser() ?? { name: 'anonymous' });
  const proxyUrl = cluster.proxyUrl ?? proxyFor(new URL(cluster.server), proxyFromEnvironment());
  config.loadFromClusterAndUser({ ...cluster, skipTLSVerify, proxyUrl }, user);
  return new KubeClient(new KubeconfigEndpoint(config, cluster.server));
}
