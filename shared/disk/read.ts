import type { MachineConfig, MachineConfigSpec } from '../api/machine-config.js';
import { describeDiagnostic, isError } from '../diagnostic.js';
import { UserError } from '../errors.js';
import { parseIgnition } from '../ignition/parse.js';
import type { OsFamily } from '../known-files/model.js';
import { preview } from '../node/resolve.js';
import type { Disk, OsSettings } from './model.js';
import { readHost } from './read-host.js';
import { readSpec2 } from './read-spec2.js';
import { readSpec3 } from './read-spec3.js';

/** Splits at ASCII white space outside double quotes, as the kernel does. The quotes stay. */
export function splitKernelArguments(items: readonly string[] | null | undefined): string[] {
  return (items ?? []).flatMap((item) => item.match(/(?:[^ \t\n\v\f\r"]+|"[^"]*"?)+/g) ?? []);
}

/** The config may come from a file that no API server has checked. As in Go, a null item is an empty one. */
function textsOf(spec: MachineConfigSpec, field: 'kernelArguments' | 'extensions'): string[] {
  const items: unknown = spec[field] ?? [];
  if (Array.isArray(items) && items.every((item) => typeof (item ?? '') === 'string')) return items.filter(Boolean);
  throw new UserError(`spec.${field}: must be a list of strings`);
}

export function readOs(spec: MachineConfigSpec): OsSettings {
  const kernelType = spec.kernelType || 'default';
  if (kernelType !== 'default' && kernelType !== 'realtime' && kernelType !== '64k-pages') {
    throw new UserError(
      `spec.kernelType: ${JSON.stringify(kernelType)} is unknown`,
      'use default, realtime or 64k-pages',
    );
  }
  return {
    image: spec.osImageURL ?? '',
    extensionsImage: spec.baseOSExtensionsContainerImage ?? '',
    kernelArguments: splitKernelArguments(textsOf(spec, 'kernelArguments')),
    extensions: [...new Set(textsOf(spec, 'extensions'))].sort(),
    kernelType,
    fips: spec.fips ?? false,
  };
}

/** A node that nothing has been declared for. */
export function emptyDisk(): Disk {
  const host = { edits: new Map(), packages: new Map(), users: new Map() };
  return { specVersion: '3.5.0', entries: new Map(), units: new Map(), accounts: new Map(), ...host, os: readOs({}) };
}

function readSpec(spec: MachineConfigSpec): Disk {
  const disk = { ...emptyDisk(), os: readOs(spec) };
  if (spec.config === undefined || spec.config === null) return disk;
  const { config: parsed, diagnostics } = parseIgnition(spec.config);
  if (!parsed) throw new UserError(diagnostics.filter(isError).slice(0, 5).map(describeDiagnostic).join('; '));
  disk.specVersion = parsed.version;
  if (parsed.major === 2) readSpec2(disk, parsed.config);
  else readSpec3(disk, parsed.config);
  return disk;
}

/**
 * What a node on this config should hold, read in the config's own spec version. One that is not resolved is read for a
 * node in all of its groups, with a placeholder for each value. `os` says where CAs go. Throws UserError.
 */
export function readDisk(config: MachineConfig, os?: OsFamily): Disk {
  const { metadata, spec } = preview(config);
  try {
    const disk = readSpec(spec ?? {});
    if (spec?.host) readHost(disk, spec.host, os);
    return disk;
  } catch (error) {
    if (!(error instanceof UserError) || !metadata.name) throw error;
    throw new UserError(`${metadata.name}: ${error.message}`, error.hint);
  }
}
