/** From the flags that `simulate` and `sandbox` share, to the cluster that they start. */

import { desiredHealthy, podsUnder } from '../../e2e/simulator/cluster/budgets.js';
import { isEvictable, isReady } from '../../e2e/simulator/cluster/pod.js';
import type { Workload } from '../../e2e/simulator/cluster/workloads.js';
import { declaredObjects } from '../../e2e/simulator/harness/store.js';
import type { SandboxOptions } from '../../e2e/simulator/sandbox.js';
import { MAX_NODES } from '../../e2e/simulator/scenario/scenario.js';
import { KIND_KEYS } from '../../shared/api/kinds.js';
import type { KubeObject, Pod } from '../../shared/api/kubernetes.js';
import { UserError } from '../../shared/errors.js';
import { loadDump } from '../input/dump.js';
import type { Input } from '../input/input.js';
import { printDiagnostics } from '../output/diagnostics.js';
import { printMessages } from '../output/print.js';
import { printable, someOf } from '../output/text.js';
import type { ClusterFlags } from './flags.js';

/** The objects that decide what is on a node, with those that others depend on first. */
export function configObjects(input: Input): KubeObject[] {
  return declaredObjects(KIND_KEYS.flatMap((key): KubeObject[] => input[key]));
}

/** A budget can hold up a drain, so each becomes a workload with the same pods, on the same nodes. */
function budgetedWorkloads({ budgets, pods, nodes }: Input, keepsNodes: boolean): Workload[] {
  const names = new Set(keepsNodes ? nodes.map(({ metadata }) => metadata.name) : []);
  const unclaimed = new Set(pods.filter(isEvictable));
  const isPlaced = (pod: Pod): boolean => names.has(pod.spec?.nodeName ?? '');
  return budgets.flatMap((budget, index) => {
    const { name, namespace = 'default' } = budget.metadata;
    const covered = podsUnder(budget, pods.filter(isEvictable)).sort(
      (a, b) => Number(isPlaced(b)) - Number(isPlaced(a)),
    );
    if (covered.length === 0) return [];
    const label = `${name.replace(/[^a-z0-9]+/g, '-').slice(0, 50)}-${index}`;
    // Every pod here becomes ready, so the budget asks for as many more as were not.
    const unready = covered.filter((pod) => pod.status && !isReady(pod)).length;
    // Two budgets may cover one pod, and only one workload can have its name.
    const podNames = covered.map((pod, at) => (unclaimed.delete(pod) ? pod.metadata.name : `${label}-${at}`));
    return {
      name: label,
      replicas: covered.length,
      minAvailable: desiredHealthy(budget, covered.length) + unready,
      nodes: covered.filter(isPlaced).map((pod) => pod.spec?.nodeName ?? ''),
      saved: { namespace, budget: name, pods: podNames },
    };
  });
}

/** Only what the flags say, so that it can be laid over a scenario's cluster. */
export async function clusterOfFlags(flags: ClusterFlags): Promise<SandboxOptions> {
  const { from, nodes, masters, os, maxUnavailable, nodeTime } = flags;
  for (const [flag, size = 0] of Object.entries({ nodes, masters }))
    if (size > MAX_NODES) throw new UserError(`--${flag} is ${size}, and the most is ${MAX_NODES}`);
  const sized = {
    ...(os && { os }),
    ...(nodes !== undefined && { nodes }),
    ...(masters !== undefined && { masters }),
    ...(nodeTime !== undefined && { bootMs: nodeTime }),
    ...(maxUnavailable !== undefined && { maxUnavailable }),
  };
  if (from === undefined) return sized;
  const dump = await loadDump(from);
  printDiagnostics(dump.diagnostics);
  const redacted = [...dump.redacted].map(({ metadata }) => metadata.name);
  if (redacted.length > 0)
    say(`warning: placeholders stand for the redacted parts of ${someOf(redacted)}, so rendered names will differ`);
  const workloads = budgetedWorkloads(dump, nodes === undefined);
  return {
    from: [...configObjects(dump), ...dump.nodes],
    nodes: undefined,
    masters: undefined,
    ...(workloads.length > 0 && { workloads }),
    ...sized,
  };
}

export const say = (message: string): void => printMessages([printable(message)]);
