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

/** Such as `Sat 06 Mar 2027`, and `02:10:00`, in UTC. */
export function calendar(epochMs: number): { day: string; time: string } {
  const text = new Date(epochMs).toUTCString().replace(',', '');
  return { day: text.slice(0, 15), time: text.slice(16, 24) };
}

/** Such as `Sat 06 Mar 2027 02:10`, in UTC. */
export function whenText(text: string): string {
  const { day, time } = calendar(Date.parse(text));
  return `${day} ${time.slice(0, 5)}`;
}

/** In its two largest units, such as `8d 4h` or `2m 5s`. */
export function lengthText(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  const parts = [seconds / 86_400, (seconds / 3600) % 24, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const first = parts.findIndex(Boolean);
  const texts = parts.map((part, index) => (part > 0 ? `${part}${'dhms'[index]}` : '')).slice(first, first + 2);
  return first < 0 ? '0s' : texts.join(' ').trim();
}

export function finishText({ start, end }: Timeline): string {
  const starts = `It starts ${whenText(start)} UTC`;
  if (end === null) return `${starts}, and does not finish without a person.`;
  return `${starts} and finishes ${whenText(end)} UTC, ${lengthText(Date.parse(end) - Date.parse(start))} later.`;
}
