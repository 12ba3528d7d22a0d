/** What Ignition accepts but a running node cannot do, found before any node is drained for it. */
import { argumentName, plainName } from '../disk/paths.js';
import { UserError } from '../errors.js';
import { isDataUrl } from '../ignition/data-url.js';
import { type Place, quote } from '../ignition/findings.js';
import { ALL_MODE_BITS, describeDecimalMode, looksDecimal, octal, PERMISSION_BITS } from '../ignition/modes.js';
import { cleanPath, PathSet, unitPath } from '../ignition/paths.js';
import { checkEach, isLongerThan, type RuleContext } from '../ignition/rules/context.js';
import { checkEachNode, pathOf } from '../ignition/rules/nodes.js';
import { nameOf } from '../ignition/rules/units.js';
import type { JsonObject, ParsedIgnition, Spec2File, Spec3Config, Spec3File, Unit } from '../ignition/types.js';
import { CONFIG_LIMITS } from '../limits.js';
import type { ContentsChecker } from './contents-rules.js';

const FIRST_BOOT_ONLY = [
  ['ignition', 'config'],
  ['kernelArguments', 'shouldExist'],
  ['kernelArguments', 'shouldNotExist'],
  ['passwd', 'groups'],
  ['storage', 'disks'],
  ['storage', 'filesystems'],
  ['storage', 'luks'],
  ['storage', 'raid'],
] as const;

export function checkForNodes({ config }: ParsedIgnition, root: Place, contents: ContentsChecker): void {
  checkEachNode(config, root, ({ path, mode }, place, list) => {
    checkPathOnNode(path, place.at('path'));
    if (mode !== undefined) checkMode(mode, list === 'files', place.at('mode'));
  });
  const files = root.at('storage').at('files');
  checkEach<Spec2File | Spec3File>(config.storage?.files, files, (file, at) => checkFile(file, at, contents), pathOf);
  checkEach(config.systemd?.units, root.at('systemd').at('units'), checkUnitNames, nameOf);
  for (const [section, field] of FIRST_BOOT_ONLY) {
    if (!(config as unknown as Record<string, JsonObject | undefined>)[section]?.[field]) continue;
    const hint = section === 'kernelArguments' ? 'use spec.kernelArguments of the MachineConfig' : undefined;
    root.at(section).at(field).warn('first-boot-only', `${section}.${field} only reaches new nodes`, hint);
  }
}

function checkPathOnNode(path: string, place: Place): void {
  const { nameBytes } = CONFIG_LIMITS;
  if (cleanPath(path) === '/')
    place.error('invalid-path', 'the root directory cannot be managed', 'use a path below it');
  else if (path.includes('\0')) place.error('invalid-path', 'the path holds a NUL character', 'remove it');
  else if (isLongerThan(path, nameBytes) && path.split('/').some((name) => isLongerThan(name, nameBytes))) {
    place.error('invalid-path', `a name in the path is longer than ${nameBytes} bytes`, 'shorten it');
  }
}

function checkMode(mode: number, isFile: boolean, place: Place): void {
  if (mode < 0 || mode > ALL_MODE_BITS) return;
  const special = mode > PERMISSION_BITS;
  const severity = special && isFile ? 'error' : 'warn';
  if (looksDecimal(mode)) {
    const { message, hint } = describeDecimalMode(mode);
    place[severity]('decimal-mode', message, hint);
  } else if (special) {
    const effect = isFile ? 'which a file cannot be given' : 'which Ignition leaves unset on a new node';
    place[severity]('special-mode', `mode ${mode} (${octal(mode)}) has a setuid, setgid or sticky bit, ${effect}`);
  }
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
  checkName(name, place, () => argumentName(name, 'unit'));
  const checkDropin = (dropin: { name: string }, at: Place): void =>
    checkName(dropin.name, at, () => plainName(dropin.name, 'drop-in'));
  checkEach(dropins, place.at('dropins'), checkDropin, nameOf);
}

/** `accept` is the node's own test of the name. */
function checkName(name: string, owner: Place, accept: () => string): void {
  if (isLongerThan(name, CONFIG_LIMITS.nameBytes)) {
    owner.at('name').error('invalid-unit-name', `the name is longer than ${CONFIG_LIMITS.nameBytes} bytes`);
    return;
  }
  try {
    if (name) accept();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    owner.at('name').error('invalid-unit-name', error.message, error.hint);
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
