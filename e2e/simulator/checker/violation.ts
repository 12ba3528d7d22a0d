/** Each promise that the checker judges, and how the report words it when it was kept. */
export const RULES = {
  budget: 'No pool had more nodes out of service than its budget',
  drain: 'No daemon rebooted a node that was not drained',
  cordon: "Every update left its node's cordon as it found it",
  sources: 'No source, and no rendered config, was written to',
  disk: 'The disk of every node that says Done equals its config',
  status: 'Status was always consistent with itself',
  crash: 'No controller or daemon crashed',
} as const;

export interface Violation {
  rule: keyof typeof RULES;
  message: string;
  /** Milliseconds into the history. Unset for what was found at its end. */
  at?: number;
}
