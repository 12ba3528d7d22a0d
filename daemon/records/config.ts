import type { MachineConfig } from '../../shared/api/machine-config.js';
import { API_VERSION } from '../../shared/api/names.js';
import type { Disk } from '../../shared/disk/model.js';
import { readDisk } from '../../shared/disk/read.js';
import { UserError } from '../../shared/errors.js';
import type { Tree } from '../host/host.js';
import { BOOTSTRAP_ANNOTATIONS, CURRENT_CONFIG, SERVED_CONFIG } from '../paths.js';
import { unreadable } from './state.js';

/** A config with its stored form and its disk. */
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

export function storedForm({ metadata: { name, labels, annotations }, spec }: MachineConfig): Buffer {
  const metadata = { name, labels, annotations };
  return Buffer.from(JSON.stringify({ apiVersion: API_VERSION, kind: 'MachineConfig', metadata, spec }));
}

/** What a node that was never managed is on. */
export const NO_CONFIG = new KnownConfig(storedForm({ metadata: { name: '' } }));

/** A node's last two configs, its current one and its target, so that a check for drift decodes nothing again. */
export class KnownConfigs {
  private recent: KnownConfig[] = [];

  in(bytes: Buffer): KnownConfig {
    const known = this.recent.find((each) => each.bytes.equals(bytes)) ?? new KnownConfig(bytes);
    this.recent = [...new Set([known, ...this.recent])].slice(0, 2);
    return known;
  }

  of(config: MachineConfig): KnownConfig {
    return this.recent.find((each) => each.config === config) ?? this.in(storedForm(config));
  }
}

function readJson<T>(tree: Tree, path: string, parse: (bytes: Buffer) => T): T | undefined {
  const bytes = tree.read(path);
  try {
    return bytes && parse(bytes);
  } catch {
    throw unreadable(path, "Remove it. The daemon then takes the config that the Node's annotation names.");
  }
}

/** Ours or upstream's, or failing that the one that the config server gave a new node. */
export function readCurrent(tree: Tree, configs: KnownConfigs): KnownConfig | undefined {
  const read = (path: string): KnownConfig | undefined => readJson(tree, path, (bytes) => configs.in(bytes));
  return read(CURRENT_CONFIG) ?? read(SERVED_CONFIG);
}

export function readBootstrapAnnotations(tree: Tree): Record<string, string> | undefined {
  return readJson(tree, BOOTSTRAP_ANNOTATIONS, (bytes) => ({ ...JSON.parse(bytes.toString()) }));
}
