import type { Node, Pod } from '../../shared/api/kubernetes.js';
import type { HealthCheck } from '../../shared/api/node-protocol.js';
import { kubeletProblem } from '../../shared/api/node-state.js';
import { isResumed } from '../../shared/rollout/halt.js';
import { healthDeadline, healthProblem, judgeHealth } from '../../shared/rollout/health.js';
import { activeCheck, stageOf } from '../../shared/rollout/node-facts.js';
import { type Context, daemonSetExists, poolOf, type WakeAt } from '../context.js';

const DISAGREEMENT_RETRY_MS = 1000;

function judge(context: Context, node: Node, check: HealthCheck, pods: Pod[]): HealthCheck {
  const pool = poolOf(context, node.metadata.name);
  const halt = pool?.status?.halt;
  const subject = { kubeletProblem: kubeletProblem(node), daemonSets: check.daemonSets };
  return judgeHealth({
    check,
    stage: stageOf(node, check),
    problem: healthProblem(subject, pods, (key) => daemonSetExists(context, key)),
    mayRecover: !pool || (halt?.config === check.config && !halt.revertedTo && !isResumed(pool)),
    now: new Date(),
  });
}

/** Starts the clock of a node's health check, and gives its verdict. */
export async function syncHealth(context: Context, name: string): Promise<WakeAt> {
  const node = context.caches.nodes.get(name);
  const check = node && activeCheck(node);
  if (!check || check.verdict === 'Healthy') return undefined;

  const expected = judge(context, node, check, context.pods.on(name));
  if (expected === check) return healthDeadline(check);
  const needsPods = expected.verdict !== undefined && check.daemonSets.length > 0;
  const pods = needsPods ? await context.pods.confirmedOn(name) : context.pods.on(name);
  const written = await context.writer.update(name, (latest) => {
    const current = activeCheck(latest);
    const next = current?.attempt === check.attempt ? judge(context, latest, current, pods) : current;
    return next === current ? undefined : { annotations: { healthCheck: JSON.stringify(next) } };
  });
  return written ? undefined : Date.now() + DISAGREEMENT_RETRY_MS;
}
