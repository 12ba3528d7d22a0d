/** Finds what a config says that reaches no node, because later configs override it in every pool. */
import type { Diagnostic } from '../diagnostic.js';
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
  const findings = new Map<Layer, Findings>();
  const lossesByPool = new Map(stacks.map((stack) => [stack, findLosses(stack)]));
  for (const layer of new Set(stacks.flatMap(({ layers }) => layers))) {
    // Overriding what the cluster generates is what user configs are for.
    if (isGenerated(layer)) continue;
    const pools = stacks.filter(({ layers }) => layers.includes(layer));
    const report = new Findings();
    findings.set(layer, report);
    const winners = effective.has(layer) ? [] : [...new Set(pools.flatMap((stack) => overridersOf(layer, stack)))];
    if (winners.length > 0) {
      report.root
        .at('spec')
        .warn('shadowed-config', `everything in the config is overridden or repeated by ${winners.join(', ')}`);
      continue;
    }
    const [first, ...others] = pools.map((stack) => lossesByPool.get(stack)?.get(layer));
    for (const [key, { stack, part, message }] of first ?? []) {
      if (!others.every((losses) => losses?.has(key))) continue;
      report.root.report({ severity: 'warning', code: 'overridden-entry', message, steps: stack.sourceSteps(part) });
    }
  }
  return [...findings].flatMap(([{ name, source }, report]) => report.diagnostics(name, source));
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
    ...stack.layers.filter(({ spec }) => spec.kernelArguments || spec.extensions),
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

function overridersOf(layer: Layer, stack: Stack): string[] {
  const contests = OS_SETTINGS.map((setting) => settersOf(setting, stack.layers));
  for (const { displaced, parts } of [
    ...stack.paths.values(),
    ...stack.units.values(),
    ...stack.tree.child('passwd').items('users'),
  ]) {
    if (displaced.length + parts.length > 1) contests.push([...displaced, ...parts].map((part) => stack.layerOf(part)));
  }
  return contests
    .flatMap((layers) => (layers.includes(layer) ? layers.slice(layers.indexOf(layer) + 1) : []))
    .map(({ name }) => name);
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
