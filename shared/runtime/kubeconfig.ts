import { existsSync, readFileSync } from 'node:fs';
import type { OutgoingHttpHeaders } from 'node:http';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
// The package's index would also load every generated API class.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { User } from '@kubernetes/client-node/dist/config_types.js';
import yaml from 'js-yaml';
import { errorCode, messageOf, UserError } from '../errors.js';
import type { ExecPlugin } from './credential-plugin.js';

const HINT = 'Give --kubeconfig or set KUBECONFIG, as for kubectl.';

interface RawUser {
  token?: string;
  tokenFile?: string;
  'auth-provider'?: unknown;
  'as-uid'?: string;
  'as-groups'?: string[];
  'as-user-extra'?: Record<string, string[]>;
}

/** With the headers for those impersonation settings that the library drops. */
export interface KubeconfigUser extends User {
  headers?: OutgoingHttpHeaders;
}

function impersonationHeaders(user: RawUser): OutgoingHttpHeaders {
  const extras = Object.entries(user['as-user-extra'] ?? {});
  return Object.fromEntries(
    [
      ['Impersonate-Uid', user['as-uid']],
      ['Impersonate-Group', user['as-groups']],
      ...extras.map(([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, values]),
    ].filter(([, value]) => value),
  );
}

function readKubeconfig(file: string): KubeConfig {
  const config = new KubeConfig();
  try {
    const raw = (yaml.load(readFileSync(file, 'utf8')) ?? {}) as { users?: { user?: RawUser }[] };
    for (const { user } of raw.users ?? []) {
      // The library ignores kubectl's tokenFile, but rereads this form as the token rotates.
      if (!user?.tokenFile || user.token) continue;
      user['auth-provider'] = { name: 'tokenFile', config: { tokenFile: resolve(dirname(file), user.tokenFile) } };
    }
    config.loadFromString(JSON.stringify(raw));
    config.users = config.users.map((user, index): KubeconfigUser => {
      const plugin: ExecPlugin | undefined = user.exec;
      // A bare name is looked for on PATH, and any other is relative to the kubeconfig.
      if (plugin?.command?.includes('/')) plugin.command = resolve(dirname(file), plugin.command);
      return { ...user, headers: impersonationHeaders(raw.users?.[index]?.user ?? {}) };
    });
  } catch (error) {
    // A YAML error's own message quotes the file, which holds credentials.
    const cause =
      error instanceof yaml.YAMLException ? `${error.reason} at line ${error.mark.line + 1}` : messageOf(error);
    const reason = errorCode(error) === 'ENOENT' ? 'no such file' : cause;
    throw new UserError(`cannot read the kubeconfig ${file}: ${reason}`, HINT);
  }
  config.makePathsAbsolute(dirname(resolve(file)));
  return config;
}

function defaultFiles(): string[] {
  const named = process.env.KUBECONFIG?.split(delimiter) ?? [];
  return (named.some(Boolean) ? named : [join(homedir(), '.kube', 'config')]).filter((file) => existsSync(file));
}

/** Whether anything says where a cluster is, when no flag does. */
export function hasDefaultCluster(): boolean {
  return defaultFiles().length > 0 || Boolean(process.env.KUBERNETES_SERVICE_HOST);
}

/** Finds the cluster as kubectl does: the named file, KUBECONFIG's files (the first to set a name wins), or the pod's. */
export function loadKubeconfig(file: string | undefined, context: string | undefined): KubeConfig {
  const parts = (file ? [file] : defaultFiles()).map(readKubeconfig);
  const config = new KubeConfig();
  if (parts.length > 0) {
    config.loadFromOptions({
      clusters: parts.flatMap((part) => part.clusters),
      users: parts.flatMap((part) => part.users),
      contexts: parts.flatMap((part) => part.contexts),
      currentContext: parts.find((part) => part.currentContext)?.currentContext,
    });
  } else if (process.env.KUBERNETES_SERVICE_HOST) {
    config.loadFromCluster();
  } else {
    throw new UserError('no kubeconfig was found', HINT);
  }
  if (context) config.setCurrentContext(context);
  if (config.getCurrentCluster()) return config;

  const problem = config.currentContext
    ? `no cluster for the context "${config.currentContext}"`
    : 'no current context';
  const known = config.contexts.map(({ name }) => name).join(', ');
  throw new UserError(`the kubeconfig has ${problem}`, known ? `Give --context with one of: ${known}.` : HINT);
}
