/** When each node of a rollout goes, as `plan --timeline` foresees it and `simulate` records it. Times are RFC 3339. */
export interface Timeline {
  start: string;
  /** Null where only a person can let the rollout finish. */
  end: string | null;
  /** A turn lasts from when the node is given its config until it is Done. `action` is such as `Reboot` or `Restart`. */
  nodes: { name: string; pool: string; action: string; start: string; end: string }[];
  /** While no node of the pool is updating. `reason` is that of its InProgress condition. A null `end` needs a person. */
  waits: { pool: string; reason: string; start: string; end: string | null }[];
}
