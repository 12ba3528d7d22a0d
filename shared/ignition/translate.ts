import { type Checked, collectFindings, Place, quote } from './findings.js';
import { compact } from './json.js';
import { octal, PERMISSION_BITS } from './modes.js';
import { cleanPath } from './paths.js';
import { checkRules } from './rules/config.js';
import { checkEach } from './rules/context.js';
import { SECTORS_PER_MIB } from './rules/disks.js';
import { checkEachNode } from './rules/nodes.js';
import { nameOf } from './rules/units.js';
import { placeInSource } from './source-path.js';
import { foldUnits, foldUsers, lastFiles } from './spec2-repeats.js';
import type {
  DiskDevice,
  ParsedIgnition,
  Partition,
  Spec2Config,
  Spec2File,
  Spec2Node,
  Spec3Config,
  Spec3File,
} from './types.js';
import { RENDERED_VERSION, type SpecVersion } from './versions.js';

/** The config in spec 3.5. There is no `config` if something in it has no such form. */
export function toSpec3(parsed: ParsedIgnition): Checked<Spec3Config> {
  return collectFindings((root) => translate(parsed, root));
}

/**
 * As `toSpec3`, but the result is only a best effort if an error was reported. If parsing failed, checking the result
 * against spec 3.5 would only repeat those errors.
 */
export function translate(parsed: ParsedIgnition, root: Place, { wellFormed = true } = {}): Spec3Config {
  const config = parsed.major === 2 ? fromSpec2(parsed.config, root) : withVersion(parsed.config, RENDERED_VERSION);
  const newer = parsed.version > RENDERED_VERSION.name;
  if (newer) refuseSpecialModes(config, root, RENDERED_VERSION);
  if (wellFormed && (newer || parsed.major === 2))
    recheck(config, RENDERED_VERSION, placeInSource(parsed, config, root));
  return config;
}

export function withVersion(config: Spec3Config, { name }: SpecVersion): Spec3Config {
  return { ...config, ignition: { ...config.ignition, version: name } };
}

/** Checks a converted config against its new version. Its warnings were given when it was parsed. */
export function recheck(config: Spec3Config, version: SpecVersion, place: Place): void {
  const errors = Place.root((finding) => {
    if (finding.severity === 'error') place.report(finding);
  });
  checkRules({ major: 3, version: version.name, config }, errors, { version, scanText: false });
}

/** Before spec 3.6, Ignition accepts a setuid, setgid or sticky bit and leaves it unset. */
export function refuseSpecialModes(config: Spec3Config, root: Place, version: SpecVersion): void {
  checkEachNode(config, root, ({ mode = 0 }, place) => {
    if (mode <= PERMISSION_BITS) return;
    const message = `spec ${version.name} cannot hold the setuid, setgid or sticky bit of mode ${octal(mode)}`;
    place.at('mode').error('not-in-version', message, 'use a mode of at most 0777');
  });
}

function fromSpec2(config: Spec2Config, root: Place): Spec3Config {
  const { ignition, passwd, storage = {}, systemd } = config;
  reportLosses(config, root);
  const references = compact({ merge: ignition.config?.append, replace: ignition.config?.replace });
  const users = foldUsers(passwd?.users ?? [], root.at('passwd').at('users'), ignition.version === '2.0.0');
  return compact({
    ignition: compact({ ...ignition, config: references, version: RENDERED_VERSION.name }),
    passwd: compact({ groups: passwd?.groups, users }),
    storage: compact({
      directories: storage.directories?.map(translateNode),
      disks: storage.disks?.map((disk, index) => translateDisk(disk, root.at('storage').at('disks').at(index))),
      files: lastFiles(storage.files ?? [], root.at('storage').at('files')).map(translateFile),
      links: storage.links?.map(translateNode),
      raid: storage.raid,
    }),
    systemd: compact({ units: foldUnits(systemd?.units ?? [], root.at('systemd').at('units')) }),
  });
}

function reportLosses(config: Spec2Config, root: Place): void {
  const refuseUnit = (_: unknown, place: Place): void =>
    place.error('no-spec3-form', 'spec 3 has no networkd section', 'write it as a file under /etc/systemd/network');
  checkEach(config.networkd?.units, root.at('networkd').at('units'), refuseUnit, nameOf);
  checkEach(config.storage?.filesystems, root.at('storage').at('filesystems'), ({ name }, place) => {
    if (name === 'root')
      place.warn('dropped-field', 'the declaration of the root filesystem is dropped, with any wipe');
    else place.error('no-spec3-form', `the filesystem ${quote(name)} has no mount path, which spec 3 needs`);
  });
  checkEachNode(config, root, ({ filesystem = 'root' }, place) => {
    if (filesystem === 'root') return;
    const message = `filesystem ${quote(filesystem)} is dropped, so the path is taken on the root filesystem`;
    place.at('filesystem').warn('dropped-field', message, 'write filesystem: root and the full path');
  });
}

function translateNode<T extends Spec2Node>({ filesystem: _, ...node }: T): Omit<T, 'filesystem'> {
  return { ...node, path: cleanPath(node.path) };
}

/** Spec 2 overwrites unless told otherwise, and cannot tell an empty source from none. */
function translateFile({ path, mode, user, group, overwrite = true, append, contents }: Spec2File): Spec3File {
  const file: Spec3File = { path: cleanPath(path), overwrite: overwrite && !append };
  if (mode !== undefined) file.mode = mode;
  if (user) file.user = user;
  if (group) file.group = group;
  const resource = contents?.source === undefined ? { ...contents, source: '' } : contents;
  if (append) file.append = [resource];
  else file.contents = resource;
  return file;
}

function translateDisk(disk: DiskDevice, place: Place): DiskDevice {
  const partitions = disk.partitions?.map((partition, i) =>
    translatePartition(partition, place.at('partitions').at(i)),
  );
  return compact({ ...disk, partitions });
}

function translatePartition({ size, start, ...partition }: Partition, place: Place): Partition {
  const inMiB = (field: string, sectors: number | undefined, given: number | undefined): number | undefined => {
    if (sectors === undefined) return given;
    const at = place.at(field);
    if (given !== undefined) at.error('conflicting-fields', `${field} and ${field}MiB are both set`);
    else if (sectors % SECTORS_PER_MIB !== 0) at.error('no-spec3-form', `${field} is not a whole number of MiB`);
    else at.warn('assumed-sector-size', `${field} is converted to MiB, taking a sector as 512 bytes`);
    return sectors / SECTORS_PER_MIB;
  };
  const sizeMiB = inMiB('size', size, partition.sizeMiB);
  return compact({ ...partition, sizeMiB, startMiB: inMiB('start', start, partition.startMiB) });
}
