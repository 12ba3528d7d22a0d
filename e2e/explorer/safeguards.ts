import { GATE_RULES, type GateRules } from '../../shared/rollout/gate.js';

const OTHERS = ['daemon-gate', 'conditional-start', 'conditional-node', 'conditional-machine'] as const;

/** What can be taken out of the product, to show that the explorer would notice: a rule of the gate, or one of the others. */
export type Safeguard = keyof GateRules | (typeof OTHERS)[number];
export const SAFEGUARDS = [...Object.keys(GATE_RULES), ...OTHERS] as Safeguard[];

export function rulesWithout(without: Safeguard | undefined): GateRules {
  return Object.fromEntries(Object.entries(GATE_RULES).filter(([name]) => name !== without));
}
