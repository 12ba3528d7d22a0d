import type { Shape } from '../fields.js';
import { ACCOUNT_FIELDS } from '../fields-spec2.js';
import { SPEC3 } from '../fields-spec3.js';
import { type Place, quote } from '../findings.js';
import type { JsonObject, ParsedIgnition, Resource, User } from '../types.js';
import { checkEach, type RuleContext } from './context.js';
import { checkDisk, checkRaid } from './disks.js';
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
  const check = (reference: Resource, at: Place): void => checkReference(reference, at, context);
  checkEach(references, place.at('config').at(list), check);
  checkResource(config?.replace, place.at('config').at('replace'), context);
  checkEach(security?.tls?.certificateAuthorities, authorities, check);
  for (const name of ['httpProxy', 'httpsProxy'] as const) {
    if (proxy?.[name] !== undefined && !isHttpUrl(proxy[name])) {
      place.at('proxy').at(name).error('invalid-value', 'a proxy needs an http or https URL');
    }
  }
}

function checkDevices(parsed: ParsedIgnition, storage: Place, context: RuleContext): void {
  type Rule<T> = (item: T, place: Place, context: RuleContext) => void;
  const check = <T>(list: string, items: T[] | undefined, rule: Rule<T>): void =>
    checkEach(items, storage.at(list), (item, place) => rule(item, place, context));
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

/** Spec 3 allows each key once in a list, or in a group of lists. */
function checkDuplicates(shape: Shape, value: JsonObject, place: Place): void {
  let groups: Map<string, Map<string, string>> | undefined;
  for (const name in value) {
    const { type, list } = shape.get(name) ?? {};
    if (!list) {
      if (typeof type === 'object') checkDuplicates(type, value[name] as JsonObject, place.at(name));
      continue;
    }
    groups ??= new Map();
    const seen = groups.get(list.group ?? name) ?? new Map<string, string>();
    groups.set(list.group ?? name, seen);
    const listPlace = place.at(name);
    (value[name] as JsonObject[]).forEach((item, index) => {
      if (typeof type === 'object') checkDuplicates(type, item, listPlace.at(index));
      const key = list.key?.(item);
      if (key === undefined) return;
      const earlier = seen.get(key);
      if (earlier !== undefined) reportDuplicate(item, name, earlier, listPlace.at(index));
      seen.set(key, name);
    });
  }
}

/** Names and paths may be shown. Other keys, such as sources and SSH keys, may not. */
function reportDuplicate(item: JsonObject, list: string, earlierList: string, place: Place): void {
  const label = item.name ?? item.device ?? item.path;
  const subject = typeof label === 'string' && label ? quote(label) : 'this entry';
  if (list === earlierList) place.error('duplicate-entry', `${subject} is listed twice in ${list}`);
  else {
    const message = `${subject} is listed in both ${earlierList} and ${list}`;
    place.error(item.path === undefined ? 'duplicate-entry' : 'path-conflict', message);
  }
}
