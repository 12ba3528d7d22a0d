/** From the flags that `simulate` and `sandbox` share, to the cluster that they start. */

import { desiredHealthy, podsUnder } from '../../e2e/simulator/cluster/budgets.js';
import { isEvictable } from '../../e2e/simulator/cluster/pod.js';
import type { Workload } from '../../e2e/simulator/cluster/workloads.js';
import { MAX_NODES } from '../../e2e/simulator/scenario/schema.js';
import type { ClusterSpec } from '../../e2e/simulator/setup/blueprint.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import { UserError } from '../../shared/errors.js';
import { loadDump } from '../input/dump.js';
import type { Input } from '../input/input.js';
import { printDiagnostics } from '../output/diagnostics.js';
import { printMessages } from '../output/print.js';
import { printable, someOf } from '../output/text.js';
import type { SandboxFlags } from './define.js';

/** The objects that decide what is on a node, with those that others depend on first. */
export function configObjects({ configuration, controllerConfig, pools, configs }: Input): KubeObject[] {
  return [configuration ?? [], controllerConfig ?? [], pools, configs].flat();
}

/** A budget can hold up a drain, so each becomes a workload with as many pods, on the same nodes. */
function budgetedWorkloads({ budgets, pods, nodes }: Input, keepsNodes: boolean): Workload[] {
  const names = new Set(keepsNodes ? nodes.map(({ metadata }) => metadata.name) : []);
  return budgets.flatMap((budget, index) => {
    const covered = podsUnder(budget, pods.filter(isEvictable));
    const label = `${budget.metadata.namespace}-${budget.metadata.name}`.replace(/[^a-z0-9]+/g, '-').slice(0, 50);
    const places = covered.map((pod) => pod.spec?.nodeName ?? '').filter((name) => names.has(name));
    const minAvailable = desiredHealthy(budget, covered.length);
    return covered.length > 0
      ? { name: `${label}-${index}`, replicas: covered.length, minAvailable, nodes: places }
      : [];
  });
}

/** Only what the flags say, so that it can be laid over a scenario's cluster. */
export async function clusterOfFlags({ from, nodes, maxUnavailable }: SandboxFlags): Promise<ClusterSpec> {
  if (nodes !== undefined && nodes > MAX_NODES)
    throw new UserError(`--nodes is ${nodes}, and the most is ${MAX_NODES}`);
  const sized = { ...(nodes !== undefined && { nodes }), ...(maxUnavailable !== undefined && { maxUnavailable }) };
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
