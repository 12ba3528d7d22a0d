import { redact } from '../secrets.js';
import type { Condition } from './kubernetes.js';

const MAX_MESSAGE_LENGTH = 2000;
const MAX_NAMED = 5;

/** Text for a condition, an Event or an annotation. It is redacted first, since a cut could hide what marks a secret. */
export function truncateMessage(text: string): string {
  const message = redact(text);
  return message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, MAX_MESSAGE_LENGTH - 3)}...` : message;
}

/** A list that stays short however large the pool. */
export function someOf(items: string[], separator = ', ', total = items.length): string {
  const more = total - MAX_NAMED;
  return items.slice(0, MAX_NAMED).join(separator) + (more > 0 ? ` and ${more} more` : '');
}

/** A time as Kubernetes stores it: to the second. */
export function timestamp(now: Date): string {
  return now.toISOString().replace(/\.\d+Z$/, 'Z');
}

/** The one way that conditions are set. The transition time moves only when the status flips. */
export function stampConditions(
  conditions: Condition[],
  previous: Condition[] | undefined,
  now: Date,
  observedGeneration?: number,
): Condition[] {
  return conditions.map(({ type, status, reason = '', message = '', severity }) => {
    const before = previous?.find((condition) => condition.type === type && condition.status === status);
    return {
      type,
      status,
      reason,
      message: truncateMessage(message),
      ...(severity && { severity }),
      ...(observedGeneration !== undefined && { observedGeneration }),
      lastTransitionTime: before?.lastTransitionTime ?? timestamp(now),
    };
  });
}
