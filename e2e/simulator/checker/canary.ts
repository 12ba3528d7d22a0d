/** Judges each moment at which the controller gives a healthy node a config that few nodes, or none, have run. */
import type { EventOf, HistoryEvent, RecordedNode, RecordedPool } from '../history.js';
import { canaryLimit, settingsOf } from './policy.js';
import { editedVersions, inStoredOrder, isFailed, isOutOfService, isTaken, Replay, saysDone } from './replay.js';
import type { Violation } from './violation.js';

/** The controller may have seen a node Done this much earlier than the simulator did. */
export const SOAK_SLACK_MS = 1000;

interface Rollout {
  /** The nodes that the controller gave the config to. */
  given: Set<string>;
  /** Those that the gate has let go for it. */
  begun: Set<string>;
  /** When each node, or its daemon, first said Done on it. */
  ran: Map<string, number>;
  /** A step in percent may have been passed when the pool had another size. */
  sizes: Set<number>;
  sources: RecordedPool['sources'];
}

class CanaryJudge {
  readonly violations: Violation[] = [];
  private readonly replay = new Replay();
  private readonly rollouts = new Map<string, Rollout>();

  poolChanged(event: EventOf<'pool'>): void {
    this.replay.advance(event);
    if (!event.facts) return;
    const { sources } = this.rolloutOf(event.facts.target);
    // A source may get another role later, which says nothing of the pool that this config took it from.
    for (const [source, role] of Object.entries(event.facts.sources)) sources[source] ??= role;
  }

  nodeChanged(event: EventOf<'node'>, byAdministrator: boolean): void {
    const { node, facts, at } = event;
    const before = this.replay.nodes.get(node);
    this.replay.advance(event);
    if (!facts) return;
    const name = this.replay.poolOf(node) ?? '';
    const pool = this.replay.pools.get(name);
    const { given, begun, ran, sizes } = this.rolloutOf(facts.desired);
    const hasRun = saysDone(facts) || (facts.restsOn === facts.desired && !facts.granted);
    if (hasRun && !ran.has(node)) ran.set(node, before ? at : Number.NEGATIVE_INFINITY);
    if (isTaken(facts)) begun.add(node);
    if (pool?.target !== facts.desired || before?.desired === facts.desired) return;
    sizes.add(this.replay.members(name).length);
    if (!before || byAdministrator || facts.desired === facts.current) return;
    given.add(node);
    // A Node that registers again gets back the update that its machine had begun.
    if (before.desired === '' && begun.has(node)) return;
    // A node in trouble gets the corrected config at once.
    if (isFailed(before) || isOutOfService(before) || isTaken(before)) return;
    const problem = this.beyondStep(name, pool, at) ?? (!pool.rollout && this.aheadOfParent(name, before, pool, at));
    if (problem) this.violations.push({ rule: 'canary', at, message: `${node} was given ${pool.target} ${problem}` });
  }

  private rolloutOf(config: string): Rollout {
    const rollout = this.rollouts.get(config) ?? {
      given: new Set(),
      begun: new Set(),
      ran: new Map(),
      sizes: new Set(),
      sources: {},
    };
    this.rollouts.set(config, rollout);
    return rollout;
  }

  private soaked({ ran }: Rollout, { rollout, status }: RecordedPool, at: number): string[] {
    return [...ran]
      .filter(([, since]) => at - since + SOAK_SLACK_MS >= settingsOf(rollout, status.defaults?.soak).soakMs)
      .map(([node]) => node);
  }

  private beyondStep(name: string, { target, status }: RecordedPool, at: number): string | undefined {
    const rollout = this.rolloutOf(target);
    if (status.configuration?.name === target && rollout.ran.size > 0) return undefined;
    const count = this.replay
      .members(name)
      .filter(([node, its]) => its.desired === target && rollout.given.has(node)).length;
    const isBeyond = this.replay.surely(name, at, ({ pool, size }) =>
      [size, ...rollout.sizes].every(
        (each) => count > canaryLimit(settingsOf(pool.rollout).steps, each, this.soaked(rollout, pool, at).length),
      ),
    );
    return isBeyond ? `as node ${count} of pool ${name}, before enough nodes had run it for that step` : undefined;
  }

  /** A pool with no rollout settings takes a new source only after the canaries of the pool that it was written for. */
  private aheadOfParent(name: string, node: RecordedNode, { target }: RecordedPool, at: number): string | undefined {
    const had = this.rolloutOf(node.current).sources;
    if (Object.keys(had).length === 0) return undefined;
    for (const [source, parent = name] of Object.entries(this.rolloutOf(target).sources)) {
      if (Object.hasOwn(had, source)) continue;
      const holding = [...this.rollouts.values()].filter(({ sources }) => Object.hasOwn(sources, source));
      const isUnproven = ({ pool, size }: { pool: RecordedPool; size: number }): boolean =>
        size > 0 &&
        settingsOf(pool.rollout).steps.length > 0 &&
        (!pool.paused || pool.rollout?.steps !== undefined) &&
        holding.every((rollout) => this.soaked(rollout, pool, at).length === 0);
      if (parent !== name && this.replay.surely(parent, at, isUnproven))
        return `before any canary of pool ${parent} had run ${source}`;
    }
    return undefined;
  }
}

export function checkCanaries(events: readonly HistoryEvent[]): Violation[] {
  const judge = new CanaryJudge();
  const edits = editedVersions(events);
  for (const event of inStoredOrder(events)) {
    if (event.type === 'pool') judge.poolChanged(event);
    else judge.nodeChanged(event, edits.has(event.version));
  }
  return judge.violations;
}
