/** How configs name Secrets. A rendered config holds the version of each, so a changed value is a new rendered config. */
import type { HostValue, NodeInputs, SecretReference } from '../api/host.js';
import type { MachineConfig } from '../api/machine-config.js';
import { compact, isObject } from '../ignition/json.js';
import { hostFor } from './merge-host.js';
import { usedValues } from './values.js';

/** The controller's view of the Secrets in its namespace. */
export interface SecretStore {
  /** The version of the key's present value, or else why it has none. */
  present(secret: SecretReference): { version?: string; fault?: string };
  /** The value that the key had at the reference's version, if that is still known. */
  valueAt(secret: SecretReference): string | undefined;
}

/** The Secrets that a config defines as values, by the name of the value. It may be a source that nothing has checked. */
export function secretsOf({ spec }: MachineConfig): [name: string, secret: SecretReference][] {
  const isReference = (secret?: SecretReference): secret is SecretReference =>
    isObject(secret) && typeof secret.name === 'string' && typeof secret.key === 'string';
  return [spec, ...(Array.isArray(spec?.groups) ? spec.groups : [])]
    .flatMap((part) => Object.entries<HostValue | null>(part?.host?.values ?? {}))
    .flatMap(([name, value]) =>
      isReference(value?.secret) ? [[name, value.secret] as [string, SecretReference]] : [],
    );
}

const versioned = new WeakMap<MachineConfig, { versions: string; config: MachineConfig }>();

/** The source with the version of each Secret. It stays the same object for as long as they do. */
export function withVersions(
  source: MachineConfig,
  versionOf: (secret: SecretReference) => string | undefined,
): MachineConfig {
  const host = source.spec?.host;
  if (!host?.values) return source;
  const secrets = secretsOf(source).map(([name, secret]) => [name, { ...secret, version: versionOf(secret) }] as const);
  const versions = JSON.stringify(secrets);
  const known = versioned.get(source);
  if (secrets.length === 0 || known?.versions === versions) return known?.config ?? source;
  const values = { ...host.values };
  for (const [name, secret] of secrets) values[name] = { ...values[name], secret: compact(secret) };
  const config = { ...source, spec: { ...source.spec, host: { ...host, values } } };
  versioned.set(source, { versions, config });
  return config;
}

/** The Secrets that the texts of a node's configs use. */
export const secretsUsed = ({ spec = {} }: MachineConfig, { groups }: NodeInputs): SecretReference[] =>
  usedValues(hostFor(spec, groups)).flatMap(({ secret }) => secret ?? []);
