/** The annotation that records which objects a generated MachineConfig was made from. */
import type { MachineConfig } from '../api/machine-config.js';
import { GROUP } from '../api/names.js';
import { parseJson } from '../ignition/json.js';
import { labelOf } from './objects.js';

export const RECORD_ANNOTATION = `${GROUP}/generated-from`;

export interface GeneratedRecord {
  version: 1;
  /** The labels of its objects. */
  objects: string[];
  /**
   * Its pool's uid, if the objects were in a cluster. A missing object counts as deleted only where the pool has this
   * uid: a restore from a backup may bring the configs before their objects.
   */
  pool?: string;
  /** Of what the objects generated. While they generate the same, the config stays as it is. */
  digest: string;
  /** Of what the config holds, if it was taken over with other bytes. */
  kept?: string;
}

/** Up to OpenShift 4.5, the pool's uid stood where `generated` does. */
const GENERATED_NAME = /^9[789]-(.+)-(?:generated|[\da-f-]{36})-(kubelet|containerruntime|registries)(?:-(\d+))?$/;

/** The parts of a generated config's name, or undefined for any other name. */
export function parseGeneratedName(name: string): { pool: string; subject: string; suffix: string } | undefined {
  const [, pool, subject = '', suffix = ''] = GENERATED_NAME.exec(name) ?? [];
  return pool ? { pool, subject, suffix } : undefined;
}

/** The name that one of these configs has from before OpenShift 4.6. It is kept, so that a takeover changes nothing. */
export function olderName(configs: Iterable<MachineConfig>, pool: string, subject: string): string | undefined {
  return [...configs]
    .map(({ metadata }) => metadata.name)
    .find((name) => {
      const parts = name.startsWith('99-') && !name.includes('-generated-') ? parseGeneratedName(name) : undefined;
      return parts?.pool === pool && parts.subject === subject;
    });
}

export function recordOf(config: MachineConfig | undefined): GeneratedRecord | undefined {
  const text = config?.metadata.annotations?.[RECORD_ANNOTATION];
  const { version, objects, digest, pool, kept } = (text && parseJson(text)) || {};
  if (version !== 1 || !Array.isArray(objects) || typeof digest !== 'string') return undefined;
  return {
    version,
    objects: objects.map(String),
    digest,
    pool: pool ? String(pool) : undefined,
    kept: kept ? String(kept) : undefined,
  };
}

/** The labels of the objects that a config was made from, by mcfg's record or else by upstream's owner reference. */
export function madeFrom(config: MachineConfig): string[] {
  const { name, ownerReferences = [] } = config.metadata;
  if (!parseGeneratedName(name)) return [];
  return recordOf(config)?.objects ?? ownerReferences.map((owner) => labelOf({ kind: owner.kind, metadata: owner }));
}
