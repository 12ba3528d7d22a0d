/** A Butane file of `variant: openshift` to the MachineConfig that Butane 0.29 makes of it. */
import type { MachineConfig } from '../api/machine-config.js';
import { API_VERSION, ROLE_LABEL } from '../api/names.js';
import { type Diagnostic, isError } from '../diagnostic.js';
import { quote, type Step } from '../ignition/findings.js';
import { compact, isObject } from '../ignition/json.js';
import { MergeNode } from '../ignition/merge.js';
import { parseIgnition } from '../ignition/parse.js';
import type { JsonObject, Luks } from '../ignition/types.js';
import type { Decoded } from '../text.js';
import { readYamlFile } from '../yaml/parse.js';
import { SPELLING_SCHEMA } from '../yaml/schema.js';
import { type FileEntry, type Tree, withTrees } from './contents.js';
import { BUTANE } from './fields.js';
import { readFields } from './read.js';
import { type BootDevice, bootDeviceEntries, type Filesystem, mountUnit } from './storage.js';
import { type LocalFiles, Translation } from './translation.js';

/** The parts of a document that are looked at here, once its fields are read. */
interface Document {
  metadata?: { name?: string; labels?: Record<string, string> };
  openshift?: { fips?: boolean; kernelArguments?: string[]; kernelType?: string };
  bootDevice?: BootDevice;
  ignition?: object;
  passwd?: { groups?: object[]; users?: { name?: string }[] };
  storage?: { files?: FileEntry[]; trees?: Tree[]; filesystems?: Filesystem[]; luks?: Luks[] };
  systemd?: { units?: object[] };
}

export interface ButaneResult {
  /** Unset if there is an error. */
  config?: MachineConfig;
  /** The config's name, as far as the file could be read. */
  name?: string;
  /** Each has its line, or else a path in the MachineConfig for `lineOf`. */
  diagnostics: Diagnostic[];
  /** The line of the Butane file that a field of the MachineConfig comes from. */
  lineOf(path: string[]): number | undefined;
}

/** The first 4.x release that writes each Ignition spec 3.x, newest first. */
const SPEC_SINCE = [
  { release: 19, spec: 5 },
  { release: 14, spec: 4 },
  { release: 8, spec: 2 },
];
const NEWEST_RELEASE = 22;
const CEX_ARGUMENT = 'rd.luks.key=/etc/luks/cex.key';

function checkHeader({ variant, version }: JsonObject, release: number, translation: Translation): void {
  if (variant !== 'openshift') {
    const given = variant ? `variant ${quote(String(variant))}` : 'a file with no variant';
    translation.error(['variant'], 'invalid-value', `${given} gives no MachineConfig`, 'use variant: openshift');
  } else if (!translation.spec || release > NEWEST_RELEASE) {
    const message = `Butane version ${quote(String(version ?? ''))} is not supported`;
    translation.error(['version'], 'unsupported-version', message, `use 4.8.0 to 4.${NEWEST_RELEASE}.0, ending in .0`);
  }
}

/** What Butane refuses for this variant, since OpenShift's nodes cannot apply it. */
function checkSupported(document: Document, translation: Translation): void {
  const { metadata, openshift, passwd, storage, bootDevice } = document;
  const refuse = (holder: object, path: Step[], message: string, hint = 'remove it'): void =>
    translation.error(translation.stepsOf(holder, ...path), 'invalid-value', message, hint);
  const refuseKeys = (holder: object | undefined, keys: string[], hint?: string): void => {
    for (const key of keys) {
      if (holder && key in holder) refuse(holder, [key], `is not allowed in Butane 4.${translation.release}.0`, hint);
    }
  };
  if (!metadata?.name) translation.error(['metadata', 'name'], 'missing-field', 'is required');
  if (!metadata?.labels?.[ROLE_LABEL]) translation.error(['metadata', 'labels'], 'missing-role', 'has no role label');
  refuseKeys(document, ['kernelArguments'], 'move the arguments to openshift.kernel_arguments');
  refuseKeys(document, ['grub']);
  refuseKeys(storage, ['directories', 'links']);
  refuseKeys(passwd, ['groups']);
  if (openshift?.kernelType && !['default', 'realtime'].includes(openshift.kernelType)) {
    refuse(openshift, ['kernelType'], 'must be default or realtime', 'set other types in a MachineConfig');
  }
  for (const file of storage?.files ?? []) {
    const { mode = 0, contents = {} } = file;
    refuseKeys(file, ['append']);
    refuseKeys(contents, ['httpHeaders', ...(translation.release < 10 && contents.compression ? ['compression'] : [])]);
    if (/^(?!data:)./.test(contents.source ?? '')) refuse(contents, ['source'], 'must be a data URL', 'use local');
    if (mode > 0o777 && translation.release >= 10) {
      refuse(file, ['mode'], 'must be at most 0777', 'write the mode in octal, with a leading zero');
    }
  }
  for (const filesystem of storage?.filesystems ?? []) {
    const { format = '' } = filesystem;
    if (['btrfs', 'none'].includes(format)) refuse(filesystem, ['format'], `${format} is not supported`, 'use xfs');
  }
  const userFields = ['name', 'sshAuthorizedKeys', ...(translation.release >= 13 ? ['passwordHash'] : [])];
  for (const user of passwd?.users ?? []) {
    if (user.name !== 'core') refuse(user, ['name'], 'must be core', 'no other user can be configured');
    const others = Object.keys(user).filter((key) => !userFields.includes(key));
    refuseKeys(user, others);
  }
  const root = bootDevice?.luks?.cex ? bootDevice.luks : storage?.luks?.find(({ name }) => name === 'root');
  if (root?.cex?.enabled && !openshift?.kernelArguments?.includes(CEX_ARGUMENT)) {
    refuse(root, ['cex'], 'needs a kernel argument', `add ${CEX_ARGUMENT} to openshift.kernel_arguments`);
  }
}

/** Generated entries come first, and what the file itself says of the same entry overrides them. */
function mergeLists<T extends object>(name: string, generated: object, written: T, translation: Translation): T {
  const configs = [generated, written].map((part) => ({ ignition: { version: '' }, [name]: part }));
  const section = MergeNode.of(configs).child(name);
  const entryOf = (node: MergeNode): unknown => {
    const entry = node.value() as object;
    return node.parts.length > 1 ? translation.track(entry, translation.stepsOf(node.parts.at(-1)?.value)) : entry;
  };
  const lists = Object.keys(generated).map((list) => [list, section.items(list).map(entryOf)]);
  return compact({ ...written, ...Object.fromEntries(lists) });
}

/** FIPS 140-2 does not allow the default cipher. */
function addFipsCipher(volume: Luks): void {
  if (volume.options?.some((option) => /^(?:-c$|--cipher(?:=|$))/.test(option))) return;
  volume.options = [...(volume.options ?? []), '--cipher', 'aes-cbc-essiv:sha256'];
}

function toIgnition(document: Document, translation: Translation): object {
  const { ignition, passwd, systemd = {}, bootDevice = {}, openshift } = document;
  const { trees = [], files = [], ...written } = document.storage ?? {};
  const units = (written.filesystems ?? []).flatMap((filesystem) => {
    const { withMountUnit } = filesystem;
    delete filesystem.withMountUnit;
    return withMountUnit ? mountUnit(filesystem, written.luks ?? [], translation) : [];
  });
  const listed = { ...written, files: withTrees(files, trees, translation) };
  const storage = mergeLists('storage', bootDeviceEntries(bootDevice, translation), listed, translation);
  if (openshift?.fips && translation.release < 20) storage.luks?.forEach(addFipsCipher);
  return compact({
    ignition: { ...ignition, version: `3.${translation.spec}.0` },
    passwd,
    storage,
    systemd: mergeLists('systemd', { units }, systemd, translation),
  });
}

function toMachineConfig(document: Document, translation: Translation): MachineConfig {
  const config = translation.track(toIgnition(document, translation), []);
  const spec = translation.track({ config, ...document.openshift }, ['openshift']);
  const { name = '', labels } = document.metadata ?? {};
  return { apiVersion: API_VERSION, kind: 'MachineConfig', metadata: { name, labels }, spec } as MachineConfig;
}

export function translateButane(file: Decoded, files: LocalFiles): ButaneResult {
  const yaml = readYamlFile(file, SPELLING_SCHEMA);
  const index = yaml.documents.findIndex((document) => document !== null);
  const written = yaml.documents[index];
  const header = isObject(written) ? written : {};
  const lineInFile = (path: string[]): number | undefined => yaml.lineOf(index, path);
  const diagnostics = yaml.diagnostics.map(
    (each): Diagnostic => (each.code === 'repeated-key' ? { ...each, severity: 'error' } : each),
  );
  if (diagnostics.some(isError)) return { diagnostics, lineOf: lineInFile };
  const second = yaml.documents.findIndex((document, at) => at > index && document !== null);
  if (second !== -1) {
    const problem = { message: 'Butane reads only the first document of a file', hint: 'give each a file of its own' };
    diagnostics.push({ severity: 'warning', code: 'ignored-document', ...problem, line: yaml.lineOf(second, []) });
  }

  const release = Number(/^4\.([1-9]\d?)\.0$/.exec(String(header.version))?.[1]);
  const spec = SPEC_SINCE.find((row) => row.release <= release)?.spec ?? 0;
  const translation = new Translation(release, spec, files, lineInFile);
  checkHeader(header, release, translation);
  const document: Document | undefined = translation.failed ? undefined : readFields(BUTANE, header, [], translation);
  if (document) checkSupported(document, translation);
  const config = document && toMachineConfig(document, translation);
  const invalid = config && !translation.failed ? parseIgnition(config.spec?.config).diagnostics.filter(isError) : [];
  const name = isObject(header.metadata) && header.metadata.name ? String(header.metadata.name) : undefined;
  return {
    config: translation.failed || invalid.length > 0 ? undefined : config,
    name,
    diagnostics: [...diagnostics, ...translation.diagnostics, ...invalid].map((each) => ({ ...each, config: name })),
    lineOf: (path) => lineInFile(translation.stepsOf(config, ...path).map(String)),
  };
}
