import { isDeepStrictEqual } from 'node:util';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { readDisk } from '../../../shared/disk/read.js';
import { findNamed } from '../../../shared/pool/snapshot.js';
import { eventsOf } from '../history.js';
import type { SimulatedNode } from '../node.js';
import type { Sandbox } from '../sandbox.js';
import type { Outcome } from '../settle.js';
import type { Expectation, NodeExpectation, PoolExpectation } from './scenario.js';
import type { Tally } from './summary.js';

/** Nothing is expected where `expected` is unset. */
function compare<T>(what: string, expected: T | undefined, found: () => T): string[] {
  if (expected === undefined || isDeepStrictEqual(expected, found())) return [];
  return [`${what}: expected ${JSON.stringify(expected)}, found ${JSON.stringify(found())}`];
}

function unmetByPool(sandbox: Sandbox, name: string, expected: PoolExpectation): string[] {
  const pool = sandbox.pool(name);
  const messages = pool.status?.conditions?.map(({ message }) => message).join('\n') ?? '';
  const target = sandbox.config(pool.spec.configuration?.name ?? '');
  return [
    ...compare(`updated nodes of pool ${name}`, expected.updated, () => pool.status?.updatedMachineCount),
    ...compare(`Degraded of pool ${name}`, expected.degraded, () => findCondition(pool, 'Degraded')?.status === 'True'),
    ...compare(`spec version of pool ${name}`, expected.specVersion, () => target && readDisk(target).specVersion),
    ...(expected.says ?? [])
      .filter((text) => !messages.includes(text))
      .map((text) => `no condition of pool ${name} says "${text}"`),
  ];
}

function namedConfig(sandbox: Sandbox, node: SimulatedNode, which: NodeExpectation['config']): string | undefined {
  if (which === 'target') return findNamed(sandbox.pools, node.pool)?.spec.configuration?.name ?? '';
  return which && eventsOf(sandbox.history.events, 'node').find((event) => event.node === node.name)?.facts?.current;
}

function unmetByNode(sandbox: Sandbox, node: SimulatedNode, expected: NodeExpectation): string[] {
  const { name } = node;
  const fileProblem = ([path, text]: [string, string | null]): string[] => {
    const found = node.read(path) ?? null;
    if (found === text) return [];
    return [`${path} on ${name} ${found === null ? 'is missing' : text === null ? 'exists' : 'has other contents'}`];
  };
  return [
    ...compare(`phase of ${name}`, expected.phase, () => node.phase),
    ...compare(`config of ${name}`, namedConfig(sandbox, node, expected.config), () => node.currentConfig),
    ...compare(`cordon of ${name}`, expected.cordoned, () => node.object.spec?.unschedulable === true),
    ...Object.entries(expected.files ?? {}).flatMap(fileProblem),
    ...Object.entries(expected.kernelArguments ?? {}).flatMap(([argument, booted]) =>
      compare(`${argument} on ${name}`, booted, () => node.machine.bootedKernelArguments().includes(argument)),
    ),
  ];
}

export function unmetExpectations(sandbox: Sandbox, expected: Expectation, outcome: Outcome, tally: Tally): string[] {
  const { converged = true, problem, pools = {}, nodes = {} } = expected;
  const forNode = ({ name }: SimulatedNode): NodeExpectation => nodes[name] ?? nodes['*'] ?? {};
  const isMissing = problem !== undefined && !outcome.problems.some((text) => text.includes(problem));
  return [
    ...(converged === outcome.converged
      ? []
      : [converged ? 'the cluster did not converge' : 'the cluster converged, and was expected not to']),
    ...(isMissing ? [`no problem mentions "${problem}"`] : []),
    ...compare('reboots', expected.reboots, () => tally.reboots),
    ...compare('service actions', expected.serviceActions, () => tally.serviceActions),
    ...compare('nodes touched', expected.touched, () => tally.touched),
    ...Object.entries(pools).flatMap(([name, pool]) => unmetByPool(sandbox, name, pool)),
    ...sandbox.nodes.flatMap((node) => unmetByNode(sandbox, node, forNode(node))),
  ];
}
