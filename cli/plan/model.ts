/** What `plan -o json` prints and the other formats show. */
import type { MachineConfiguration } from '../../shared/api/machine-configuration.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import type { NodeTime } from '../../shared/pipeline/forecast.js';
import type { Timeline } from '../../shared/pipeline/timeline.js';
import type { PoolWait } from '../../shared/rollout/cross-pool.js';
import type { Comparison } from '../../shared/update/compare.js';
import type { BlockedDrain } from '../cluster/blocked-drains.js';

/** What the nodes that are now on one config would do. */
export interface Move extends Comparison {
  from: string | null;
  nodes: number;
}

/** Its own `from`, `actions` and `changes` are those of its most disruptive move. */
export interface PoolPlan extends Move {
  name: string;
  /** Null when the pool does not render, or the name depends on something redacted. */
  to: string | null;
  /** Why the rollout would not finish. `actions` then tell what follows once that is lifted. */
  held?: 'paused' | 'halted' | 'invalid' | 'blocked';
  /** The config that `mcfg rollout undo` holds the pool on, whatever its sources say. */
  pinned?: string;
  /** The configs whose change a custom pool gets only through worker. */
  inherits?: string[];
  /** Set if nodes go to another release. `from` is that of each config that they are on, where it is known. */
  release?: { from: string[]; to: string };
  reboots: number;
  maxUnavailable: number;
  waves: number;
  /** How many nodes would not get the change while it is held. They count in neither `reboots` nor `waves`. */
  waiting: number;
  /** The failed, cordoned or unready nodes that count against its maxUnavailable. */
  heldBy: { node: string; state: string }[];
  /** The other pool that it waits for, because that one is running canaries of the change or has halted on it. */
  waitsFor?: PoolWait;
  moves: Omit<Move, 'changes'>[];
  blockedDrains: BlockedDrain[];
  /** What the guard on a node that fails could not take back. */
  beyondGuard: string[];
  /** With `--timeline`. */
  nodeTime?: NodeTime;
  /** Changes to how fast it rolls out, such as unpausing it. */
  pace: string[];
  notes: string[];
}

export interface PolicyAdvice {
  /** The pools that it spares a reboot. */
  pools: string[];
  /** The services that it restarts or reloads, and the files that need neither, since they are read at each use. */
  restarts: string[];
  onlyWritten: string[];
  /** The cluster's own MachineConfiguration, with the entries added. */
  object: MachineConfiguration;
}

/** Input that may change nodes, and that cannot be evaluated. */
export interface UnknownInput {
  /** Such as `PerformanceProfile low-latency`. */
  what: string;
  /** What the change does to it, such as `removed`. */
  change: string;
  why: string;
  pools: string[];
  file?: string;
  line?: number;
}

export interface Plan {
  /** Of what the plan does to nodes, for `--accept`. */
  digest: string;
  /** False where no cluster or dump gave the nodes. Every count of nodes, reboots and waves is then 0, and means nothing. */
  countsNodes: boolean;
  unknown: UnknownInput[];
  pools: PoolPlan[];
  reboots: number;
  /** Those in which a node reboots. Pools roll out side by side, unless one waits for another. */
  waves: number;
  timeline?: Timeline;
  heldUpgrade?: { from: string; to: string; reason: string };
  /** The pools that `--max-disruption` does not allow. */
  overLimit?: { limit: string; pools: string[] };
  /** Set if `--accept` was given and the plan is past the limit: whether it names this plan's digest. */
  accepted?: boolean;
  suggestedPolicy?: PolicyAdvice;
  notes: string[];
  diagnostics: Diagnostic[];
}
