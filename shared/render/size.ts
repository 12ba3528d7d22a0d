import type { MachineConfig } from '../api/machine-config.js';
import { quote } from '../ignition/findings.js';
import type { MergeNode } from '../ignition/merge.js';
import type { Stack } from './stack.js';

const LARGEST_LISTED = 5;

/** As the API server stores it: Go's JSON spends six bytes on each of `<`, `>` and `&`. */
function storedBytes(value: unknown): number {
  const json = JSON.stringify(value);
  let bytes = Buffer.byteLength(json);
  for (const character of '<>&') {
    for (let at = json.indexOf(character); at >= 0; at = json.indexOf(character, at + 1)) bytes += 5;
  }
  return bytes;
}

export function checkSize(rendered: MachineConfig, stack: Stack, limit: number): void {
  const bytes = storedBytes(rendered);
  if (bytes <= limit) return;
  const largest = [...stack.paths, ...stack.units]
    .map(([name, node]) => ({ name, node, bytes: storedBytes(node.value()) }))
    .sort((a, b) => b.bytes - a.bytes)
    .slice(0, LARGEST_LISTED)
    .map(({ name, node, bytes }) => `${quote(name)} (${bytes} bytes, from ${ownerOf(node, stack)})`);
  const size = `the rendered config of pool ${stack.pool} is too large: ${bytes} bytes, and etcd takes ${limit}`;
  stack.placeOf().error('rendered-too-large', largest.length > 0 ? `${size}. Largest: ${largest.join(', ')}` : size);
}

function ownerOf(node: MergeNode, stack: Stack): string {
  const part = node.child('contents').parts.at(-1) ?? node.parts.at(-1);
  return part ? stack.layerOf(part).name : '';
}
