/** Who set a field of a merged entry, whom that overrode, and by which rule. */
import { formatPath } from '../ignition/findings.js';
import { fieldOf, type MergeNode, type Part } from '../ignition/merge.js';
import { octal } from '../ignition/modes.js';
import type { Owner } from '../ignition/types.js';
import type { Layer } from './layer.js';
import { isGroup, mergesFirst } from './sources.js';
import type { Stack } from './stack.js';

type MergeRule = 'only' | 'inherited' | 'name-order' | 'custom-pool' | 'node-selector' | 'combined';

export interface FieldOrigin {
  /** `contents`, `mode`, `user`, `enabled` and so on. */
  field: string;
  setBy: string;
  /** The configs that set it too and lost, in merge order. */
  overrides: string[];
  rule: MergeRule;
  /** The rule in words. */
  reason: string;
  /** The field in the config that won. */
  path: string;
  /** Only where it cannot be a secret. */
  value?: string;
}

export const KINDS: Record<string, 'file' | 'directory' | 'link' | undefined> = {
  files: 'file',
  directories: 'directory',
  links: 'link',
};

const IDENTITIES = ['path', 'name'];
const SHOWN = ['enabled', 'mask', 'overwrite', 'hard', 'target', 'compression'];

/** `silent` are later configs that have an entry for the same thing but leave this field unset. */
export function decide(winner: Layer, losers: Layer[], silent: Layer[] = []): Omit<FieldOrigin, 'field' | 'path'> {
  const overrides = [...new Set(losers)].filter((layer) => layer !== winner).map(({ name }) => name);
  const runnerUp = losers.findLast((layer) => layer !== winner);
  const unset = silent.length > 0 ? `left unset by ${silent.map(({ name }) => name).join(', ')}` : '';
  const origin = { setBy: winner.name, overrides };
  if (!runnerUp) {
    if (unset) return { ...origin, rule: 'inherited', reason: `inherited: ${unset}` };
    return { ...origin, rule: 'only', reason: 'no other config sets it' };
  }
  const also = unset && `; ${unset}`;
  if (isGroup(winner.source) && !isGroup(runnerUp.source)) {
    const reason = `on the nodes that it selects, a config with a nodeSelector overrides those with none${also}`;
    return { ...origin, rule: 'node-selector', reason };
  }
  if (mergesFirst(runnerUp.source) && !mergesFirst(winner.source)) {
    const reason = `a custom pool's configs override worker configs, whatever their names${also}`;
    return { ...origin, rule: 'custom-pool', reason };
  }
  const reason = `configs merge in name order, and ${winner.name} sorts after ${runnerUp.name}${also}`;
  return { ...origin, rule: 'name-order', reason };
}

export function combined(winner: Layer): Omit<FieldOrigin, 'field' | 'path'> {
  return { setBy: winner.name, overrides: [], rule: 'combined', reason: 'the lists of all configs are combined' };
}

/** Every field that is set on a file, directory, link, unit, drop-in or user, contents first. */
export function originsOf(entry: MergeNode, stack: Stack): FieldOrigin[] {
  const origins = [...(entry.shape ?? [])].flatMap(([name, { list, type }]): FieldOrigin[] => {
    if (IDENTITIES.includes(name)) return [];
    if (list) return listOrigins(entry, name, stack);
    const node = entry.child(name);
    const displaced = entry.displaced.filter((part) => fieldOf(part, name) !== undefined);
    if (name !== 'contents' || typeof type === 'string') return originOf(name, node, entry, displaced, stack);
    return [...type.keys()].flatMap((key) =>
      key === 'source'
        ? originOf(name, node.child(key), entry, displaced, stack)
        : originOf(key, node.child(key), entry, [], stack),
    );
  });
  const isContents = ({ field }: FieldOrigin): number => Number(field === 'contents');
  return [...typeOrigin(entry, stack), ...origins.sort((a, b) => isContents(b) - isContents(a))];
}

function originOf(field: string, node: MergeNode, entry: MergeNode, displaced: Part[], stack: Stack): FieldOrigin[] {
  const winner = node.parts.at(-1);
  if (winner?.value === undefined) return [];
  const layers = (parts: Part[]): Layer[] => parts.map((part) => stack.layerOf(part));
  const silent = entry.parts.filter(({ layer }) => layer > winner.layer);
  const decision = decide(stack.layerOf(winner), layers([...displaced, ...node.parts]), layers(silent));
  const value = show(field, winner.value);
  return [{ field, ...decision, path: formatPath(stack.sourceSteps(winner)), ...(value ? { value } : {}) }];
}

function show(field: string, value: unknown): string | undefined {
  if (field === 'mode') return octal(Number(value));
  if (field === 'user' || field === 'group') return String((value as Owner).id ?? (value as Owner).name);
  return SHOWN.includes(field) ? String(value) : undefined;
}

/** A path that became another kind of thing lost all that was said about it before. */
function typeOrigin(entry: MergeNode, stack: Stack): FieldOrigin[] {
  const [first] = entry.parts;
  if (!first || entry.displaced.length === 0) return [];
  const decision = decide(
    stack.layerOf(first),
    entry.displaced.map((part) => stack.layerOf(part)),
  );
  return [{ field: 'type', ...decision, path: formatPath(stack.sourceSteps(first)), value: KINDS[entry.list ?? ''] }];
}

function listOrigins(entry: MergeNode, list: string, stack: Stack): FieldOrigin[] {
  return [...entry.entries(list)].flatMap(([key, item], index): FieldOrigin[] => {
    const [first] = item.parts;
    if (!first) return [];
    const field = list === 'dropins' ? `dropins/${key}` : `${list}[${index}]`;
    const contents = list === 'dropins' ? originOf(field, item.child('contents'), item, [], stack) : [];
    if (contents.length > 0) return contents;
    return [{ field, ...combined(stack.layerOf(first)), path: formatPath(stack.sourceSteps(first)) }];
  });
}
