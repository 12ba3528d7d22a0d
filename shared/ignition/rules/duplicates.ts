import type { Shape } from '../fields.js';
import { type Place, quote } from '../findings.js';
import type { JsonObject } from '../types.js';

/** Spec 3 allows each key once in a list, or in a group of lists. */
export function checkDuplicates(shape: Shape, value: JsonObject, place: Place): void {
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
