import type { Node } from '../../shared/api/kubernetes.js';
import { ConfigAnnotation } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { UserError } from '../../shared/errors.js';
import { dig } from '../../shared/ignition/json.js';
import { renderOf } from '../../shared/pipeline/target.js';
import { poolOfNode } from '../../shared/pool/membership.js';
import { findNamed, type Snapshot, snapshotOf } from '../../shared/pool/snapshot.js';
import type { RenderResult } from '../../shared/render/render.js';
import { inferPools } from '../../shared/render/sources.js';
import { minorOf } from '../../shared/upstream/releases.js';
import { someOf } from '../output/text.js';
import type { Input } from './input.js';
import type { InputOptions } from './options.js';

export interface PoolOptions extends InputOptions {
  pool?: string;
  osImage?: string;
}

export function poolsOf(input: Input): MachineConfigPool[] {
  return input.pools.length > 0 ? input.pools : inferPools(input.configs);
}

/** The pool of that name, or all of them. */
export function choosePools(input: Input, name: string | undefined): MachineConfigPool[] {
  const pools = poolsOf(input);
  if (pools.length === 0 && input.configs.length === 0) throw new UserError('the input has no MachineConfig');
  if (pools.length === 0) {
    throw new UserError(
      'the input has no pool, and no source config with a role',
      'a config joins a pool by a label, such as machineconfiguration.openshift.io/role: worker',
    );
  }
  if (name === undefined) return pools;
  // A repository often holds its custom pools, but not the built-in ones.
  const pool = [...pools, ...inferPools(input.configs)].find(({ metadata }) => metadata.name === name);
  if (pool) return [pool];
  throw new UserError(`the input has no pool named ${name}`, `it has ${namesOf(pools)}`);
}

export function choosePool(input: Input, name: string | undefined): MachineConfigPool {
  const pools = choosePools(input, name);
  if (pools.length > 1 || !pools[0]) throw new UserError('give --pool', `the input has ${namesOf(pools)}`);
  return pools[0];
}

function namesOf(pools: MachineConfigPool[]): string {
  const names = pools.map(({ metadata }) => metadata.name);
  return someOf(names, 10);
}

/** `chosen` may have pools that the input only implies. */
export function snapshotOfInput(input: Input, osImage?: string, chosen: MachineConfigPool[] = []): Snapshot {
  const pools = new Map([...poolsOf(input), ...chosen].map((pool) => [pool.metadata.name, pool]));
  return snapshotOf({ ...input, pools: [...pools.values()] }, { osImage });
}

export function renderIn(input: Input, pool: MachineConfigPool, osImage?: string): RenderResult {
  return renderOf(snapshotOfInput(input, osImage, [pool]), pool);
}

/** For a result that would be wrong if it were made of placeholders. */
export function refuseRedacted(input: Input, configs: Input['configs']): void {
  const redacted = configs.filter((config) => input.redacted.has(config)).map(({ metadata }) => metadata.name);
  if (redacted.length === 0) return;
  const message = `the result is unknown: the input has redacted parts of ${someOf(redacted)}`;
  throw new UserError(message, 'use a dump that is not redacted');
}

/** The OpenShift release of a cluster, as `4.18`, if its objects say. */
export function releaseOf({ controllerConfig, clusterVersions, pools, configs }: Input): string | undefined {
  const targets = pools.map(({ spec }) => findNamed(configs, spec.configuration?.name));
  const annotated = [controllerConfig, ...targets].map(
    (each) => each?.metadata.annotations?.[ConfigAnnotation.releaseVersion],
  );
  return [...annotated, dig(clusterVersions[0], 'status', 'desired', 'version')].map(minorOf).find(Boolean);
}

/** The Node that `--node` names, and the name of its pool. */
export function chooseNode(input: Input, name: string): { node: Node; pool: string } {
  const node = findNamed(input.nodes, name.replace(/^node\//, ''));
  if (!node)
    throw new UserError(`the input has no Node named ${name}`, 'add it, as `kubectl get node -o yaml` prints it');
  const pool = poolOfNode(node, poolsOf(input)).pool?.metadata.name;
  if (!pool) throw new UserError(`no pool of the input selects the Node ${name}`);
  return { node, pool };
}
