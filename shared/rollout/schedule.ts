/** Who is given a new desired config next. This sets order and pace; the gate decides who may leave service. */
import type { Members } from '../pool/members.js';
import {
  compareNodes,
  hasFailed,
  isOut,
  isReady,
  type NodeView,
  originOf,
  takesOrders,
  usesBudget,
} from '../pool/node.js';

export interface Move {
  node: NodeView;
  config: string;
  /** Names a reboot, which the node makes whatever the config needs. */
  reboot?: string;
  /** The round of which this is the node's turn. */
  round?: string;
  /** Takes back the node's turn in a round. */
  back?: boolean;
}

export interface Rules {
  limit: number;
  /** How many more nodes the canary step takes. */
  room: number;
  /** Set if it takes only some nodes. */
  takes?: (node: NodeView) => boolean;
  /** Nodes that were given the target while they were down, and have not heard of it. */
  absent?: NodeView[];
  paused: boolean;
  completed?: string;
  proven?: string;
  /** Whether it is a config of this pool that is not proven. */
  isOnTrial: (config: string) => boolean;
  /** Whether the target may put right a mistake in that config. */
  corrects: (config: string) => boolean;
  /** The target is a config that the pool had left behind. */
  rollback: boolean;
  /** Nodes have run the target well before, so one that is down needs no room in the step. */
  ranWell: boolean;
  /** The node's next operation, if it needs one. */
  moveOf: (node: NodeView) => Move | undefined;
  /** Whether it is the time for a node that is serving to start. */
  mayStart: (node: NodeView) => boolean;
  /** The node must keep its present orders for now. */
  isFrozen: (node: NodeView) => boolean;
  /** Another pool has yet to prove the change. */
  mustWait: (node: NodeView) => boolean;
  windowOpen: boolean;
  /** The nodes that run the controller go last, so that it moves once at most. */
  goLast: ReadonlySet<string | undefined>;
}

export interface Schedule {
  moves: Move[];
  /** A node that was passed over because it goes last. */
  deferred?: string;
  /** Nodes that are given the target because they are unwell on a config that the whole pool runs. */
  excused?: string[];
}

const inOrder = (moves: Move[]): Move[] => moves.toSorted((a, b) => compareNodes(a.node, b.node));

/** 2: not Ready. 1: failed or unwell, but serving. */
const trouble = (node: NodeView): number => (node.down ? 2 : Number(hasFailed(node) || Boolean(node.kubeletProblem)));
const worstFirst = (moves: Move[]): Move[] => inOrder(moves).sort((a, b) => trouble(b.node) - trouble(a.node));

class Scheduler {
  private readonly rules: Rules;
  private readonly nodes: Members;
  private readonly result: Schedule = { moves: [] };
  private readonly started = new Set<NodeView>();
  private room: number;

  constructor(nodes: Members, rules: Rules) {
    this.nodes = nodes;
    this.rules = rules;
    this.room = rules.room;
  }

  run(): Schedule {
    const behind = this.movesFor(this.nodes.active.filter((node) => !this.rules.isFrozen(node)));
    this.redirect(behind.filter(({ node }) => node.inFlight));
    const free = behind.filter(({ node }) => !node.inFlight && !node.cordoned && !node.leaving);
    this.startUnconfigured(free.filter(({ node }) => node.unconfigured));
    if (this.rules.paused) return this.result;
    const idle = free.filter(({ node }) => !node.unconfigured);
    const { completed, rollback } = this.rules;
    const unwell = idle.filter(({ node }) => !isReady(node) && node.current !== '');
    this.rescue(unwell.filter(({ node }) => rollback || node.current !== completed));
    this.startHealthy();
    this.startCorrection(unwell.filter(({ node }) => !rollback && node.current === completed));
    this.startDrifted(idle.filter(({ node }) => isReady(node) && node.degraded));
    return this.result;
  }

  private movesFor(nodes: readonly NodeView[]): Move[] {
    return nodes.filter(takesOrders).flatMap((node) => this.rules.moveOf(node) ?? []);
  }

  /** A node that the gate holds for a window is serving, and must not keep a harmless change from the others. */
  private count(test: (node: NodeView) => boolean): number {
    const isParked = (node: NodeView): boolean =>
      !this.rules.windowOpen && node.hold?.rule === 'window' && isReady(node);
    const others = this.nodes.active.filter((node) => !this.started.has(node) && test(node) && !isParked(node));
    return this.started.size + others.length;
  }

  private hasRoomFor(node: NodeView): boolean {
    const { mustWait, takes, ranWell } = this.rules;
    return !mustWait(node) && ((this.room > 0 && takes?.(node) !== false) || (ranWell && node.down));
  }

  private start(move: Move): void {
    this.result.moves.push(move);
    this.started.add(move.node);
    this.room--;
  }

  /** A move that takes no room in the step. */
  private send(node: NodeView, config: string | undefined): void {
    if (!config || config === node.desired) return;
    this.result.moves.push({ node, config });
    this.started.add(node);
  }

  /** Those in trouble come first, and are the canaries. One that may not have the new target does not keep the old. */
  private redirect(inFlight: Move[]): void {
    const { paused, completed, mayStart } = this.rules;
    for (const move of worstFirst(inFlight)) {
      const { node, config } = move;
      const origin = originOf(node, completed);
      const hasLeft = node.granted || node.down || node.drain === 'done' || node.stage !== undefined;
      // Calling an update off starts nothing, so not even a pause holds it up.
      if (config === origin) this.start(move);
      else if (paused) continue;
      else if (this.hasRoomFor(node) && (hasLeft || mayStart(node))) this.start(move);
      else if (hasFailed(node) || node.asks || !hasLeft) this.send(node, origin);
    }
  }

  /**
   * A node may say Done and then lose its health, and its new config is then the suspect. It waits only for nodes that
   * are as badly off, since the gate may be holding the others until this one is back.
   */
  private rescue(suspects: Move[]): void {
    const { limit, proven } = this.rules;
    const underWay = suspects.length > 0 ? this.nodes.filter((node) => node.inFlight && node.kubeletProblem) : [];
    for (const move of worstFirst(suspects)) {
      const { node } = move;
      if (underWay.filter((other) => other.down || !node.down).length >= limit) continue;
      if (this.hasRoomFor(node)) this.start(move);
      else this.send(node, proven ?? node.check?.previous);
      if (this.started.has(node)) underWay.push(node);
    }
  }

  /** A mistake may show only after the whole pool has it, and then the nodes that it harms use up the budget. */
  private startCorrection(unwell: Move[]): void {
    const { corrects, mayStart } = this.rules;
    const isUpdating = (node: NodeView): boolean => node.inFlight && !node.kubeletProblem;
    if (unwell.length === 0 || this.count(isUpdating) > 0) return;
    const due = unwell.filter(({ node }) => corrects(node.current) && (node.down || mayStart(node)));
    this.rescue(due);
    const excused = due.filter(({ node }) => this.started.has(node)).map(({ node }) => node.name);
    if (excused.length > 0) this.result.excused = excused;
  }

  /** No workload runs on such a node yet, so only a config that is still on trial makes it wait. */
  private startUnconfigured(moves: Move[]): void {
    for (const move of inOrder(moves)) {
      if (!this.rules.isOnTrial(move.config)) this.send(move.node, move.config);
      else if (this.hasRoomFor(move.node)) this.start(move);
    }
  }

  private startHealthy(): void {
    const { limit, moveOf, mayStart, goLast, isOnTrial, absent = [], ranWell, completed } = this.rules;
    const places = Math.min(limit - this.count(usesBudget), this.room);
    if (places <= 0) return;
    const isNext = (node: NodeView): boolean =>
      !usesBudget(node) &&
      takesOrders(node) &&
      !node.leaving &&
      !node.unconfigured &&
      !!moveOf(node) &&
      mayStart(node) &&
      this.hasRoomFor(node);
    // The canaries of a config that was not proven go first again, so that no further node is put at risk.
    const inTurn = (onTrial: boolean): NodeView[] =>
      this.nodes.firstInTurn((node) => isNext(node) && isOnTrial(node.current) === onTrial, places + goLast.size);
    const queue = this.movesFor([...inTurn(true), ...inTurn(false)]);
    // They give up their turn first, or each would be another canary when it returns.
    if (queue.length > 0 && absent.length > 0 && !ranWell) {
      for (const node of absent) this.send(node, originOf(node, completed));
      return;
    }
    const chosen: Move[] = [];
    const last: Move[] = [];
    for (const move of queue) {
      if (chosen.length === places) break;
      (goLast.has(move.node.name) && !isOnTrial(move.node.current) ? last : chosen).push(move);
    }
    if (chosen.length === places) this.result.deferred = last[0]?.node.name;
    for (const move of [...chosen, ...last].slice(0, places)) this.start(move);
  }

  /** The config that a node drifts from may be the mistake. It gets its turn when nothing else can move. */
  private startDrifted(drifted: Move[]): void {
    const { limit, mayStart } = this.rules;
    const [first] = inOrder(drifted.filter(({ node }) => mayStart(node) && this.hasRoomFor(node)));
    if (first && this.count((node) => node.inFlight) === 0 && this.count(isOut) < limit) this.start(first);
  }
}

export function schedule(nodes: Members, rules: Rules): Schedule {
  return new Scheduler(nodes, rules).run();
}
