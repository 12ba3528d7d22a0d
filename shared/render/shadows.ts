/** Finds what a config says that reaches no node, because later configs override it in every pool. */
import type { Diagnostic } from '../diagnostic.js';
import { listSome } from '../generators/report.js';
import { Findings, quote } from '../ignition/findings.js';
import type { MergeNode, Part } from '../ignition/merge.js';
import type { Layer } from './layer.js';
import { isGenerated, OS_SETTINGS, settersOf } from './merge-os.js';
import { KINDS } from './origins.js';
import type { Stack } from './stack.js';

/** Fields that name an entry or are implied, and so do not make a config count. */
const INERT = ['version', 'path', 'name', 'overwrite'];

interface Loss {
  stack: Stack;
  part: Part;
  message: string;
}

export function findShadowed(stacks: Stack[]): Diagnostic[] {
  const effective = new Set(stacks.flatMap(effectiveLayers));
  const outcomes = new Map<Layer, { winners?: Set<Layer>; losses?: Map<string, Loss> }[]>();
  for (const stack of stacks) {
    const [winners, losses] = [winnersOver(stack), findLosses(stack)];
    // Overriding what the cluster generates is what user configs are for.
    for (const layer of stack.layers.filter((each) => !isGenerated(each))) {
      const outcome = { winners: winners.get(layer), losses: losses.get(layer) };
      if (!outcomes.get(layer)?.push(outcome)) outcomes.set(layer, [outcome]);
    }
  }
  return [...outcomes].flatMap(([layer, byPool]) => {
    const report = new Findings();
    const winners = new Set(
      effective.has(layer) ? [] : byPool.flatMap(({ winners = [] }) => [...winners].map(({ name }) => name)),
    );
    if (winners.size > 0) {
      const message = `everything in the config is overridden or repeated by ${listSome([...winners])}`;
      report.root.at('spec').warn('shadowed-config', message);
    }
    for (const [key, { stack, part, message }] of (winners.size === 0 && byPool[0]?.losses) || []) {
      if (!byPool.every(({ losses }) => losses?.has(key))) continue;
      report.root.report({ severity: 'warning', code: 'overridden-entry', message, steps: stack.sourceSteps(part) });
    }
    return report.diagnostics(layer.name, layer.source);
  });
}

function effectiveLayers(stack: Stack): Layer[] {
  const deciding = new Set<Layer>();
  visitLeaves(stack.tree, (parts) => {
    const winner = parts.at(-1);
    if (winner) deciding.add(stack.layerOf(winner));
  });
  return [
    ...deciding,
    ...OS_SETTINGS.flatMap((setting) => settersOf(setting, stack.layers).slice(-1)),
    ...stack.layers.filter(({ spec }) => spec.kernelArguments || spec.extensions || spec.host),
  ];
}

/** Calls `visit` with the parts that compete for each value. An entry with no values counts as one itself. */
function visitLeaves(node: MergeNode, visit: (parts: Part[]) => void): void {
  if (node.list !== undefined || !node.shape) visit([...node.displaced, ...node.parts]);
  for (const [name, { list }] of node.shape ?? []) {
    if (INERT.includes(name)) continue;
    for (const child of list ? node.items(name) : [node.child(name)]) {
      if (child.parts.length > 0) visitLeaves(child, visit);
    }
  }
}

/** For each config, the last ones to set the entries and settings that it sets too. */
function winnersOver(stack: Stack): Map<Layer, Set<Layer>> {
  const contests = OS_SETTINGS.map((setting) => settersOf(setting, stack.layers));
  for (const { displaced, parts } of [
    ...stack.paths.values(),
    ...stack.units.values(),
    ...stack.tree.child('passwd').items('users'),
  ]) {
    if (displaced.length + parts.length > 1) contests.push([...displaced, ...parts].map((part) => stack.layerOf(part)));
  }
  const winners = new Map<Layer, Set<Layer>>();
  for (const layers of contests) {
    const last = layers.at(-1) as Layer;
    for (const layer of layers) if (layer !== last) winners.set(layer, (winners.get(layer) ?? new Set()).add(last));
  }
  return winners;
}

/** By config and then by what was lost: contents replaced by different ones, and paths that became something else. */
function findLosses(stack: Stack): Map<Layer, Map<string, Loss>> {
  const losses = new Map<Layer, Map<string, Loss>>();
  const add = (key: string, part: Part, winner: Part, what: string): void => {
    const layer = stack.layerOf(part);
    const message = `${quote(key)}: ${stack.layerOf(winner).name} ${what}`;
    losses.set(layer, (losses.get(layer) ?? new Map()).set(key, { stack, part, message }));
  };
  const compare = (key: string, { parts }: MergeNode): void => {
    const winner = parts.at(-1);
    for (const part of parts) {
      if (winner && part.value !== winner.value) add(key, part, winner, 'has other contents for it, and wins');
    }
  };
  for (const [path, entry] of stack.paths) {
    const [first] = entry.parts;
    for (const part of entry.displaced)
      if (first) add(path, part, first, `replaces it with a ${KINDS[entry.list ?? '']}`);
    compare(path, entry.child('contents').child('source'));
  }
  for (const [name, unit] of stack.units) {
    compare(name, unit.child('contents'));
    for (const [dropin, entry] of unit.entries('dropins')) compare(`${name}.d/${dropin}`, entry.child('contents'));
  }
  return losses;
}
