/** Times and releases, as the report and the terminal word them. All times are UTC. */
import type { Timeline } from '../../../shared/pipeline/timeline.js';
import type { PoolResult } from '../scenario/summary.js';

/** Such as `Sat 06 Mar 2027`, and `02:10:00`. */
export function calendar(epochMs: number): { day: string; time: string } {
  const text = new Date(epochMs).toUTCString().replace(',', '');
  return { day: text.slice(0, 15), time: text.slice(16, 24) };
}

/** In its two largest units, such as `8d 4h` or `2m 5s`. */
export function lengthText(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  const parts = [seconds / 86_400, (seconds / 3600) % 24, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const first = parts.findIndex(Boolean);
  const texts = parts.map((part, index) => (part > 0 ? `${part}${'dhms'[index]}` : ''));
  return first < 0
    ? '0s'
    : texts
        .slice(first, first + 2)
        .join(' ')
        .trim();
}

export function finishText({ start, end }: Timeline): string {
  const when = (text: string): string => {
    const { day, time } = calendar(Date.parse(text));
    return `${day} ${time.slice(0, 5)} UTC`;
  };
  if (end === null) return `It starts ${when(start)}, and does not finish without a person.`;
  return `It starts ${when(start)} and finishes ${when(end)}, ${lengthText(Date.parse(end) - Date.parse(start))} later.`;
}

export function releaseText({ release: { from, to } }: PoolResult): string {
  return from === to ? to : `${from || '(none)'} → ${to || '(none)'}`;
}
