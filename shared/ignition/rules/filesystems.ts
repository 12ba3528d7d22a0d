/** Filesystems and LUKS volumes. */

import { attempt } from '../../errors.js';
import type { Place } from '../findings.js';
import type { Clevis, Filesystem, Luks, Spec2Filesystem } from '../types.js';
import { supports } from '../versions.js';
import { checkEach, checkOneOf, checkPath, isLongerThan, type RuleContext } from './context.js';
import { checkResource, isHttpUrl } from './resources.js';

const FORMATS = new Map<string, { labelBytes?: number; since: { 2?: number; 3?: number } }>([
  ['ext4', { labelBytes: 16, since: { 2: 0, 3: 0 } }],
  ['btrfs', { labelBytes: 256, since: { 2: 0, 3: 0 } }],
  ['xfs', { labelBytes: 12, since: { 2: 0, 3: 0 } }],
  ['swap', { labelBytes: 15, since: { 2: 1, 3: 0 } }],
  ['vfat', { labelBytes: 11, since: { 2: 1, 3: 0 } }],
  ['none', { since: { 3: 3 } }],
]);
const LUKS_LABEL_BYTES = 47;
const CLEVIS_PINS = ['tpm2', 'tang', 'sss'];

export function checkFilesystem(filesystem: Filesystem, place: Place, context: RuleContext): void {
  const { device, format, path, label, uuid, wipeFilesystem, options, mountOptions } = filesystem;
  const { version } = context;
  checkPath(device, place.at('device'), context);
  if (path) checkPath(path, place.at('path'), context);
  if (format || version.major === 2 || path || label || uuid || wipeFilesystem || options || mountOptions) {
    const known = [...FORMATS].filter(([, { since }]) => supports(version, since)).map(([name]) => name);
    checkOneOf(format, known, `filesystem format of spec ${version.name}`, place.at('format'));
  }
  checkLabel(label, FORMATS.get(format ?? '')?.labelBytes, place);
}

function checkLabel(label: string | undefined, limit: number | undefined, owner: Place): void {
  if (label && limit && isLongerThan(label, limit)) {
    owner.at('label').error('invalid-value', `this label holds at most ${limit} bytes`, 'shorten it');
  }
}

export function checkSpec2Filesystem({ mount, path }: Spec2Filesystem, place: Place, context: RuleContext): void {
  if (!mount && path === undefined) place.error('missing-field', 'a filesystem needs a mount or a path');
  if (mount && path !== undefined) place.error('conflicting-fields', 'the filesystem has both a mount and a path');
  if (path !== undefined) checkPath(path, place.at('path'), context);
  if (!mount) return;
  checkFilesystem(mount, place.at('mount'), context);
  if (mount.create && (mount.wipeFilesystem || mount.options)) {
    const message = 'create cannot be used with wipeFilesystem or options';
    place.at('mount').at('create').error('conflicting-fields', message, 'remove create');
  }
}

export function checkLuks(luks: Luks, place: Place, context: RuleContext): void {
  const { name, device, label, keyFile, clevis = {}, cex } = luks;
  if (name.includes('/')) place.at('name').error('invalid-value', 'the name of a LUKS volume cannot hold a slash');
  checkPath(device, place.at('device'), context);
  checkLabel(label, LUKS_LABEL_BYTES, place);
  checkResource(keyFile, place.at('keyFile'), context);
  checkClevis(clevis, place.at('clevis'), context);
  if (cex?.enabled && (clevis.custom?.pin || usesBuiltInPins(clevis) || keyFile?.source)) {
    place.at('cex').error('conflicting-fields', 'cex cannot be used with clevis or a keyFile');
  }
}

function usesBuiltInPins({ tang, tpm2, threshold }: Clevis): boolean {
  return Boolean(tang || tpm2 || threshold);
}

function checkClevis(clevis: Clevis, place: Place, { version }: RuleContext): void {
  const { pin, config, needsNetwork } = clevis.custom ?? {};
  const custom = place.at('custom');
  if (pin || config || needsNetwork) {
    if (!pin || version.minor < 6) checkOneOf(pin, CLEVIS_PINS, `clevis pin of spec ${version.name}`, custom.at('pin'));
    if (!config) custom.at('config').error('missing-field', 'a custom pin needs a config');
  }
  if (pin && usesBuiltInPins(clevis)) {
    custom.error('conflicting-fields', 'a custom pin cannot be used with tang, tpm2 or threshold');
  }
  checkEach(clevis.tang, place.at('tang'), ({ url, thumbprint, advertisement }, tang) => {
    if (!isHttpUrl(url)) tang.at('url').error('invalid-value', 'a Tang server needs an http or https URL');
    if (!thumbprint) tang.at('thumbprint').error('missing-field', 'a Tang server needs a thumbprint');
    if (advertisement && attempt(() => JSON.parse(advertisement)) === undefined) {
      tang.at('advertisement').error('invalid-value', 'the advertisement is not JSON');
    }
  });
}
