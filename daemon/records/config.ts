import type { MachineConfig } from '../../shared/api/machine-config.js';
import { API_VERSION } from '../../shared/api/names.js';
import type { Disk } from '../../shared/disk/model.js';
import { readDisk } from '../../shared/disk/read.js';
import { UserError } from '../../shared/errors.js';
import type { OsFamily } from '../../shared/known-files/model.js';
import { withoutHost } from '../../shared/node/resolve.js';
import type { Tree } from '../host/host.js';
import { BOOTSTRAP_ANNOTATIONS, CURRENT_CONFIG, SERVED_CONFIG } from '../paths.js';
import { damaged } from './format.js';
import { readState } from './state.js';

/** A config with its stored form and its disk. */
export class KnownConfig {
  readonly config: MachineConfig;
  readonly bytes: Buffer;
  private readonly os: OsFamily | undefined;
  private read: Disk | undefined;

  constructor(bytes: Buffer, os?: OsFamily) {
    this.os = os;
    this.bytes = bytes;
    this.config = JSON.parse(bytes.toString());
    if (typeof this.config?.metadata?.name !== 'string') throw new UserError('not a MachineConfig');
  }

  get name(): string {
    return this.config.metadata.name;
  }

  get disk(): Disk {
    // A placeholder must never reach a disk.
    this.read ??= readDisk(withoutHost(this.config), this.os);
    return this.read;
  }
}

export function storedForm({ metadata: { name, labels, annotations, ownerReferences }, spec }: MachineConfig): Buffer {
  const metadata = { name, labels, annotations, ownerReferences };
  return Buffer.from(JSON.stringify({ apiVersion: API_VERSION, kind: 'MachineConfig', metadata, spec }));
}

/** What a node that was never managed is on. */
export const NO_CONFIG = new KnownConfig(storedForm({ metadata: { name: '' } }));

/** A node's last two configs, its current one and its target, so that a check for drift decodes nothing again. */
export class KnownConfigs {
  private readonly os: OsFamily | undefined;
  private recent: KnownConfig[] = [];

  constructor(os?: OsFamily) {
    this.os = os;
  }

  in(bytes: Buffer): KnownConfig {
    const known = this.recent.find((each) => each.bytes.equals(bytes)) ?? new KnownConfig(bytes, this.os);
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
    throw damaged(path, '', "Remove it. The daemon then takes the config that the Node's annotation names.");
  }
}

/** What the first boot left says nothing about a node that mcfg has updated since. */
const isUpdated = (tree: Tree): boolean => readState(tree).ledger.config !== undefined;

/**
 * The node's own copy, or the config that the server gave a new node. Upstream's first boot stores that config's OS
 * settings alone as `currentconfig`, under the same name, so the served one wins until the node has been adopted.
 */
export function readCurrent(tree: Tree, configs: KnownConfigs): KnownConfig | undefined {
  const read = (path: string): KnownConfig | undefined =>
    readJson(tree, path, (bytes) => {
      const known = configs.in(bytes);
      return known.disk && known;
    });
  const own = read(CURRENT_CONFIG);
  const { entries, units, accounts } = (own ?? NO_CONFIG).disk;
  const isNew = tree.stat(BOOTSTRAP_ANNOTATIONS) !== undefined;
  if ((!isNew && entries.size + units.size + accounts.size > 0) || isUpdated(tree)) return own;
  const served = read(SERVED_CONFIG);
  return served && (isNew || !own || own.name === served.name) ? served : own;
}

export function readBootstrapAnnotations(tree: Tree): Record<string, string> | undefined {
  if (!tree.stat(BOOTSTRAP_ANNOTATIONS) || isUpdated(tree)) return undefined;
  return readJson(tree, BOOTSTRAP_ANNOTATIONS, (bytes) => {
    const stored: object = JSON.parse(bytes.toString());
    if (Array.isArray(stored) || Object.values(stored).some((value) => typeof value !== 'string'))
      throw new TypeError();
    return { ...stored };
  });
}
