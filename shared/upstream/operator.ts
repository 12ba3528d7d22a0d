/**
 * This folder models the upstream Machine Config Operator at commit 7ff337a, for clusters that still run it. The
 * evidence is its source, and its recorded answers in e2e/conformance.
 */
import type { MachineConfig } from '../api/machine-config.js';
import { ConfigAnnotation } from '../api/names.js';

export const OPERATORS = ['mcfg', 'upstream'] as const;
export type Operator = (typeof OPERATORS)[number];

/** Upstream stamps what it renders with the hash of its build, and mcfg with `mcfg-` and its version. */
export function upstreamStampOf({ metadata }: MachineConfig): string | undefined {
  const stamp = metadata.annotations?.[ConfigAnnotation.generatedBy];
  return stamp && !stamp.startsWith('mcfg-') ? stamp : undefined;
}

export function renderedByUpstream(rendered: MachineConfig): boolean {
  return upstreamStampOf(rendered) !== undefined;
}
