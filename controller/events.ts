import type { KubeEvent, KubeObject } from '../shared/api/kubernetes.js';
import type { KubeClient } from '../shared/runtime/client.js';
import { eventRecorder, type RecordEvent } from '../shared/runtime/events.js';
import type { Logger } from '../shared/runtime/log.js';

const MAX_REMEMBERED = 20_000;

/** What the controller tells people: each thing as an Event and as a log line. */
export class EventLog {
  private readonly record: RecordEvent;
  private readonly log: Logger;
  private readonly told = new Set<string>();

  constructor(client: KubeClient, log: Logger) {
    this.record = eventRecorder(client, { component: 'machine-config-controller', log });
    this.log = log;
  }

  emit(involved: KubeObject, type: KubeEvent['type'], reason: string, message: string, onceKey?: string): void {
    this.log[type === 'Warning' ? 'warn' : 'info'](
      { kind: involved.kind, name: involved.metadata.name, reason },
      message,
    );
    void this.record(involved, type, reason, message, onceKey);
  }

  /** For a finding that every sync makes again. `occasion` is what must differ for it to be news. */
  once(involved: KubeObject, type: KubeEvent['type'], reason: string, message: string, occasion: string): void {
    const key = `${involved.metadata.uid} ${reason} ${occasion}`;
    if (this.told.has(key)) return;
    // The key also names the Event, so one that is forgotten here, or by a restart, is still not stored twice.
    if (this.told.size >= MAX_REMEMBERED) this.told.clear();
    this.told.add(key);
    this.emit(involved, type, reason, message, key);
  }
}
