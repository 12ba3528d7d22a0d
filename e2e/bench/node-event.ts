import type { Node } from '../../shared/api/kubernetes.js';
import { NodeAnnotation } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { evaluate } from '../../shared/pipeline/evaluate.js';
import { renderOf } from '../../shared/pipeline/target.js';
import { snapshotOf } from '../../shared/pool/snapshot.js';
import type { Figure } from './figure.js';
import { cpuMsPerCall } from './measure.js';
import { WORKER } from './render.js';
import { workload } from './workload.js';

const UPDATING = 10;

function nodeOn(index: number, currentConfig: string, desiredConfig: string, state: string): Node {
  const annotations = {
    [NodeAnnotation.currentConfig]: currentConfig,
    [NodeAnnotation.desiredConfig]: desiredConfig,
    [NodeAnnotation.state]: state,
  };
  return { metadata: { name: `worker-${index}`, labels: { worker: '' }, annotations } };
}

/** One node changes in a pool that is half way through a rollout, and the pool is evaluated again. */
function eventMs(size: number): number {
  const spec = { ...WORKER.spec, nodeSelector: { matchLabels: { worker: '' } }, maxUnavailable: UPDATING };
  let pool: MachineConfigPool = { ...WORKER, spec };
  const configs = workload(25);
  const rendered = renderOf(snapshotOf({ pools: [pool], configs }), pool).rendered;
  const target = rendered?.metadata.name ?? '';
  const nodes = Array.from({ length: size }, (_, index) => {
    if (index < UPDATING) return nodeOn(index, 'old', target, 'Working');
    return index % 2 ? nodeOn(index, 'old', 'old', 'Done') : nodeOn(index, target, target, 'Done');
  });
  const snapshot = snapshotOf({ pools: [pool], configs: [...configs, ...(rendered ? [rendered] : [])], nodes });
  let calls = 0;
  return cpuMsPerCall(() => {
    snapshot.nodes.set(
      'worker-0',
      { node: nodeOn(0, 'old', target, calls++ % 2 ? 'Done' : 'Working') },
      snapshot.pools,
    );
    pool = evaluate(snapshot, pool, new Date()).pool;
  }, 3000);
}

export function nodeEvent(): Figure[] {
  const [floor, value] = [eventMs(100), eventMs(5000)];
  return [
    { work: "One node's event in a pool of 5,000", value, unit: 'ms', floor, note: 'the floor is a pool of 100' },
  ];
}
