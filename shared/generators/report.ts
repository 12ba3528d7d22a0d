import { allows, withWayToAllow } from '../api/allow.js';
import type { MachineConfigPool } from '../api/pool.js';
import { type Diagnostic, isError } from '../diagnostic.js';
import { CONFIG_LIMITS } from '../limits.js';
import { type GeneratorObject, labelOf } from './objects.js';

/**
 * - `Refused`: it has an error. The configs that it had stay as they are.
 * - `Held`: it is sound, but shares its config with an object that is refused.
 * - `Unknown`: the result depends on something that the input lacks. Its configs stay as they are.
 * - `NotApplicable`: it means nothing in this cluster.
 */
export type ObjectState = 'Generated' | 'Refused' | 'Held' | 'Unknown' | 'NotApplicable' | 'Deleted';

/** A field of an object, and the setting that it became. Without a key, it accounts for the whole file. */
export interface Origin {
  file: string;
  key?: string;
  field: string;
}

export interface ObjectResult {
  object: GeneratorObject;
  state: ObjectState;
  /** Why the state is not `Generated`. */
  reason?: Diagnostic;
  /** The pools whose nodes it may change, with those that inherit its configs. */
  pools: string[];
  /** Its MachineConfigs, as they stand afterwards. */
  configs: string[];
  /** The value for its suffix annotation, if it is of a kind that has one. */
  suffix?: string;
  origins: Origin[];
  diagnostics: Diagnostic[];
}

/** Gathers the result for one object. A finding that is made again for another pool is kept once. */
export class Report {
  readonly result: ObjectResult;
  readonly label: string;
  private readonly seen = new Set<string>();

  constructor(object: GeneratorObject) {
    const state = object.metadata.deletionTimestamp ? 'Deleted' : 'Generated';
    this.result = { object, state, pools: [], configs: [], origins: [], diagnostics: [] };
    this.label = labelOf(object);
  }

  get object(): GeneratorObject {
    return this.result.object;
  }

  get state(): ObjectState {
    return this.result.state;
  }

  warn(code: string, path: string | undefined, message: string, hint?: string): void {
    this.add({ severity: 'warning', code, path, message, hint });
  }

  refuse(code: string, path: string | undefined, message: string, hint?: string): undefined {
    const reason = this.add({ severity: 'error', code, path, message, hint });
    if (this.state !== 'Refused') Object.assign(this.result, { state: 'Refused', reason });
  }

  /** Refuses what is known to do harm, unless the nodes run it already or the object's annotation allows it. */
  harm(isRunning: boolean, code: string, path: string | undefined, message: string, hint?: string): void {
    if (isRunning || allows(this.object, code)) this.warn(code, path, message, hint);
    else this.refuse(code, path, message, withWayToAllow(hint, code));
  }

  /** Says why nothing is generated from an object that has no error. The first reason stands. */
  stop(state: 'Held' | 'Unknown' | 'NotApplicable', code: string, message: string, hint?: string): undefined {
    if (this.state !== 'Generated') return;
    Object.assign(this.result, { state, reason: this.add({ severity: 'warning', code, message, hint }) });
  }

  sets(file: string, key: string | undefined, field: string): void {
    if (this.isNew([file, key, field])) this.result.origins.push({ file, key, field });
  }

  private add(finding: Diagnostic): Diagnostic {
    const { diagnostics } = this.result;
    const diagnostic = { ...finding, config: this.label };
    const hasRoom = diagnostics.length < CONFIG_LIMITS.findings || (isError(finding) && this.state !== 'Refused');
    if (hasRoom && this.isNew([finding.code, finding.path, finding.message])) diagnostics.push(diagnostic);
    return diagnostic;
  }

  private isNew(parts: unknown[]): boolean {
    return this.seen.size < this.seen.add(parts.join('\0')).size;
  }
}

/** The first few of a list, for a message. */
export function listSome(items: readonly string[]): string {
  return items.length > 4 ? `${items.slice(0, 3).join(', ')} and ${items.length - 3} more` : items.join(', ');
}

export function reportNoBase({ metadata }: MachineConfigPool, report: Report): void {
  const message = `has no effect: the pool ${metadata.name} has none of OpenShift's base configs, which it would change`;
  report.stop('NotApplicable', 'not-applicable', message, 'on kubeadm nodes, write the files with a MachineConfig');
}

export function reportOtherRelease(base: string, report: Report): void {
  const message = `${base} is from a release that writes other bytes than mcfg does, which are OpenShift 5.0's`;
  const hint = "the settings are the same, but that release's operator would give another rendered name";
  report.warn('other-release', undefined, message, hint);
}
