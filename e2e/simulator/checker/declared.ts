/** Reads what a rendered config puts on a node, from Ignition's specification and without the product's reader. */
import { posix } from 'node:path';
import { gunzipSync } from 'node:zlib';
import type { MachineConfig, MachineConfigSpec } from '../../../shared/api/machine-config.js';
import { selects } from './policy.js';

export const UNIT_DIRECTORY = '/etc/systemd/system';

export type Entry =
  | { kind: 'file'; mode: number; contents: Buffer; mayBeAbsent?: boolean }
  | { kind: 'directory'; mode: number }
  | { kind: 'link'; target: string; hard?: boolean };

export interface Declared {
  /** By path. */
  entries: Map<string, Entry>;
  /** By unit, where the config says. */
  enabled: Map<string, boolean>;
  sshKeys: { user: string; key: string }[];
  kernelArguments: string[];
  image: string;
}

interface Source {
  source?: string;
  compression?: string;
}

interface Unit {
  name: string;
  contents?: string;
  dropins?: { name: string; contents?: string }[];
  mask?: boolean;
  enabled?: boolean;
  /** Spec 2 only. */
  enable?: boolean;
}

/** The fields of spec 2 and spec 3 that reach a disk. `append` is a flag in the first and a list in the second. */
interface Ignition {
  storage?: {
    files?: { path: string; mode?: number; contents?: Source; append?: boolean | Source[] }[];
    directories?: { path: string; mode?: number }[];
    links?: { path: string; target: string; hard?: boolean }[];
  };
  systemd?: { units?: Unit[] };
  networkd?: { units?: Unit[] };
  passwd?: { users?: { name: string; sshAuthorizedKeys?: string[]; shouldExist?: boolean }[] };
}

/** A data URL, as RFC 2397 has it. */
function bytesOf({ source, compression }: Source = {}): Buffer {
  if (!source) return Buffer.alloc(0);
  const [, header = '', data] = /^data:([^,]*),(.*)$/s.exec(source) ?? [];
  if (data === undefined) throw new Error('a file has a source that is no data URL');
  const unescaped = Buffer.from(data)
    .toString('latin1')
    .replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  const bytes = Buffer.from(unescaped, header.endsWith(';base64') ? 'base64' : 'latin1');
  return compression ? gunzipSync(bytes) : bytes;
}

function readStorage(
  { entries }: Declared,
  { directories = [], files = [], links = [] }: Ignition['storage'] = {},
): void {
  const tidy = (path: string): string => posix.resolve('/', path);
  for (const { path, mode = 0o755 } of directories) entries.set(tidy(path), { kind: 'directory', mode });
  for (const { path, mode, contents, append } of files) {
    const earlier = append === true ? entries.get(tidy(path)) : undefined;
    const base = earlier?.kind === 'file' ? earlier : undefined;
    const more = Array.isArray(append) ? append : [];
    // What is appended to a file of the OS has no known result.
    if (append === true ? !base : more.length > 0 && !contents?.source) continue;
    const parts = [...(base ? [base.contents] : []), bytesOf(contents), ...more.map(bytesOf)];
    entries.set(tidy(path), { kind: 'file', mode: mode ?? base?.mode ?? 0o644, contents: Buffer.concat(parts) });
  }
  for (const { path, target, hard } of links) entries.set(tidy(path), { kind: 'link', target, hard });
}

function readUnits({ entries, enabled }: Declared, directory: string, units: Unit[] = []): void {
  const text = (contents = ''): Entry => ({
    kind: 'file',
    mode: 0o644,
    contents: Buffer.from(contents),
    mayBeAbsent: !contents,
  });
  for (const unit of units) {
    const path = `${directory}/${unit.name}`;
    if (unit.contents) entries.set(path, text(unit.contents));
    for (const { name, contents } of unit.dropins ?? []) entries.set(`${path}.d/${name}`, text(contents));
    if (unit.enabled !== undefined || unit.enable) enabled.set(unit.name, unit.enabled ?? true);
  }
  for (const { name, mask } of units)
    if (mask) entries.set(`${directory}/${name}`, { kind: 'link', target: '/dev/null' });
}

/** At white space outside double quotes, as the kernel splits them. */
export const splitArguments = (text: string | null): string[] => text?.match(/("[^"]*"?|[^\s"])+/g) ?? [];

function readLayer(declared: Declared, { config, kernelArguments, osImageURL, host }: MachineConfigSpec): void {
  const withoutNulls = (_: string, value: unknown): unknown => value ?? undefined;
  const { storage, systemd, networkd, passwd }: Ignition = JSON.parse(JSON.stringify(config ?? {}), withoutNulls);
  for (const { name: user, sshAuthorizedKeys = [], shouldExist } of passwd?.users ?? []) {
    const keys = shouldExist === false ? [] : sshAuthorizedKeys.flatMap((each) => each.split('\n'));
    declared.sshKeys.push(...keys.map((key) => ({ user, key: key.trim() })));
  }
  declared.kernelArguments.push(...(kernelArguments ?? []).flatMap(splitArguments));
  declared.image = osImageURL || declared.image;
  readStorage(declared, storage);
  readUnits(declared, UNIT_DIRECTORY, systemd?.units);
  readUnits(declared, '/etc/systemd/network', networkd?.units);
  for (const { path, text, mode = 0o644 } of host?.files ?? []) {
    // The checker knows no values, so it says nothing of a file that has one.
    if (text.includes('$(values.')) declared.entries.delete(path);
    else declared.entries.set(path, { kind: 'file', mode, contents: Buffer.from(text) });
  }
}

/** For a node with these labels, or else one in every group. Throws if the config is malformed. */
export function declaredBy({ spec = {} }: MachineConfig, labels?: Record<string, string>): Declared {
  const declared: Declared = { entries: new Map(), enabled: new Map(), sshKeys: [], kernelArguments: [], image: '' };
  const groups = spec.groups?.filter(({ nodeSelector }) => !labels || selects(nodeSelector, labels)) ?? [];
  for (const layer of [spec, ...groups]) readLayer(declared, layer);
  return declared;
}
