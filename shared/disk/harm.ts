/**
 * What a node can do, but is known to be harmed by. Refusals of it ratchet, as Kubernetes' validation does: harm is
 * refused when a change introduces it, and stays a warning if the nodes run it already or an annotation allows it.
 */
import { createHash } from 'node:crypto';
import { allows, withWayToAllow } from '../api/allow.js';
import type { MachineConfig } from '../api/machine-config.js';
import { UserError } from '../errors.js';
import { decodeContents } from '../ignition/data-url.js';
import { describeDecimalMode, looksDecimal } from '../ignition/modes.js';
import { parseIgnition } from '../ignition/parse.js';
import type { ParsedIgnition, Resource } from '../ignition/types.js';
import { fileHarms } from '../known-files/check.js';
import { loginProblems } from './logins.js';
import type { Disk } from './model.js';
import { MASK_TARGET, nodePath, SYSTEMD_DIRECTORY } from './paths.js';
import { readDisk } from './read.js';
import { type DiskProblem, problemAt } from './refusals.js';
import { loadUnits } from './unit-loading.js';

/** Undefined if `read` throws a UserError, which has had a diagnostic of its own. */
export function unlessInvalid<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

function hashHarm(path: string, field: string, resource: Resource | undefined): DiskProblem[] {
  const [, algorithm, digest] = /^(sha256|sha512)-(.*)$/s.exec(resource?.verification?.hash ?? '') ?? [];
  const bytes = resource?.source && algorithm && unlessInvalid(() => decodeContents(resource));
  const actual = bytes && createHash(algorithm).update(bytes).digest('hex');
  if (!actual || actual === digest?.toLowerCase()) return [];
  const message = 'the contents do not match their verification hash, so a new node would not boot';
  return [
    {
      ...problemAt(nodePath(path), [field, 'verification', 'hash'], 'hash-mismatch', message),
      identity: `${path} ${actual}`,
    },
  ];
}

function* modeHarms({ entries }: Disk): Generator<DiskProblem> {
  for (const entry of entries.values()) {
    if (entry.kind === 'link' || !looksDecimal(entry.mode)) continue;
    const { message, hint } = describeDecimalMode(entry.mode);
    yield problemAt(entry.path, ['mode'], 'decimal-mode', message, hint);
  }
}

/** Without one of these, a node runs no pods or lets nobody in. */
export const VITAL_UNITS = ['kubelet', 'crio', 'containerd', 'sshd', 'ssh'].map((name) => `${name}.service`);

/** Masking a runtime or sshd is a usual way to choose another, or none. Nothing replaces the kubelet. */
function* unitHarms(disk: Disk): Generator<DiskProblem> {
  yield* loadUnits(disk, VITAL_UNITS).flatMap(({ fault }) => fault ?? []);
  const path = `${SYSTEMD_DIRECTORY}/kubelet.service`;
  const entry = disk.entries.get(path);
  const isMasked = entry?.kind === 'link' && entry.target === MASK_TARGET;
  if (isMasked) yield problemAt(path, ['mask'], 'stops-kubelet', 'the kubelet is masked', 'remove the mask');
}

/** `ignition` is the config that the disk was read from. */
export function harmsOf(disk: Disk, ignition?: ParsedIgnition['config']): DiskProblem[] {
  const hashes = (ignition?.storage?.files ?? []).flatMap(({ path, contents, append }) => [
    ...hashHarm(path, 'contents', contents),
    ...(Array.isArray(append) ? append.flatMap((part) => hashHarm(path, 'append', part)) : []),
  ]);
  return [...hashes, ...modeHarms(disk), ...loginProblems(disk), ...unitHarms(disk), ...fileHarms(disk)];
}

export function harmsOfConfig(config: MachineConfig, disk = readDisk(config)): DiskProblem[] {
  return harmsOf(disk, parseIgnition(config.spec?.config).config?.config);
}

const identify = ({ code, message, identity }: DiskProblem): string => `${code} ${identity ?? message}`;

/** Those of `harms` that would be new to nodes which run these configs. */
export function introducedHarms<T extends DiskProblem>(harms: T[], running: MachineConfig[]): T[] {
  if (harms.length === 0) return [];
  const before = running.flatMap((config) => unlessInvalid(() => ({ config, disk: readDisk(config) })) ?? []);
  const standing = new Set(before.flatMap(({ config, disk }) => harmsOfConfig(config, disk)).map(identify));
  return harms.filter(
    (harm) =>
      !standing.has(identify(harm)) && (!harm.harmsOnlyAfter || before.some(({ disk }) => harm.harmsOnlyAfter?.(disk))),
  );
}

/**
 * What a node on `from` refuses in `to`. A config that a pool owns has passed its controller, which knows more than
 * one node does: the same harm is new to a node that joins, and to one that goes back to an earlier config.
 */
export function harmsToRefuse(from: MachineConfig, to: MachineConfig): DiskProblem[] {
  if (to.metadata.ownerReferences?.some(({ kind }) => kind === 'MachineConfigPool')) return [];
  const harms = harmsOfConfig(to).filter(({ code }) => !allows(to, code));
  return introducedHarms(harms, [from]).map((harm) => ({ ...harm, hint: withWayToAllow(harm.hint, harm.code) }));
}
