import { createHash, randomBytes } from 'node:crypto';
import { timestamp, truncateMessage } from '../api/conditions.js';
import type { KubeEvent, KubeObject } from '../api/kubernetes.js';
import { Events } from '../api/resources.js';
import { messageOf } from '../errors.js';
import { hasStatus, type KubeClient } from './client.js';
import type { Logger } from './log.js';

/** The only namespace in which the API server takes, and kubectl looks for, Events about cluster-scoped objects. */
const EVENT_NAMESPACE = 'default';

/** The promise never rejects, and callers need not wait for it: a lost Event must not hold up the work. */
export type RecordEvent = (
  involved: KubeObject,
  type: KubeEvent['type'],
  reason: string,
  message: string,
  /** Events with the same key are recorded once, across restarts too, for as long as the server keeps them. */
  onceKey?: string,
) => Promise<void>;

export function eventRecorder(
  client: KubeClient,
  { component, host, log }: { component: string; host?: string; log: Logger },
): RecordEvent {
  return async ({ apiVersion, kind, metadata: { name, uid } }, type, reason, message, onceKey) => {
    const suffix =
      onceKey === undefined ? randomBytes(8) : createHash('sha256').update(onceKey).digest().subarray(0, 8);
    const now = timestamp(new Date());
    try {
      await client.create(Events, {
        metadata: { name: `${name.slice(0, 230)}.${suffix.toString('hex')}`, namespace: EVENT_NAMESPACE },
        involvedObject: { apiVersion, kind, name, uid },
        type,
        reason,
        message: truncateMessage(message),
        source: { component, host },
        firstTimestamp: now,
        lastTimestamp: now,
        count: 1,
      });
    } catch (error) {
      if (!hasStatus(error, 409)) log.warn({ reason, error: messageOf(error) }, 'could not record an event');
    }
  };
}
