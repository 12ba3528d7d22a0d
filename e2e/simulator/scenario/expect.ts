import { isDeepStrictEqual } from 'node:util';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { readDisk } from '../../../shared/disk/read.js';
import { findNamed } from '../../../shared/pool/snapshot.js';
import { isBootedWith } from '../checker/disk.js';
import type { ClusterNode } from '../driver.js';
import { eventsOf } from '../history.js';
import type { AnySandbox } from '../sandbox.js';
import type { Outcome } from '../settle.js';
import { ALL, type Expectation, type NodeExpectation, type PoolExpectation, TOUCHED } from './scenario.js';
import { tally, touchedNodes } from './summary.js';

/** Nothing is expected where `expected` is unset. */
function compare<T>(what: string, expected: T | undefined, found: () => T): string[] {
  if (expected === undefined || isDeepStrictEqual(expected, found())) return [];
  return [`${what}: expected ${JSON.stringify(expected)}, found ${JSON.stringify(found())}`];
}

function unmetByPool(sandbox: AnySandbox, name: string, expected: PoolExpectation): string[] {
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

function namedConfig(sandbox: AnySandbox, node: ClusterNode, which: NodeExpectation['config']): string | undefined {
  if (which === 'target') return findNamed(sandbox.pools, node.pool)?.spec.configuration?.name ?? '';
  const first = eventsOf(sandbox.history.events, 'node').find(
    (event) => event.node === node.name && event.facts?.current,
  );
  return which && (first?.facts?.current ?? '');
}

async function unmetByCommands(node: ClusterNode, { commands = [], sshLogin }: NodeExpectation): Promise<string[]> {
  const unmet: string[] = [];
  for (const { script, succeeds = true, prints } of commands) {
    const { stdout = '', stderr = '', exitCode } = (await node.run?.(script)) ?? {};
    const what = `\`${script.trim()}\` on ${node.name}`;
    if (succeeds !== (exitCode === 0)) unmet.push(`${what} ${succeeds ? `failed: ${stderr || stdout}` : 'succeeded'}`);
    else unmet.push(...compare(what, prints?.trim(), () => stdout.trim()));
  }
  const accepted = sshLogin && (await node.canLogIn?.(sshLogin.user));
  return [...unmet, ...compare(`login of ${sshLogin?.user} on ${node.name}`, sshLogin?.accepted, () => accepted)];
}

async function unmetByNode(sandbox: AnySandbox, node: ClusterNode, expected: NodeExpectation): Promise<string[]> {
  const { name } = node;
  const fileProblem = async ([path, text]: [string, string | null]): Promise<string[]> => {
    const found = (await node.read(path)) ?? null;
    if (found === text) return [];
    return [`${path} on ${name} ${found === null ? 'is missing' : text === null ? 'exists' : 'has other contents'}`];
  };
  const disk = expected.kernelArguments && node.phase !== 'rebooting' ? await node.disk([]) : undefined;
  return [
    ...compare(`phase of ${name}`, expected.phase, () => node.phase),
    ...compare(`config of ${name}`, namedConfig(sandbox, node, expected.config), () => node.currentConfig),
    ...compare(`cordon of ${name}`, expected.cordoned, () => node.object.spec?.unschedulable === true),
    ...(await Promise.all(Object.entries(expected.files ?? {}).map(fileProblem))).flat(),
    ...Object.entries(expected.kernelArguments ?? {}).flatMap(([argument, booted]) =>
      compare(`${argument} on ${name}`, booted, () => disk && isBootedWith(disk, argument)),
    ),
    ...(await unmetByCommands(node, expected)),
  ];
}

export async function unmetExpectations(
  sandbox: AnySandbox,
  expected: Expectation,
  outcome: Outcome,
  firstEvent: number,
): Promise<string[]> {
  const { atOnce, converged = true, problem, pools = {}, nodes = {} } = expected;
  const { events } = sandbox.history;
  const [counts, touched] = [tally(events, firstEvent), touchedNodes(events, firstEvent)];
  const byNode = sandbox.nodes.map((node) =>
    unmetByNode(sandbox, node, nodes[node.name] ?? ((touched.has(node.name) && nodes[TOUCHED]) || nodes[ALL]) ?? {}),
  );
  const isMissing = problem !== undefined && !outcome.problems.some((text) => text.includes(problem));
  return [
    ...(atOnce || converged === outcome.converged
      ? []
      : [converged ? 'the cluster did not converge' : 'the cluster converged, and was expected not to']),
    ...(isMissing ? [`no problem mentions "${problem}"`] : []),
    ...compare('reboots', expected.reboots, () => counts.reboots),
    ...compare('service actions', expected.serviceActions, () => counts.serviceActions),
    ...compare('nodes touched', expected.touched, () => counts.touched),
    ...Object.entries(pools).flatMap(([name, pool]) => unmetByPool(sandbox, name, pool)),
    ...(await Promise.all(byNode)).flat(),
  ];
}
