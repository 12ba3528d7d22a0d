/** Judges each moment at which the controller lets a node leave service: budget, quorum, window, pause and halt. */

import type { EventOf, HistoryEvent, RecordedNode, RecordedPool } from '../history.js';
import { isInWindow, isMaster, nodesIn, spareMasters } from './policy.js';
import {
  editedVersions,
  HEARING_MS,
  haltedOn,
  inStoredOrder,
  isDrained,
  isOutOfService,
  isTaken,
  Replay,
} from './replay.js';
import type { Violation } from './violation.js';

/** One watch delivers Nodes in order, but a Node that is read afresh after a conflict can overtake it by this much. */
export const OVERTAKING_MS = 500;
const SHOWN_NAMES = 10;

type Moment = Pick<EventOf<'node'>, 'at' | 'version'>;

const listed = (names: string[]): string =>
  `${names.slice(0, SHOWN_NAMES).join(', ')}${names.length > SHOWN_NAMES ? ', ...' : ''}`;

class GateJudge {
  readonly violations: Violation[] = [];
  readonly replay = new Replay();
  private readonly startedAt: number;
  /** When each node last went down, was cordoned or changed its labels. */
  private readonly changed = new Map<string, Moment>();
  /** When each node last became a master, or ceased to be one. */
  private readonly roleChanged = new Map<string, Moment>();
  /** The version of each node that the controller must have seen before it could write the next. */
  private readonly versions = new Map<string, number>();
  /** The pool that each node was in when it was last taken. */
  private readonly takenIn = new Map<string, string | undefined>();

  constructor(startedAt: number) {
    this.startedAt = startedAt;
  }

  nodeChanged(event: EventOf<'node'>, byAdministrator: boolean): void {
    const { node, facts, at, version } = event;
    const before = this.replay.nodes.get(node);
    this.replay.advance(event);
    if (before && facts && !byAdministrator) {
      const isLetGo = isTaken(facts) && (!isTaken(before) || (before.restartOnly && !facts.restartOnly));
      if (isLetGo) {
        this.takenIn.set(node, this.replay.poolOf(node));
        this.judgePool(node, before, facts, at);
      }
      if (isLetGo || (isDrained(facts) && !isDrained(before))) this.judgeQuorum(node, facts, at);
    }
    const standing = (of?: RecordedNode): string => JSON.stringify([of?.ready, of?.cordoned, of?.labels]);
    if (standing(before) !== standing(facts)) this.changed.set(node, { at, version });
    if (isMaster(before?.labels ?? {}) !== isMaster(facts?.labels ?? {})) this.roleChanged.set(node, { at, version });
    this.versions.set(node, version);
  }

  /** Whether the controller knew how `other` stands when it wrote to `node`. */
  private knew(other: string, node: string, at: number): boolean {
    return this.heard(this.changed.get(other) ?? { at, version: 0 }, node, at);
  }

  private heard(change: Moment, node: string, at: number): boolean {
    const cameFirst = change.version < (this.versions.get(node) ?? 0);
    return at - change.at > (cameFirst ? OVERTAKING_MS : HEARING_MS);
  }

  private judgePool(node: string, before: RecordedNode, after: RecordedNode, at: number): void {
    const name = this.replay.poolOf(node);
    const pool = this.replay.pools.get(name ?? '');
    if (!name || !pool) return;
    const report = (rule: Violation['rule'], message: string): void => {
      this.violations.push({ rule, at, message });
    };
    if (before.current !== before.desired && haltedOn(pool) === before.desired)
      report('halt', `${node} was taken for ${before.desired}, which had halted pool ${name}`);
    // A node that has never served takes nothing from the pool.
    if (before.unconfigured) return;

    const members = this.replay.members(name);
    const out = members
      .filter(([, facts]) => !facts.unconfigured && (isTaken(facts) || isOutOfService(facts)))
      .filter(([other, facts]) => this.wasTakenHere(other, facts) || this.knew(other, node, at))
      .map(([other]) => other);
    // A node that is out already costs the pool nothing more.
    if (
      !isOutOfService(before) &&
      this.replay.surely(name, at, ({ pool, size }) => out.length > nodesIn(pool.maxUnavailable, size))
    ) {
      const budget = nodesIn(pool.maxUnavailable, members.length);
      report(
        'budget',
        `taking ${node} left pool ${name} with ${out.length} nodes out of service, and its budget is ${budget}: ${listed(out)}`,
      );
    }

    const goesBack = pool.status.halt?.revertedTo !== undefined && before.desired !== pool.status.halt.config;
    if (before.repairRequested) return;
    if (this.replay.surely(name, at, ({ pool }) => pool.paused))
      report('pause', `${node} was taken while pool ${name} was paused`);
    // A node that is down may need the update to come back. Windows are for drains and reboots.
    if (!before.ready || goesBack || after.restartOnly) return;
    const times = [at - HEARING_MS, at].map((time) => this.startedAt + time);
    const isClosed = ({ rollout }: RecordedPool): boolean =>
      !times.some((time) => isInWindow(rollout?.maintenanceWindows, time));
    if (this.replay.surely(name, at, ({ pool }) => isClosed(pool)))
      report('window', `${node} was taken outside the maintenance windows of pool ${name}`);
  }

  /** The controller knows of its own grants at once, but not that such a node has since moved to this pool. */
  private wasTakenHere(node: string, facts: RecordedNode): boolean {
    return isTaken(facts) && this.takenIn.get(node) === this.replay.poolOf(node);
  }

  /** A master that is cordoned or short of disk still votes, so only one that is not Ready is free to take. */
  private judgeQuorum(node: string, facts: RecordedNode, at: number): void {
    if (!isMaster(facts.labels) || !facts.ready) return;
    const masters = [...this.replay.nodes].filter(([, { labels }]) => isMaster(labels));
    const isLeaving = isDrained(facts) ? isDrained : isTaken;
    const away = masters
      .filter(([other, its]) => isLeaving(its) || (!its.ready && this.knew(other, node, at)))
      .map(([other]) => other);
    const unheard = [...this.roleChanged].filter(([, change]) => !this.heard(change, node, at));
    const joined = unheard.filter(([other]) => masters.some(([name]) => name === other)).length;
    // Both a count below three and a larger count allow more.
    const counts = [masters.length - joined, masters.length + unheard.length - joined];
    if (counts.some((count) => away.length <= spareMasters(count))) return;
    const message = `taking ${node} left ${masters.length - away.length} of ${masters.length} masters, which is no quorum: ${listed(away)}`;
    this.violations.push({ rule: 'quorum', at, message });
  }
}

/** `startedAt` is when the history began, in epoch milliseconds. */
export function checkGate(events: readonly HistoryEvent[], startedAt: number): Violation[] {
  const judge = new GateJudge(startedAt);
  const edits = editedVersions(events);
  for (const event of inStoredOrder(events)) {
    if (event.type === 'pool') judge.replay.advance(event);
    else judge.nodeChanged(event, edits.has(event.version));
  }
  return judge.violations;
}
