/** The clusters that the benchmark rolls out to. */
import { setTimeout as sleep } from 'node:timers/promises';
import { timestamp } from '../../shared/api/conditions.js';
import { Nodes, Pods } from '../../shared/api/resources.js';
import { MIRROR_POD_ANNOTATION } from '../../shared/rollout/health.js';
import { inParallel } from '../../shared/runtime/parallel.js';
import { PLACEHOLDER_CONTAINERS } from '../simulator/cluster/pod.js';
import type { Workload } from '../simulator/cluster/workloads.js';
import { UNMODELLED_LABEL } from '../simulator/harness/observer.js';
import { type Sandbox, type SandboxOptions, startSandbox } from '../simulator/sandbox.js';

const DAEMON_SETS = ['network', 'logs'];
const REPLICAS_A_NODE = 1;
const STATIC_PODS_A_NODE = 17;
export const PODS_A_NODE = DAEMON_SETS.length + REPLICAS_A_NODE + STATIC_PODS_A_NODE;
const REPLICAS_A_WORKLOAD = 50;
/** How often a kubelet posts a Node's status when nothing in it has changed. */
const HEARTBEAT_MS = 300_000;

export interface Fleet {
  nodes: number;
  /** Whether the nodes have pods. */
  busy: boolean;
}

/** Each has a namespace and a budget, and its replicas are spread evenly over the fleet. */
function workloads(nodes: number): Workload[] {
  const count = (nodes * REPLICAS_A_NODE) / REPLICAS_A_WORKLOAD;
  return Array.from({ length: count }, (_, index) => ({
    name: `app-${index}`,
    replicas: REPLICAS_A_WORKLOAD,
    minAvailable: REPLICAS_A_WORKLOAD * 0.8,
    nodes: Array.from({ length: REPLICAS_A_WORKLOAD }, (_, replica) => `worker-${(index + replica * count) % nodes}`),
    saved: { namespace: `app-${index}`, budget: 'app', pods: [] },
  }));
}

/** A drain reads them and leaves them, so the cluster stays full to the end. */
async function addStaticPods({ admin, nodes }: Sandbox): Promise<void> {
  await inParallel(nodes, 8, async ({ name: nodeName }) => {
    for (let index = 0; index < STATIC_PODS_A_NODE; index++) {
      const metadata = {
        name: `static-${index}-${nodeName}`,
        namespace: 'kube-system',
        labels: { [UNMODELLED_LABEL]: '' },
        annotations: { [MIRROR_POD_ANNOTATION]: '' },
      };
      const spec = { nodeName, containers: PLACEHOLDER_CONTAINERS };
      await admin.create(Pods, { metadata, spec });
    }
  });
}

export async function withFleet<T>({ nodes, busy }: Fleet, use: (sandbox: Sandbox) => Promise<T>): Promise<T> {
  const pods: SandboxOptions = busy ? { daemonSets: DAEMON_SETS, workloads: workloads(nodes) } : {};
  const sandbox = await startSandbox({ nodes, maxUnavailable: '10%', controllerManager: false, ...pods });
  try {
    if (busy) await addStaticPods(sandbox);
    return await use(sandbox);
  } finally {
    await sandbox.stop();
  }
}

/** Has the nodes post their status in turn, until `work` has ended. */
export async function withHeartbeats({ admin, nodes }: Sandbox, work: () => Promise<void>): Promise<void> {
  let working = true;
  const beat = async (): Promise<void> => {
    const began = performance.now();
    for (let count = 0; working; count++) {
      const status = { conditions: [{ type: 'Ready', lastHeartbeatTime: timestamp(new Date()) }] };
      const name = nodes[count % nodes.length]?.name ?? '';
      await admin.patch(Nodes, name, { status }, { subresource: 'status', type: 'strategic' });
      await sleep(Math.max(0, began + (count * HEARTBEAT_MS) / nodes.length - performance.now()));
    }
  };
  await Promise.all([beat(), work().finally(() => (working = false))]);
}
