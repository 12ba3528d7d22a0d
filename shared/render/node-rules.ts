/** What one source may not say, although Ignition accepts it, because a running node cannot do it. */
import { EXTENSION_NAMES, KERNEL_TYPES, type MachineConfigSpec } from '../api/machine-config.js';
import { FIRST_BOOT_SECTIONS, type FirstBootSection, overrideAdvice } from '../api/machine-configuration.js';
import { argumentName, plainName } from '../disk/paths.js';
import { UserError } from '../errors.js';
import type { Code } from '../ignition/codes.js';
import { isDataUrl } from '../ignition/data-url.js';
import { type Place, quote } from '../ignition/findings.js';
import { ALL_MODE_BITS, describeDecimalMode, looksDecimal, octal, PERMISSION_BITS } from '../ignition/modes.js';
import { cleanPath, PathSet, unitPath } from '../ignition/paths.js';
import { checkEach, isLongerThan, type RuleContext } from '../ignition/rules/context.js';
import { checkEachNode, pathOf } from '../ignition/rules/nodes.js';
import { nameOf } from '../ignition/rules/units.js';
import type { JsonObject, ParsedIgnition, Spec2File, Spec3Config, Spec3File, Unit, User } from '../ignition/types.js';
import { CONFIG_LIMITS } from '../limits.js';
import type { ContentsChecker } from './contents-rules.js';

/** The fields of a MachineConfig beside its Ignition config. */
export function checkOsSettings(spec: MachineConfigSpec, place: Place): void {
  if (spec.kernelType && !KERNEL_TYPES.includes(spec.kernelType)) {
    place.at('kernelType').error('invalid-kernel-type', `${quote(spec.kernelType)} is not a kernel type`);
  }
  checkEach(spec.extensions ?? [], place.at('extensions'), (name, at) => {
    if (!EXTENSION_NAMES.includes(name)) at.error('unknown-extension', `${quote(name)} is not a known extension`);
  });
  checkEach(spec.kernelArguments ?? [], place.at('kernelArguments'), (item, at) => {
    if (!item.trim()) at.warn('odd-kernel-argument', 'the kernel argument is empty', 'remove it');
  });
}

export function checkForNodes({ config }: ParsedIgnition, root: Place, contents: ContentsChecker): void {
  checkEachNode(config, root, ({ path, mode }, place, list) => {
    checkPathOnNode(path, place.at('path'));
    if (mode !== undefined) checkMode(mode, list === 'files', place.at('mode'));
  });
  const files = root.at('storage').at('files');
  checkEach<Spec2File | Spec3File>(config.storage?.files, files, (file, at) => checkFile(file, at, contents), pathOf);
  checkEach(config.systemd?.units, root.at('systemd').at('units'), checkUnitNames, nameOf);
  const checkUserName = ({ name, shouldExist }: User, at: Place): void => {
    if (shouldExist !== false) checkName(name, at, 'invalid-value', () => argumentName(name, 'user'));
  };
  checkEach(config.passwd?.users, root.at('passwd').at('users'), checkUserName, nameOf);
}

function hintFor({ path, override, onlyWarn }: FirstBootSection): string | undefined {
  if (override) return `to add it to a pool that has nodes, ${overrideAdvice(override)}`;
  if (onlyWarn) return 'replace the nodes to apply it';
  return path[0] === 'kernelArguments' ? 'use spec.kernelArguments of the MachineConfig' : undefined;
}

/** What only Ignition applies, at a node's first boot. */
export function warnOfFirstBoot({ major, config }: ParsedIgnition, root: Place): void {
  for (const each of FIRST_BOOT_SECTIONS) {
    const [section, field] = each.path;
    if (!(config as unknown as Record<string, JsonObject | undefined>)[section]?.[field]) continue;
    root.at(section).at(field).warn('first-boot-only', `${section}.${field} only reaches new nodes`, hintFor(each));
  }
  const checkUser = ({ name, sshAuthorizedKeys, passwordHash, ...others }: User, place: Place): void => {
    // Translation refuses another user than core in spec 2.
    if (!name || (major === 2 && name !== 'core')) return;
    const [field] = Object.keys(others);
    if (field) place.at(field).warn('first-boot-only', `${field} only reaches new nodes`);
    else if (name !== 'core' && !sshAuthorizedKeys && !passwordHash) {
      place.warn('first-boot-only', 'a user is only created on new nodes');
    }
  };
  checkEach(config.passwd?.users, root.at('passwd').at('users'), checkUser, nameOf);
}

export function checkPathOnNode(path: string, place: Place): void {
  const { nameBytes } = CONFIG_LIMITS;
  if (cleanPath(path) === '/')
    place.error('invalid-path', 'the root directory cannot be managed', 'use a path below it');
  else if (path.includes('\0')) place.error('invalid-path', 'the path holds a NUL character', 'remove it');
  else if (isLongerThan(path, nameBytes) && path.split('/').some((name) => isLongerThan(name, nameBytes))) {
    place.error('invalid-path', `a name in the path is longer than ${nameBytes} bytes`, 'shorten it');
  }
}

/** A mode that lacks its zero and has no special bit is harm, which is judged in the merge. */
export function checkMode(mode: number, isFile: boolean, place: Place): void {
  if (mode <= PERMISSION_BITS || mode > ALL_MODE_BITS) return;
  if (looksDecimal(mode)) {
    const { message, hint } = describeDecimalMode(mode);
    if (isFile) place.error('decimal-mode', message, hint);
    return;
  }
  const effect = isFile ? 'which a file cannot be given' : 'which Ignition leaves unset on a new node';
  const message = `mode ${mode} (${octal(mode)}) has a setuid, setgid or sticky bit, ${effect}`;
  place[isFile ? 'error' : 'warn']('special-mode', message);
}

function checkFile(file: Spec2File | Spec3File, place: Place, checker: ContentsChecker): void {
  const { contents, append, overwrite } = file;
  if (append) place.at('append').warn('append-unsupported', 'running nodes refuse a file with append');
  else if (overwrite === false) {
    place
      .at('overwrite')
      .warn('overwrite-ignored', 'overwrite: false is ignored on running nodes, which replace the file');
  }
  if (Array.isArray(append)) checkEach(append, place.at('append'), (part, at) => checker.check(part, at));
  if (!contents?.source) return;
  if (isDataUrl(contents.source)) checker.check(contents, place.at('contents'));
  else if (/^(?!data:)[a-z\d]+:/i.test(contents.source)) {
    place.at('contents').at('source').warn('remote-source', 'the source is remote, and running nodes fetch nothing');
  }
}

function checkUnitNames({ name, dropins }: Unit, place: Place): void {
  checkName(name, place, 'invalid-unit-name', () => argumentName(name, 'unit'));
  const checkDropin = (dropin: { name: string }, at: Place): void =>
    checkName(dropin.name, at, 'invalid-unit-name', () => plainName(dropin.name, 'drop-in'));
  checkEach(dropins, place.at('dropins'), checkDropin, nameOf);
}

/** `accept` is the test that a node puts the name to, which throws a UserError. */
function checkName(name: string, owner: Place, code: Code, accept: () => string): void {
  if (isLongerThan(name, CONFIG_LIMITS.nameBytes)) {
    owner.at('name').error(code, `the name is longer than ${CONFIG_LIMITS.nameBytes} bytes`);
    return;
  }
  try {
    if (name) accept();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    owner.at('name').error(code, error.message, error.hint);
  }
}

/** A file cannot also be the directory of something else, and a mask takes its unit's path. */
export function checkLayout(config: Spec3Config, root: Place, originOf?: RuleContext['originOf']): void {
  const files = new PathSet(config.storage?.files?.map(pathOf));
  const masks = new Set(config.systemd?.units?.filter(({ mask }) => mask).map(({ name }) => unitPath(name)));
  const checkParents = (path: string, place: Place): void => {
    const file = files.above(path);
    if (file === undefined) return;
    place.error('path-conflict', `the path is under ${quote(file)}${originOf?.(file) ?? ''}, which is a file`);
  };
  checkEachNode(config, root, ({ path }, place) => {
    checkParents(path, place.at('path'));
    if (masks.has(path)) place.at('path').warn('path-conflict', 'the mask of a unit takes the same path');
  });
  const checkUnit = ({ name, contents, dropins }: Unit, place: Place): void => {
    const dropin = dropins?.find((entry) => entry.contents);
    if (contents || dropin) checkParents(unitPath(name, dropin?.name), place.at('name'));
  };
  checkEach(config.systemd?.units, root.at('systemd').at('units'), checkUnit, nameOf);
}
