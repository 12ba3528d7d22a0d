/**
 * Support tools blank out contents before a dump is shared. Each blank becomes a valid placeholder, so that the
 * rest of the config can still be read, and whatever holds a placeholder is unknown.
 */

import { isA } from '../../shared/api/kinds.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { MachineConfigs } from '../../shared/api/resources.js';
import type { DiskEntry } from '../../shared/disk/model.js';
import { isObject, mapsIn } from '../../shared/ignition/json.js';
import type { JsonObject } from '../../shared/ignition/types.js';
import { REDACTED_CONTENTS as PLACEHOLDER } from '../../shared/known-files/check.js';
import { poolOfRenderedName } from '../../shared/pool/membership.js';
import type { Entry } from './input.js';

const PLACEHOLDER_CONTENTS = { source: `data:,${encodeURIComponent(PLACEHOLDER)}` };
const REDACTED_TEXT = /^(?:data:[^,]{0,80},)?(?:[<[(*_ ]{0,5}redacted\b.{0,40}|UkVEQUNURUQ[=K]|\*{3,40})\n?$/i;

export function isPlaceholder(entry: DiskEntry | undefined): boolean {
  return (
    entry?.kind === 'file' && entry.contents.length === PLACEHOLDER.length && entry.contents.toString() === PLACEHOLDER
  );
}

/**
 * Changes the config in place, and says whether any of it was redacted. mco-sanitize's marker is always recognised;
 * a word such as REDACTED only in a dump, since elsewhere it may be what the author meant to write.
 */
export function fillRedactions({ spec }: MachineConfig, { mayBeRedacted }: { mayBeRedacted: boolean }): boolean {
  let found = false;
  const isBlank = (value: unknown): boolean => {
    const blank =
      typeof value === 'string' ? mayBeRedacted && REDACTED_TEXT.test(value) : isObject(value) && '_REDACTED' in value;
    found ||= blank;
    return blank;
  };
  const visit = (value: unknown, parent: string): void => {
    if (Array.isArray(value)) for (const item of value) visit(item, parent);
    else if (isObject(value)) for (const key of Object.keys(value)) fill(value, key, parent);
  };
  const fill = (holder: JsonObject, key: string, parent: string): void => {
    const value = holder[key];
    if (key === 'name' || key === 'path') return;
    if (parent === 'files' && key === 'contents' && (isBlank(value) || (isObject(value) && isBlank(value.source)))) {
      holder[key] = PLACEHOLDER_CONTENTS;
    } else if (!isBlank(value) && !(Array.isArray(value) && value.some(isBlank))) {
      visit(value, key);
    } else if (key === 'contents') {
      holder[key] = PLACEHOLDER;
    } else {
      delete holder[key];
    }
  };
  if (spec && isBlank(spec.config)) delete spec.config;
  visit(spec?.config, 'config');
  return found;
}

function filesOf({ object }: Entry): JsonObject[] {
  return isA(MachineConfigs, object) ? mapsIn(object.spec?.config, 'storage', 'files') : [];
}

/** Some people redact by deleting every source. No renderer writes a config in which no file has one. */
export function fillDeletedSources(entries: Entry[]): void {
  const lacksSource = ({ contents }: JsonObject): boolean => !isObject(contents) || !contents.source;
  const rendered = entries.filter(({ object }) => poolOfRenderedName(object.metadata.name)).flatMap(filesOf);
  if (rendered.length === 0 || !rendered.every(lacksSource)) return;
  for (const entry of entries) {
    for (const file of filesOf(entry).filter(lacksSource)) {
      file.contents = PLACEHOLDER_CONTENTS;
      entry.redacted = true;
    }
  }
}
