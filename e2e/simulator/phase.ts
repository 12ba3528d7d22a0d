import type { NodeFacts } from './history.js';

export const PHASES = [
  'idle',
  'draining',
  'blocked',
  'applying',
  'rebooting',
  'checking',
  'degraded',
  'not-ready',
] as const;
export type Phase = (typeof PHASES)[number];

/** One word for what a node is doing, for the live view, the report and a scenario's `when`. */
export function phaseOf(facts: NodeFacts, poweredOff: boolean): Phase {
  if (poweredOff) return 'rebooting';
  if (!facts.ready) return 'not-ready';
  if (facts.desiredDrain.startsWith('drain-') && facts.desiredDrain !== facts.lastAppliedDrain) {
    return facts.drainBlocked ? 'blocked' : 'draining';
  }
  if (facts.state === 'Degraded' || facts.state === 'Unreconcilable') return 'degraded';
  if (facts.awaitingHealth) return 'checking';
  return facts.state === 'Working' || facts.current !== facts.desired ? 'applying' : 'idle';
}
