/** What `plan -o json` prints, and the other formats show. */
import type { Diagnostic } from '../../shared/diagnostic.js';
import type { ShownChange } from '../output/changes.js';

/** What the nodes that are now on one config would do. */
export interface Move {
  from: string | null;
  nodes: number;
  /** The policy's action types, or `["Unknown"]` when the dump does not hold enough to tell. */
  actions: string[];
  /** The same, with their services: `Restart crio.service`. */
  steps: string[];
  /** Null when it is unknown. */
  drain: boolean | null;
  causes: string[];
  /** Set when it reboots only for want of a disruption policy. */
  rebootIsAvoidable?: boolean;
  changes: PlannedChange[];
}

export interface PlannedChange extends ShownChange {
  unit?: string;
  /** Whether this change reboots only because no disruption policy covers it. */
  lacksPolicy?: boolean;
}

export interface BlockedDrain {
  budget: string;
  reason: string;
  pods: string[];
  nodes: string[];
}

/** Its own `from`, `actions` and `changes` are those of its most disruptive move. */
export interface PoolPlan extends Move {
  name: string;
  /** Null when the pool does not render, or the name depends on something redacted. */
  to: string | null;
  /** Why no node would start now. `actions` then tell what follows once that is lifted. */
  held?: 'paused' | 'halted' | 'invalid';
  /** The config that `mcfg rollout undo` holds the pool on, whatever its sources say. */
  pinned?: string;
  /** The configs whose change a custom pool gets only through worker. */
  inherits?: string[];
  reboots: number;
  maxUnavailable: number;
  waves: number;
  moves: Omit<Move, 'changes'>[];
  blockedDrains: BlockedDrain[];
  notes: string[];
}

export interface Plan {
  pools: PoolPlan[];
  reboots: number;
  /** Pools roll out side by side, so this is the longest of them. */
  waves: number;
  heldUpgrade?: { from: string; to: string; reason: string };
  /** The pools that `--max-disruption` does not allow. */
  overLimit?: { limit: string; pools: string[] };
  notes: string[];
  diagnostics: Diagnostic[];
}
