/** Who goes next. Every place in the budget is handed out here. */
import { compareText } from '../order.js';
import { hasDaemon, hasFailed, isDown, isReady, type NodeFacts, originOf, usesBudget } from './node-facts.js';

export interface Aim {
  node: NodeFacts;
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
  /** Where the node should be aimed, if that is not where it is aimed now. */
  goalOf: (node: NodeFacts) => string | undefined;
  /** Whether settle time and the windows let the node leave service now for that config. */
  mayStart: (node: NodeFacts, config: string) => boolean;
  windowOpen: boolean;
  /** A node that runs the controller goes last, so that the controller moves once at most. */
  goesLast: (node: NodeFacts) => boolean;
}

export interface Schedule {
  aims: Aim[];
  grants: NodeFacts[];
  /** A node that was passed over because it goes last. */
  deferred?: string;
}

/** Zone by zone, nodes in no zone last, then oldest first. */
function compareNodes(a: NodeFacts, b: NodeFacts): number {
  return (
    Number(a.zone === undefined) - Number(b.zone === undefined) ||
    compareText(a.zone ?? '', b.zone ?? '') ||
    compareText(a.created, b.created) ||
    compareText(a.name, b.name)
  );
}

class Scheduler {
  private readonly rules: Rules;
  private readonly nodes: NodeFacts[];
  private readonly result: Schedule = { aims: [], grants: [] };
  private readonly started = new Set<NodeFacts>();
  private room: number;

  constructor(nodes: NodeFacts[], rules: Rules) {
    this.nodes = nodes;
    this.rules = rules;
    this.room = rules.room;
  }

  run(): Schedule {
    const behind = this.nodes.filter(hasDaemon).flatMap((node): Aim | [] => {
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

  private count(test: (node: NodeFacts) => boolean): number {
    return this.nodes.reduce((sum, node) => sum + Number(this.started.has(node) || test(node)), 0);
  }

  private aim(aim: Aim): void {
    this.result.aims.push(aim);
    this.started.add(aim.node);
    this.room--;
  }

  /** A node in flight has its place in the budget already. Those in trouble come first, and count as the canaries. */
  private redirect(inFlight: Aim[]): void {
    const { paused, completed, mayStart } = this.rules;
    const inTrouble = ({ node }: Aim): boolean => hasFailed(node) || node.kubeletProblem !== undefined;
    for (const aim of inFlight.toSorted((a, b) => Number(inTrouble(b)) - Number(inTrouble(a)))) {
      const { node, config } = aim;
      const origin = originOf(node, completed);
      const stillServing = isReady(node) && !node.drain && !node.stage;
      // Calling an update off starts nothing, so not even a pause holds it up.
      if (config === origin) this.aim(aim);
      else if (paused || (stillServing && !mayStart(node, config))) continue;
      else if (inTrouble(aim) || this.room > 0) this.aim(aim);
      else if (node.drain === 'requested' && origin && origin !== node.desired) {
        this.result.aims.push({ node, config: origin });
      }
    }
  }

  /** Nodes that have only drifted do not count here, or two of them would each wait for the other. */
  private grantRepairs(): void {
    const { limit, paused, windowOpen } = this.rules;
    const asking = this.nodes.filter((node) => node.repair && !this.started.has(node));
    for (const node of asking.sort(compareNodes)) {
      if (!node.repair?.byHand && !node.inFlight && (paused || !windowOpen)) continue;
      const counts = (other: NodeFacts): boolean =>
        other.inFlight || (isReady(node) && (other.repair ? !isReady(other) : isDown(other)));
      if (!node.inFlight && this.count(counts) >= limit) continue;
      this.result.grants.push(node);
      this.started.add(node);
    }
  }

  /**
   * A node may say Done and then go NotReady, and its new config is then the suspect. It is down already, but it may
   * recover by itself and then drain, so no more than `limit` nodes are ever in flight.
   */
  private rescueNotReady(notReady: Aim[]): void {
    const { limit, completed, rollback } = this.rules;
    const suspects = notReady.filter(({ node }) => node.current !== '' && (rollback || node.current !== completed));
    if (suspects.length === 0) return;
    const places = limit - this.count((node) => node.inFlight);
    for (const aim of inOrder(suspects).slice(0, Math.max(0, places))) this.aim(aim);
  }

  private startHealthy(healthy: Aim[]): void {
    const { limit, mayStart, goesLast } = this.rules;
    const places = Math.min(limit - this.count(usesBudget), this.room);
    if (places <= 0) return;
    const queue = inOrder(healthy.filter(({ node, config }) => mayStart(node, config)));
    const chosen: Aim[] = [];
    const last: Aim[] = [];
    for (const aim of queue) {
      if (chosen.length === places) break;
      (goesLast(aim.node) ? last : chosen).push(aim);
    }
    if (chosen.length === places) this.result.deferred = last[0]?.node.name;
    for (const aim of [...chosen, ...last].slice(0, places)) this.aim(aim);
  }

  /** The config that a node drifts from may be the mistake. It gets its turn when nothing else can move. */
  private startDrifted(drifted: Aim[]): void {
    const { limit, mayStart } = this.rules;
    const [first] = inOrder(drifted.filter(({ node, config }) => mayStart(node, config)));
    if (first && this.room > 0 && this.count((node) => node.inFlight) === 0 && this.count(isDown) < limit) {
      this.aim(first);
    }
  }
}

const inOrder = (aims: Aim[]): Aim[] => aims.toSorted((a, b) => compareNodes(a.node, b.node));

export function schedule(nodes: NodeFacts[], rules: Rules): Schedule {
  return new Scheduler(nodes, rules).run();
}
