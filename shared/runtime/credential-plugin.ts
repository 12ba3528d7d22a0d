/** Runs a kubeconfig's `exec` plugin as kubectl does. The client library hides its prompts, and runs it for each request. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import type { Cluster } from '@kubernetes/client-node/dist/config_types.js';
import { errorCode, messageOf, UserError } from '../errors.js';
import { parseJson } from '../ignition/json.js';

export interface ExecPlugin {
  apiVersion?: string;
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  installHint?: string;
  interactiveMode?: 'Never' | 'IfAvailable' | 'Always';
  provideClusterInfo?: boolean;
}

export interface PluginCredential {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
  expirationTimestamp?: string;
}

function execInfo(plugin: ExecPlugin, cluster: Cluster, interactive: boolean): string {
  const about = {
    server: cluster.server,
    'certificate-authority-data': cluster.caFile ? readFileSync(cluster.caFile, 'base64') : cluster.caData,
    'insecure-skip-tls-verify': cluster.skipTLSVerify,
    'tls-server-name': cluster.tlsServerName,
  };
  const spec = { interactive, cluster: plugin.provideClusterInfo ? about : undefined };
  return JSON.stringify({ kind: 'ExecCredential', apiVersion: plugin.apiVersion, spec });
}

function parseCredential(output: string): PluginCredential | undefined {
  const status = parseJson(output)?.status as PluginCredential | undefined;
  return status?.token || (status?.clientCertificateData && status.clientKeyData) ? status : undefined;
}

async function run(plugin: ExecPlugin, cluster: Cluster): Promise<PluginCredential> {
  const failure = (what: string, hint?: string): UserError =>
    new UserError(`the kubeconfig's credential plugin ${plugin.command} ${what}`, hint);
  const interactive = plugin.interactiveMode !== 'Never' && process.stdin.isTTY === true;
  if (plugin.interactiveMode === 'Always' && !interactive) throw failure('needs a terminal on standard input');

  const given = Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value]));
  const child = spawn(plugin.command, plugin.args ?? [], {
    env: { ...process.env, ...given, KUBERNETES_EXEC_INFO: execInfo(plugin, cluster, interactive) },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
  });
  const [output, [code, signal]] = await Promise.all([text(child.stdout), once(child, 'close')]).catch((error) => {
    if (errorCode(error) !== 'ENOENT') throw failure(`could not be run: ${messageOf(error)}`);
    throw failure('was not found', plugin.installHint?.trim() || 'Install it, or put it on PATH.');
  });
  if (code !== 0) throw failure(signal ? `was ended by ${signal}` : `failed with exit code ${code}`);
  const credential = parseCredential(output);
  if (!credential) throw failure('did not print an ExecCredential with a token, or a certificate and its key');
  return credential;
}

/** By plugin and cluster, since one command may connect more than once. */
const kept = new Map<string, PluginCredential>();

/** Runs the plugin only if its last credential has expired, or is the one that the server has `refused`. */
export async function pluginCredential(
  plugin: ExecPlugin,
  cluster: Cluster,
  refused?: PluginCredential,
): Promise<PluginCredential> {
  const key = JSON.stringify([plugin, cluster]);
  const last = kept.get(key);
  if (last && last !== refused && expiryOf(last) > Date.now()) return last;
  const credential = await run(plugin, cluster);
  kept.set(key, credential);
  return credential;
}

export function expiryOf(credential: PluginCredential | undefined): number {
  return Date.parse(credential?.expirationTimestamp ?? '') || Number.POSITIVE_INFINITY;
}
