/** A pool's releases, as the report and the terminal word them. */
import type { PoolResult } from '../scenario/summary.js';

export function releaseText({ release: { from, to } }: PoolResult): string {
  return from === to ? to : `${from || '(none)'} → ${to || '(none)'}`;
}
