import { emptyDisk, readDisk } from '../../shared/disk/read.js';
import { UserError } from '../../shared/errors.js';
import { planUpdate } from '../../shared/update/plan.js';
import { Memo } from '../cache/memo.js';
import { type Context, configurationOf } from '../context.js';

/** Foresees, with the daemon's own planner, whether an update takes a node out of service. */
export class DisruptionForecast {
  private readonly context: Context;
  private readonly forecasts = new Memo<Map<string, boolean>>();

  constructor(context: Context) {
    this.context = context;
  }

  /** The answer for each config that a node of this pool may be on, worked out when first asked. */
  towards(pool: string, target: string): (from: string) => boolean {
    const policyVersion = configurationOf(this.context)?.metadata.resourceVersion;
    const known = this.forecasts.get(pool, [target, policyVersion], () => new Map());
    return (from) => {
      const disrupts = known.get(from) ?? this.plan(from, target);
      known.set(from, disrupts);
      return disrupts;
    };
  }

  /** What cannot be read may do anything. */
  private plan(fromName: string, toName: string): boolean {
    const [from, to] = [fromName, toName].map((name) => this.context.caches.configs.get(name));
    if (!to || (fromName && !from)) return true;
    try {
      const policy = configurationOf(this.context)?.spec?.nodeDisruptionPolicy;
      return planUpdate(from ? readDisk(from) : emptyDisk(), readDisk(to), { policy }).drain;
    } catch (error) {
      if (error instanceof UserError) return true;
      throw error;
    }
  }
}
