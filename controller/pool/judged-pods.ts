import type { Pod } from '../../shared/api/kubernetes.js';
import type { Evaluation } from '../../shared/pipeline/evaluate.js';
import type { Snapshot } from '../../shared/pool/snapshot.js';
import { daemonSetOf, isStaticPod } from '../../shared/rollout/health.js';
import type { Listed } from '../../shared/runtime/client.js';
import { inParallel } from '../../shared/runtime/parallel.js';
import { PodWatches, recentPods } from '../cache/node-pods.js';
import { type Context, takeSnapshot } from '../context.js';
import { PARALLEL_REQUESTS } from '../requests.js';

/**
 * The pods that one pool's passes ask for. A canary's are watched for as long as its step lasts. Those of a node that
 * is given the target are read once, to record which DaemonSets were ready on it.
 */
export class JudgedPods {
  private readonly context: Context;
  private readonly canaries: PodWatches;

  constructor(context: Context, requeue: () => void) {
    this.context = context;
    this.canaries = new PodWatches(context, (_, pod) => (daemonSetOf(pod) || isStaticPod(pod)) && requeue());
  }

  /** Runs `evaluate`, and again with any pods that it lacked, so that no result rests on a guess. */
  async evaluate(evaluate: (snapshot: Snapshot) => Evaluation): Promise<Evaluation> {
    const read = new Map<string, Listed<Pod>>();
    const known = (node: string): Pod[] | undefined => this.canaries.on(node) ?? read.get(node)?.items;
    for (;;) {
      const asked = new Set<string>();
      const result = evaluate(
        takeSnapshot(this.context, (node) => {
          asked.add(node);
          return known(node) ?? [];
        }),
      );
      const lacking = [...asked].filter((node) => !known(node));
      if (lacking.length === 0) {
        for (const { node } of result.decision.moves) asked.delete(node.name);
        this.canaries.keepOnly(asked);
        for (const [node, list] of read) if (asked.has(node)) void this.canaries.watch(node, list);
        return result;
      }
      await inParallel(lacking, PARALLEL_REQUESTS, async (node) =>
        read.set(node, await recentPods(this.context.client, node)),
      );
    }
  }

  forget(): void {
    this.canaries.keepOnly(new Set());
  }
}
