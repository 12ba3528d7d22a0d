/** Each promise that the checker judges, and how the report words it when it was kept. */
export const RULES = {
  budget: 'No pool had more nodes out of service than its budget',
  quorum: 'No master was taken that quorum could not spare',
  window: 'No node was taken outside its maintenance windows',
  pause: 'No node was taken from a paused pool',
  halt: 'No node was taken for a config that had halted its pool',
  canary: 'No config went past its canaries before they had run it',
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
