import { type RepairCount, repairCountOf } from '../../shared/api/node-protocol.js';
import type { OwnNode } from './own-node.js';

export const MAX_AUTOMATIC_REPAIRS = 3;
const FORGET_AFTER_MS = 24 * 3_600_000;

/** Repairs a day apart are unrelated. But once the limit has stopped one, only a person or a new config lifts it. */
export function countRepair(earlier: RepairCount | undefined, config: string, now: Date): RepairCount {
  const relevant =
    earlier?.config === config && (earlier.stopped || now.getTime() - Date.parse(earlier.lastAt) < FORGET_AFTER_MS);
  if (relevant && earlier.count >= MAX_AUTOMATIC_REPAIRS) return { ...earlier, stopped: true };
  return { version: 1, config, count: (relevant ? earlier.count : 0) + 1, lastAt: now.toISOString() };
}

/** Counts on the Node before the repair starts, so that the count outlives the reboot that the repair may cause. */
export async function claimAutomaticRepair(node: OwnNode, config: string, now: Date): Promise<boolean> {
  const count = countRepair(repairCountOf(node.object), config, now);
  await node.write({ automaticRepairs: JSON.stringify(count) });
  return !count.stopped;
}
