import { createHash } from 'node:crypto';
import type { MachineConfig } from '../shared/api/machine-config.js';
import { API_VERSION } from '../shared/api/names.js';
import type { Disk } from '../shared/disk/model.js';
import { readDisk } from '../shared/disk/read.js';
import { UserError } from '../shared/errors.js';

/** A config with its stored form and its disk. Equal configs share one, however many daemons a process runs. */
export class KnownConfig {
  readonly config: MachineConfig;
  readonly bytes: Buffer;
  private read: Disk | undefined;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.config = JSON.parse(bytes.toString());
    if (typeof this.config?.metadata?.name !== 'string') throw new UserError('not a MachineConfig');
  }

  get name(): string {
    return this.config.metadata.name;
  }

  get disk(): Disk {
    this.read ??= readDisk(this.config);
    return this.read;
  }
}

const byDigest = new Map<string, WeakRef<KnownConfig>>();
const byObject = new WeakMap<MachineConfig, KnownConfig>();

export function configIn(bytes: Buffer): KnownConfig {
  const digest = createHash('sha256').update(bytes).digest('base64');
  const cached = byDigest.get(digest)?.deref();
  if (cached) return cached;
  for (const [key, reference] of byDigest) if (!reference.deref()) byDigest.delete(key);
  const known = new KnownConfig(bytes);
  byDigest.set(digest, new WeakRef(known));
  byObject.set(known.config, known);
  return known;
}

export function knownConfig(config: MachineConfig): KnownConfig {
  let known = byObject.get(config);
  if (!known) {
    const { name, labels, annotations } = config.metadata;
    const metadata = { name, labels, annotations };
    const stored = { apiVersion: API_VERSION, kind: 'MachineConfig', metadata, spec: config.spec };
    known = configIn(Buffer.from(JSON.stringify(stored)));
    byObject.set(config, known);
  }
  return known;
}

/** What a node that was never managed is on. */
export const NO_CONFIG = knownConfig({ metadata: { name: '' } });
