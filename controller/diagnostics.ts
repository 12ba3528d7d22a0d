import type { KubeObject } from '../shared/api/kubernetes.js';
import { type Diagnostic, describeDiagnostic } from '../shared/diagnostic.js';
import { checkMachineConfig } from '../shared/render/check.js';
import { checkConfigSet } from '../shared/render/check-set.js';
import { isRenderedConfig } from '../shared/render/sources.js';
import type { Context } from './context.js';

// One config can hold thousands of faults. `mcfg validate` lists them all.
const MAX_EVENTS_AN_OBJECT = 20;

const reasonOf = (code: string): string => code.replace(/(?:^|-)(\w)/g, (_, letter: string) => letter.toUpperCase());

/** Each becomes one Event for each generation of the config that it names, or of `fallback` if it names none. */
export function reportDiagnostics({ caches, events }: Context, diagnostics: Diagnostic[], fallback?: KubeObject): void {
  const counts = new Map<KubeObject, number>();
  for (const diagnostic of diagnostics) {
    const config = caches.configs.get(diagnostic.config ?? '');
    const source = config && !isRenderedConfig(config) ? config : undefined;
    const involved = source ?? fallback;
    const count = involved && (counts.get(involved) ?? 0);
    if (!involved || count === undefined || count === MAX_EVENTS_AN_OBJECT) continue;
    counts.set(involved, count + 1);
    const message = describeDiagnostic(diagnostic);
    events.once(involved, 'Warning', reasonOf(diagnostic.code), message, `${source?.metadata.generation} ${message}`);
  }
}

/** What `mcfg validate` would say of the cluster's configs, including those that no pool renders. */
export class ConfigChecker {
  private readonly context: Context;
  private readonly checked = new WeakSet<KubeObject>();

  constructor(context: Context) {
    this.context = context;
  }

  sync(): undefined {
    const { configs, pools } = this.context.caches;
    const sources = configs.list().filter((config) => !isRenderedConfig(config));
    const changed = sources.filter((config) => !this.checked.has(config));
    for (const config of changed) this.checked.add(config);
    reportDiagnostics(this.context, [
      ...changed.flatMap((config) => checkMachineConfig(config)),
      ...checkConfigSet(sources, pools.list()),
    ]);
  }
}
