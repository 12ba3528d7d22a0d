/** Files, directories and links. */
import { posix } from 'node:path';
import { type Place, quote } from '../findings.js';
import { ALL_MODE_BITS, describeDecimalMode, looksDecimal } from '../modes.js';
import { PathSet, unitPath } from '../paths.js';
import type { ParsedIgnition, Spec2File, Spec2Node, Spec3Config, Spec3File, Spec3Link } from '../types.js';
import { checkEach, checkPath, type RuleContext } from './context.js';
import { checkResource } from './resources.js';

const NODE_LISTS = ['files', 'directories', 'links'] as const;

type AnyNode = Spec2Node & { mode?: number };

export const pathOf = ({ path }: { path: string }): string => path;

/** Calls `check` on every file, directory and link. */
export function checkEachNode(
  { storage }: ParsedIgnition['config'],
  root: Place,
  check: (node: AnyNode, place: Place, list: (typeof NODE_LISTS)[number]) => void,
): void {
  for (const list of NODE_LISTS) {
    checkEach<AnyNode>(storage?.[list], root.at('storage').at(list), (node, place) => check(node, place, list), pathOf);
  }
}

export function checkNodes(parsed: ParsedIgnition, root: Place, context: RuleContext): void {
  const storage = root.at('storage');
  checkEachNode(parsed.config, root, (node, place) => checkNode(node, place, context));
  if (parsed.major === 2) {
    const { files } = parsed.config.storage ?? {};
    checkEach(files, storage.at('files'), (file, at) => checkSpec2File(file, at, context), pathOf);
    return;
  }
  const { files, directories, links } = parsed.config.storage ?? {};
  const directoryPaths = new Set(directories?.map(pathOf));
  checkEach(files, storage.at('files'), (file, place) => checkSpec3File(file, place, context), pathOf);
  checkEach(links, storage.at('links'), (link, place) => checkLink(link, place, directoryPaths), pathOf);
  checkCrossings(parsed.config, root, context);
}

function checkNode(node: AnyNode, place: Place, context: RuleContext): void {
  checkPath(node.path, place.at('path'), context);
  if (context.version.major === 2 && !node.filesystem) {
    place.at('filesystem').error('missing-field', 'spec 2 needs a filesystem here', 'add filesystem: root');
  }
  for (const role of ['user', 'group'] as const) {
    if (node[role]?.id !== undefined && node[role].name) {
      place.at(role).error('conflicting-fields', `the ${role} has both an id and a name`);
    }
  }
  const { mode = 0 } = node;
  if (mode >= 0 && mode <= ALL_MODE_BITS) return;
  if (looksDecimal(mode)) {
    const { message, hint } = describeDecimalMode(mode);
    place.at('mode').error('decimal-mode', message, hint);
  } else place.at('mode').error('invalid-mode', `${mode} is not a mode`);
}

function checkSpec2File(file: Spec2File, place: Place, context: RuleContext): void {
  checkResource(file.contents, place.at('contents'), context);
  if (file.append && file.overwrite)
    place.at('append').error('conflicting-fields', 'append and overwrite are both true');
  if (!file.contents?.source) warnOfEmptySource(place.at('contents'));
}

function checkSpec3File(file: Spec3File, place: Place, context: RuleContext): void {
  const contents = place.at('contents');
  checkResource(file.contents, contents, context);
  if (file.contents?.source === '') warnOfEmptySource(contents);
  if (file.overwrite && file.contents?.source === undefined) {
    contents.at('source').error('missing-source', 'the file is to be overwritten, but has no contents.source');
  }
  checkEach(file.append, place.at('append'), (part, at) => {
    checkResource(part, at, context);
    if (part.source === '') warnOfEmptySource(at);
  });
}

function warnOfEmptySource(contents: Place): void {
  contents.at('source').warn('empty-source', 'the source is empty, which is not a data URL, so no node can write it');
}

function checkLink({ path, target, hard }: Spec3Link, place: Place, directories: Set<string>): void {
  if (!target) place.at('target').error('missing-field', 'a link needs a target');
  else if (hard && directories.has(posix.resolve('/', path, target))) {
    place.at('target').error('invalid-value', 'a hard link cannot point at a directory', 'remove hard');
  }
}

/** Nothing may be written through a link of the same config, or where one of its units goes. */
function checkCrossings(config: Spec3Config, root: Place, { originOf }: RuleContext): void {
  const named = (name: string): string => `${quote(name)}${originOf?.(name) ?? ''}`;
  const links = new PathSet(config.storage?.links?.map(pathOf));
  const units = new Map<string, string>();
  for (const { name, contents, dropins = [] } of config.systemd?.units ?? []) {
    if (contents) units.set(unitPath(name), name);
    for (const dropin of dropins)
      if (dropin.contents) units.set(unitPath(name, dropin.name), `${name}.d/${dropin.name}`);
  }
  checkEachNode(config, root, ({ path }, place) => {
    const unit = units.get(path);
    if (unit !== undefined)
      place.at('path').error('path-conflict', `systemd.units has ${named(unit)} on the same path`);
    const link = links.above(path);
    if (link !== undefined) {
      place.at('path').error('path-conflict', `the path is under the link ${named(link)}`, "use the link's target");
    }
  });
}
