import type { Condition } from '../api/kubernetes.js';

const MAX_MESSAGE_LENGTH = 2000;

export function truncateMessage(message: string): string {
  return message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, MAX_MESSAGE_LENGTH - 3)}...` : message;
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
