/** The files of a MachineConfig as text. Both major specs keep them in the same place. */
import { createHash } from 'node:crypto';
import { parse } from 'smol-toml';
import type { MachineConfig, MachineConfigSpec } from '../api/machine-config.js';
import { attempt } from '../errors.js';
import { decodeContents, encodeDataUrl } from '../ignition/data-url.js';
import { mapsIn } from '../ignition/json.js';
import type { JsonObject } from '../ignition/types.js';

/** Text by path. The order is part of a rendered config's name. */
export type Files = Record<string, string>;

export const IGNITION_VERSION = '3.5.0';

export const parseToml = (text: string): JsonObject | undefined => attempt(() => parse(text));

export function pathsOf(config: MachineConfig | undefined): string[] {
  return mapsIn(config?.spec?.config, 'storage', 'files').map(({ path }) => String(path));
}

/** Undefined if the config has no such file, or one that cannot be decoded, which the checks of a config report. */
export function textOf(config: MachineConfig | undefined, path: string): string | undefined {
  const file = mapsIn(config?.spec?.config, 'storage', 'files').findLast((each) => each.path === path);
  return file && attempt(() => decodeContents(file.contents ?? {}).toString());
}

export function filesOf(config: MachineConfig): Files {
  return Object.fromEntries(pathsOf(config).map((path) => [path, textOf(config, path) ?? '']));
}

/** The spec that upstream writes for these files. */
export function specFor(files: Files, kernelArguments?: string[]): MachineConfigSpec {
  const entries = Object.entries(files).map(([path, text]) => ({
    contents: { compression: '', source: encodeDataUrl(text) },
    mode: 0o644,
    overwrite: true,
    path,
  }));
  const config = {
    ignition: { version: IGNITION_VERSION },
    ...(entries.length > 0 && { storage: { files: entries } }),
  };
  return { config, ...(kernelArguments && { kernelArguments }) };
}

export function digestOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 32);
}
