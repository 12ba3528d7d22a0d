import { isUtf8 } from 'node:buffer';
import type { SecretReference } from '../../shared/api/host.js';
import type { Secret } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { Secrets } from '../../shared/api/resources.js';
import { CONFIG_LIMITS } from '../../shared/limits.js';
import { type SecretStore, secretsOf } from '../../shared/node/secrets.js';
import { sleep } from '../../shared/runtime/backoff.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { Informer } from '../../shared/runtime/informer.js';
import type { Logger } from '../../shared/runtime/log.js';
import { ownNamespace } from '../../shared/runtime/namespace.js';

/** Nothing announces a change of RBAC. */
const FORBIDDEN_RETRY_MS = 10_000;
const REMEMBERED_VALUES = 20;

/**
 * Watches each Secret that a config names, and no other. A value keeps the version under which this process first saw
 * it, so a write to a Secret's metadata, or to another of its keys, renders nothing new.
 */
export class SecretWatches implements SecretStore {
  private readonly namespace = ownNamespace();
  private readonly watches = new Map<string, Informer<Secret>>();
  /** By Secret and key, oldest first. */
  private readonly seen = new Map<string, { version: string; base64: string }[]>();

  constructor(
    private readonly options: { client: KubeClient; log: Logger; signal: AbortSignal },
    private readonly onChange: () => void,
  ) {}

  /** Resolves once the Secrets of these configs have been read. */
  async follow(configs: readonly MachineConfig[]): Promise<void> {
    const secrets = configs.filter(({ spec }) => spec?.host ?? spec?.groups).flatMap(secretsOf);
    await Promise.all(secrets.map(([, { name }]) => this.watch(name).synced));
  }

  present({ name, key }: SecretReference): { version?: string; fault?: string } {
    const watch = this.watches.get(name);
    const { metadata, data = {} } = watch?.get(name, this.namespace) ?? {};
    const base64 = Object.hasOwn(data, key) ? data[key] : undefined;
    const secret = `the Secret ${name} in ${this.namespace}`;
    if (!watch?.isListed) return { fault: `the controller may not read ${secret}` };
    if (!metadata) return { fault: `${secret} does not exist` };
    if (base64 === undefined) return { fault: `${secret} has no key ${key}` };

    const seen = this.seen.get(`${name}/${key}`) ?? [];
    const known = seen.find((each) => each.base64 === base64);
    if (known) return { version: known.version };
    const bytes = Buffer.from(base64, 'base64');
    if (!isUtf8(bytes)) return { fault: `the key ${key} of ${secret} is not UTF-8 text` };
    if (bytes.length > CONFIG_LIMITS.secretBytes)
      return { fault: `the key ${key} of ${secret} is larger than ${CONFIG_LIMITS.secretBytes} bytes` };
    const version = `${metadata.uid}/${metadata.resourceVersion}`;
    this.seen.set(`${name}/${key}`, [...seen, { version, base64 }].slice(-REMEMBERED_VALUES));
    return { version };
  }

  valueAt(secret: SecretReference): string | undefined {
    this.present(secret);
    const known = this.seen.get(`${secret.name}/${secret.key}`)?.find(({ version }) => version === secret.version);
    return known && Buffer.from(known.base64, 'base64').toString();
  }

  private watch(name: string): Informer<Secret> {
    const known = this.watches.get(name);
    if (known) return known;
    const { client, log, signal } = this.options;
    const selection = { namespace: this.namespace, fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}` };
    const untilServed = (): Promise<void> => sleep(FORBIDDEN_RETRY_MS, signal);
    const watch = new Informer(client, Secrets, { ...selection, log, signal, untilServed });
    watch.onChange(this.onChange);
    this.watches.set(name, watch);
    return watch;
  }
}
