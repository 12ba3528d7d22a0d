/** Who goes next. Every place in the budget is handed out here. */
import { compareText } from '../order.js';
import { hasDaemon, hasFailed, isOut, isReady, type NodeView, originOf, usesBudget } from '../pool/node.js';

export interface Move {
  node: NodeView;
  config: string;
}

export interface Rules {
  limit: number;
  /** How many more nodes the canary step takes. */
  room: number;
  paused: boolean;
  completed?: string;
  /** The target is a config that the pool had left behind. */
  rollback: boolean;
  /** The node's next desired config, if it needs another. */
  goalOf: (node: NodeView) => string | undefined;
  /** Whether settle time and the windows let the node leave service now for that config. */
  mayStart: (node: NodeView, config: string) => boolean;
  windowOpen: boolean;
  /** A node that runs the controller goes last, so that the controller moves once at most. */
  goesLast: (node: NodeView) => boolean;
}

export interface Schedule {
  moves: Move[];
  grants: NodeView[];
  /** A node that was passed over because it goes last. */
  deferred?: string;
}

/** Zone by zone, nodes in no zone last, then oldest first. */
export function compareNodes(a: NodeView, b: NodeView): number {
  return (
    Number(a.zone === undefined) - Number(b.zone === undefined) ||
    compareText(a.zone ?? '', b.zone ?? '') ||
    compareText(a.created, b.created) ||
    compareText(a.name, b.name)
  );
}

class Scheduler {
  private readonly rules: Rules;
  private readonly nodes: NodeView[];
  private readonly result: Schedule = { moves: [], grants: [] };
  private readonly started = new Set<NodeView>();
  private room: number;

  constructor(nodes: NodeView[], rules: Rules) {
    this.nodes = nodes;
    this.rules = rules;
    this.room = rules.room;
  }

  run(): Schedule {
    const behind = this.nodes.filter(hasDaemon).flatMap((node): Move | [] => {
      const config = this.rules.goalOf(node);
      return config ? { node, config } : [];
    });
    this.redirect(behind.filter(({ node }) => node.inFlight));
    this.grantRepairs();
    if (this.rules.paused) return this.result;
    const idle = behind.filter(({ node }) => !node.inFlight && !node.cordoned && !this.started.has(node));
    this.rescueNotReady(idle.filter(({ node }) => !isReady(node)));
    this.startHealthy(idle.filter(({ node }) => !usesBudget(node)));
    this.startDrifted(idle.filter(({ node }) => isReady(node) && node.degraded));
    return this.result;
  }

  private count(test: (node: NodeView) => boolean): number {
    return this.nodes.reduce((sum, node) => sum + Number(this.started.has(node) || test(node)), 0);
  }

  private move(move: Move): void {
    this.result.moves.push(move);
    this.started.add(move.node);
    this.room--;
  }

  /** A node in flight has its place in the budget already. Those in trouble come first, and count as the canaries. */
  private redirect(inFlight: Move[]): void {
    const { paused, completed, mayStart } = this.rules;
    const inTrouble = ({ node }: Move): boolean => hasFailed(node) || node.kubeletProblem !== undefined;
    for (const move of inFlight.toSorted((a, b) => Number(inTrouble(b)) - Number(inTrouble(a)))) {
      const { node, config } = move;
      const origin = originOf(node, completed);
      const stillServing = isReady(node) && !node.drain && !node.stage;
      // Calling an update off starts nothing, so not even a pause holds it up.
      if (config === origin) this.move(move);
      else if (paused || (stillServing && !mayStart(node, config))) continue;
      else if (inTrouble(move) || this.room > 0) this.move(move);
      else if (node.drain === 'requested' && origin && origin !== node.desired) {
        this.result.moves.push({ node, config: origin });
      }
    }
  }

  /** Nodes that have only drifted do not count here, or two of them would each wait for the other. */
  private grantRepairs(): void {
    const { limit, paused, windowOpen } = this.rules;
    const asking = this.nodes.filter((node) => node.repair && !this.started.has(node));
    for (const node of asking.sort(compareNodes)) {
      if (!node.repair?.byHand && !node.inFlight && (paused || !windowOpen)) continue;
      const counts = (other: NodeView): boolean =>
        other.inFlight || (isReady(node) && (other.repair ? !isReady(other) : isOut(other)));
      if (!node.inFlight && this.count(counts) >= limit) continue;
      this.result.grants.push(node);
      this.started.add(node);
    }
  }

  /**
   * A node may say Done and then go NotReady, and its new config is then the suspect. It is down already, but it may
   * recover by itself and then drain, so no more than `limit` nodes are ever in flight.
   */
  private rescueNotReady(notReady: Move[]): void {
    const { limit, completed, rollback } = this.rules;
    const suspects = notReady.filter(({ node }) => node.current !== '' && (rollback || node.current !== completed));
    if (suspects.length === 0) return;
    const places = limit - this.count((node) => node.inFlight);
    for (const move of inOrder(suspects).slice(0, Math.max(0, places))) this.move(move);
  }

  private startHealthy(healthy: Move[]): void {
    const { limit, mayStart, goesLast } = this.rules;
    const places = Math.min(limit - this.count(usesBudget), this.room);
    if (places <= 0) return;
    const queue = inOrder(healthy.filter(({ node, config }) => mayStart(node, config)));
    const chosen: Move[] = [];
    const last: Move[] = [];
    for (const move of queue) {
      if (chosen.length === places) break;
      (goesLast(move.node) ? last : chosen).push(move);
    }
    if (chosen.length === places) this.result.deferred = last[0]?.node.name;
    for (const move of [...chosen, ...last].slice(0, places)) this.move(move);
  }

  /** The config that a node drifts from may be the mistake. It gets its turn when nothing else can move. */
  private startDrifted(drifted: Move[]): void {
    const { limit, mayStart } = this.rules;
    const [first] = inOrder(drifted.filter(({ node, config }) => mayStart(node, config)));
    if (first && this.room > 0 && this.count((node) => node.inFlight) === 0 && this.count(isOut) < limit) {
      this.move(first);
    }
  }
}

const inOrder = (moves: Move[]): Move[] => moves.toSorted((a, b) => compareNodes(a.node, b.node));

export function schedule(nodes: NodeView[], rules: Rules): Schedule {
  return new Scheduler(nodes, rules).run();
}
