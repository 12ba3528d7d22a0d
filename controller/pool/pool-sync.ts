import { findCondition } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool, PoolConfiguration } from '../../shared/api/pool.js';
import { Pools } from '../../shared/api/resources.js';
import { isEmptySelector } from '../../shared/api/selector.js';
import { quorumPartner } from '../../shared/rollout/budget.js';
import { type Decision, decideRollout, earliest } from '../../shared/rollout/decide.js';
import { drainFailsAt } from '../../shared/rollout/drain.js';
import { healthProblem } from '../../shared/rollout/health.js';
import type { NodeFacts } from '../../shared/rollout/node-facts.js';
import { type RenderRecord, recordRender } from '../../shared/rollout/revisions.js';
import type { PoolFacts } from '../../shared/status/pool-facts.js';
import { poolStatus } from '../../shared/status/pool-status.js';
import { APP_LABEL } from '../cache/trim.js';
import { type Context, daemonSetExists, type WakeAt } from '../context.js';
import { Renderer } from '../render/renderer.js';
import { chooseTarget, type Target } from '../render/target.js';
import { isSameJson } from '../requests.js';
import { DisruptionForecast } from './disruption.js';
import { makeMoves } from './moves.js';
import { StatusWriter } from './status-writer.js';

const CONTROLLER_APPS = ['machine-config-controller', 'machine-config-operator'];
// Whatever refused a write, such as an admission webhook, tells nobody when it would stop.
const REFUSED_WRITE_RETRY_MS = 15_000;

interface Rendering extends Target {
  record: RenderRecord;
}

/** One pass over a pool: render, set the target, decide, write the status, move the nodes. */
export class PoolSync {
  private readonly context: Context;
  private readonly renderer: Renderer;
  private readonly forecast: DisruptionForecast;
  private readonly status: StatusWriter;

  constructor(context: Context) {
    this.context = context;
    this.renderer = new Renderer(context);
    this.forecast = new DisruptionForecast(context);
    this.status = new StatusWriter(context);
  }

  async sync(name: string): Promise<WakeAt> {
    await this.context.writer.resolveDoubts();
    const found = this.context.caches.pools.get(name);
    if (!found) return void this.renderer.forget(name);
    this.warnOfEmptySelectors(found);

    const rendering = await this.render(found);
    const pool = await this.setTarget(found, rendering);
    const facts = this.evaluate(pool, rendering);
    // The status goes first: sending a node back erases the verdict that the halt is made from.
    const statusDue = await this.status.write(pool, poolStatus(facts));
    await makeMoves(this.context, pool, facts.decision);

    const drainDeadlines = facts.nodes.flatMap(({ drainBlock }) => drainFailsAt(drainBlock) ?? []);
    return earliest(
      statusDue,
      facts.decision.wakeAt,
      ...drainDeadlines.filter((time) => time > facts.now.getTime()),
      facts.failure?.reason === 'WriteRefused' ? Date.now() + REFUSED_WRITE_RETRY_MS : undefined,
    );
  }

  private async render(pool: MachineConfigPool): Promise<Rendering> {
    const { caches, nodes } = this.context;
    // The garbage collector is removing its configs, which must not be made again.
    if (pool.metadata.deletionTimestamp) return { target: pool.spec.configuration ?? {}, record: {} };
    const render = await this.renderer.render(pool);
    const exists = (config: string): boolean => caches.configs.get(config) !== undefined;
    const inUse = (config: string): boolean =>
      config === pool.spec.configuration?.name ||
      nodes.all().some(({ facts }) => facts.current === config || facts.desired === config);
    const record = recordRender(pool, { ...render, exists, inUse, now: new Date() });
    return { record, ...chooseTarget(pool, render, record.revisions ?? [], exists) };
  }

  private async setTarget(found: MachineConfigPool, rendering: Rendering): Promise<MachineConfigPool> {
    const { client, caches, events } = this.context;
    const { name, source = [] } = rendering.target;
    const standing: PoolConfiguration = found.spec.configuration ?? {};
    if (!name || (name === standing.name && isSameJson(source, standing.source ?? []))) return found;

    const pool = await this.withdrawUpdated(found, rendering);
    const { resourceVersion } = pool.metadata;
    const patch = { metadata: { resourceVersion }, spec: { configuration: { name, source } } };
    const written = await client.patch(Pools, pool.metadata.name, patch);
    caches.pools.observe(written);
    if (name !== standing.name) {
      events.emit(pool, 'Normal', 'Updating', `Pool ${pool.metadata.name} now targeting MachineConfig ${name}`);
    }
    return written;
  }

  /** Spec and status are two writes. This one comes before both, so that nobody sees Updated beside a new target. */
  private async withdrawUpdated(pool: MachineConfigPool, rendering: Rendering): Promise<MachineConfigPool> {
    if (findCondition(pool, 'Updated')?.status !== 'True') return pool;
    // Without the record, which promises that the target in the spec holds those sources.
    const status = poolStatus({ ...this.evaluate(pool, rendering), record: {} });
    return findCondition({ status }, 'Updated')?.status === 'True' ? pool : this.status.writeNow(pool, status);
  }

  private evaluate(pool: MachineConfigPool, rendering: Rendering): PoolFacts {
    const { caches, nodes: index } = this.context;
    const entries = index.concerning(pool.metadata.name);
    const known = {
      ...rendering,
      pool,
      targetExists: caches.configs.get(rendering.target.name ?? '') !== undefined,
      nodes: entries.filter((entry) => entry.pool).map(({ facts }) => facts),
      now: new Date(),
    };
    return {
      ...known,
      decision: this.decide(known),
      conflicts: entries.flatMap(({ facts, conflict }) => (conflict ? { node: facts.name, pools: conflict } : [])),
      readyOf: (node) => findCondition(caches.machines.get(node), 'Ready'),
    };
  }

  private decide({ record, ...known }: Omit<PoolFacts, 'decision' | 'conflicts' | 'readyOf'>): Decision {
    const { nodes, pods } = this.context;
    const [name, target] = [known.pool.metadata.name, known.target.name ?? ''];
    const latest = record.revisions?.at(-1);
    const runsController = (node: NodeFacts): boolean =>
      pods.on(node.name).some(({ metadata }) => CONTROLLER_APPS.includes(metadata.labels?.[APP_LABEL] ?? ''));
    return decideRollout({
      ...known,
      target,
      latest: latest?.name ?? target,
      rollback: latest?.rollback ?? false,
      sourcesChangedAt: record.sourcesChangedAt,
      partners: nodes.members(quorumPartner(name) ?? ''),
      disrupts: this.forecast.towards(name, target),
      problemOf: (node) => healthProblem(node, pods.on(node.name), (key) => daemonSetExists(this.context, key)),
      goesLast: runsController,
    });
  }

  private warnOfEmptySelectors(pool: MachineConfigPool): void {
    for (const field of ['machineConfigSelector', 'nodeSelector'] as const) {
      if (!pool.spec[field] || !isEmptySelector(pool.spec[field])) continue;
      const message = `spec.${field} is empty, so it selects nothing. A non-empty selector is required.`;
      this.context.events.once(pool, 'Warning', 'SelectingAll', message, field);
    }
  }
}
