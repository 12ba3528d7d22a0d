import { isDeepStrictEqual } from 'node:util';
import type { Node } from '../../../shared/api/kubernetes.js';
import { drainBlockOf } from '../../../shared/api/node-protocol.js';
import type { KindCluster } from '../cluster.js';

/** Scenarios run in order on one cluster, after the one that installs mcfg. */
export interface KindScenario {
  /** What chooses it on the command line. */
  id: string;
  name: string;
  /** Earlier scenarios whose objects it uses. */
  needs?: string[];
  /** Throws at the first thing that is not as it should be; otherwise says what it saw. */
  run(cluster: KindCluster): Promise<string>;
}

export function expectSame(what: string, actual: unknown, expected: unknown): void {
  if (isDeepStrictEqual(actual, expected)) return;
  throw new Error(`${what}: expected ${JSON.stringify(expected)}, found ${JSON.stringify(actual)}`);
}

/** The worker whose drain the web pods' budget holds up, once there is one. */
export function blockedWorker(cluster: KindCluster): Promise<Node> {
  return cluster.until('the budget blocks a drain', async () =>
    (await cluster.workerNodes()).find((node) => drainBlockOf(node)?.budget?.endsWith('web')),
  );
}
