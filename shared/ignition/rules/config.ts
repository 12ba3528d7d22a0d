import { ACCOUNT_FIELDS } from '../fields-spec2.js';
import { SPEC3 } from '../fields-spec3.js';
import type { Place } from '../findings.js';
import type { ParsedIgnition, User } from '../types.js';
import { checkEach, type RuleContext } from './context.js';
import { checkDisk, checkRaid } from './disks.js';
import { checkDuplicates } from './duplicates.js';
import { checkFilesystem, checkLuks, checkSpec2Filesystem } from './filesystems.js';
import { checkNodes } from './nodes.js';
import { checkReference, checkResource, isHttpUrl } from './resources.js';
import { checkUnits, nameOf } from './units.js';

/** What Ignition itself demands of a config of this version, beyond its types. */
export function checkRules(parsed: ParsedIgnition, root: Place, context: RuleContext): void {
  checkHeader(parsed, root.at('ignition'), context);
  checkNodes(parsed, root, context);
  checkUnits(parsed, root, context);
  checkDevices(parsed, root.at('storage'), context);
  checkEach(parsed.config.passwd?.users, root.at('passwd').at('users'), checkUser, nameOf);
  if (parsed.major === 3) checkDuplicates(SPEC3, { ...parsed.config }, root);
}

function checkHeader(parsed: ParsedIgnition, place: Place, context: RuleContext): void {
  const { config, security, proxy } = parsed.config.ignition;
  const [list, references] =
    parsed.major === 2
      ? ['append', parsed.config.ignition.config?.append]
      : ['merge', parsed.config.ignition.config?.merge];
  const authorities = place.at('security').at('tls').at('certificateAuthorities');
  checkEach(references, place.at('config').at(list), (reference, at) => checkReference(reference, at, context));
  checkResource(config?.replace, place.at('config').at('replace'), context);
  checkEach(security?.tls?.certificateAuthorities, authorities, (reference, at) =>
    checkReference(reference, at, context),
  );
  for (const name of ['httpProxy', 'httpsProxy'] as const) {
    if (proxy?.[name] !== undefined && !isHttpUrl(proxy[name])) {
      place.at('proxy').at(name).error('invalid-value', 'a proxy needs an http or https URL');
    }
  }
}

function checkDevices(parsed: ParsedIgnition, storage: Place, context: RuleContext): void {
  const check = <T>(
    list: string,
    items: T[] | undefined,
    rule: (item: T, place: Place, context: RuleContext) => void,
  ): void => checkEach(items, storage.at(list), (item, place) => rule(item, place, context));
  check('disks', parsed.config.storage?.disks, checkDisk);
  check('raid', parsed.config.storage?.raid, checkRaid);
  if (parsed.major === 2) check('filesystems', parsed.config.storage?.filesystems, checkSpec2Filesystem);
  else {
    check('filesystems', parsed.config.storage?.filesystems, checkFilesystem);
    check('luks', parsed.config.storage?.luks, checkLuks);
  }
}

function checkUser(user: User, place: Place): void {
  if (!user.name) place.at('name').warn('missing-field', 'the user has no name, so no node can apply the entry');
  if (!user.create) return;
  for (const field of Object.keys(ACCOUNT_FIELDS).filter((name) => user[name] !== undefined)) {
    place.at(field).error('conflicting-fields', `${field} cannot be used with create`, 'remove create');
  }
}
