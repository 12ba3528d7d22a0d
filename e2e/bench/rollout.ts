import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../shared/errors.js';
import { machineConfig } from '../simulator/base-objects.js';
import type { Sandbox } from '../simulator/sandbox.js';
import { useRecentEtcd } from './etcd.js';
import type { Figure } from './figure.js';
import { type Fleet, PODS_A_NODE, withFleet, withHeartbeats } from './fleet.js';
import { cpuMsOf, memoryMbOf } from './measure.js';
import { type Controller, withController } from './processes.js';

const CORES = 2;

/** What has been used so far. Times are in seconds. */
type Meters = Record<
  'wall' | 'apiServer' | 'etcd' | 'simulator' | 'controller' | 'controllerRequests' | 'daemonRequests' | 'evictions',
  number
>;

interface Rollout extends Meters, Fleet {
  peakMb: number;
}

async function evictionsSoFar({ admin }: Sandbox): Promise<number> {
  const metrics = await admin.request<string>('GET', '/metrics');
  const series = metrics.matchAll(/^apiserver_request_total\{.*subresource="eviction".*\} (.+)$/gm);
  return [...series].reduce((sum, [, count]) => sum + Number(count), 0);
}

async function readMeters(sandbox: Sandbox, controller: Controller): Promise<Meters> {
  const { apiServer = 0, etcd = 0 } = sandbox.controlPlane.pids;
  return {
    wall: performance.now() / 1000,
    apiServer: cpuMsOf(apiServer) / 1000,
    etcd: cpuMsOf(etcd) / 1000,
    simulator: cpuMsOf('self') / 1000,
    controller: cpuMsOf(controller.pid) / 1000,
    daemonRequests: Object.values(sandbox.requests().daemons).reduce((sum, count) => sum + count, 0),
    controllerRequests: await controller.read('rest_client_requests_total'),
    evictions: await evictionsSoFar(sandbox),
  };
}

/** Rolls a kernel argument out to every node. A run that breaks a promise gives no figure. */
async function rollOut(sandbox: Sandbox, controller: Controller): Promise<Meters> {
  const { nodes } = sandbox;
  const completed = (): string | undefined => sandbox.pool('worker').status?.configuration?.name;
  while ((await controller.read('mco_machine_count')) === 0 || (await controller.read('workqueue_depth')) > 0)
    await sleep(1000);
  const [old, before] = [completed(), await readMeters(sandbox, controller)];
  await sandbox.apply(machineConfig('99-benchmark', { kernelArguments: ['benchmark=1'] }));
  await withHeartbeats(sandbox, async () => {
    while (completed() === old && !sandbox.pool('worker').status?.failedMachineCount) await sleep(50);
  });
  const after = await readMeters(sandbox, controller);

  const { converged } = await sandbox.settle();
  const violations = await sandbox.judge();
  if (!converged || violations.length > 0 || nodes.some(({ reboots }) => reboots !== 1)) {
    const found = JSON.stringify({ converged, violations: violations.slice(0, 3) });
    throw new UserError(`the rollout on ${nodes.length} nodes went wrong: ${found}`);
  }
  const names = Object.keys(after) as (keyof Meters)[];
  return Object.fromEntries(names.map((name) => [name, after[name] - before[name]])) as Meters;
}

function labelOf({ nodes, busy }: Fleet): string {
  return `${nodes.toLocaleString('en')} nodes, ${busy ? (nodes * PODS_A_NODE).toLocaleString('en') : 'no'} pods`;
}

function measure(fleet: Fleet): Promise<Rollout> {
  console.error(`  ${labelOf(fleet)}`);
  return withFleet(fleet, (sandbox) =>
    withController(sandbox, async (controller) => ({
      ...fleet,
      ...(await rollOut(sandbox, controller)),
      peakMb: memoryMbOf(controller.pid, 'VmHWM'),
    })),
  );
}

const floorOf = ({ apiServer }: Rollout): number => apiServer / CORES;

function timeTarget(run: Rollout, all: Rollout[]): Figure['target'] {
  const fifth = all.find(({ nodes }) => nodes * 5 === run.nodes);
  return fifth && { text: `5.5 x ${labelOf(fifth)}`, limit: 5.5 * fifth.wall };
}

function figuresFor(run: Rollout, all: Rollout[]): Figure[] {
  const label = labelOf(run);
  const each = (total: number): number => total / run.nodes;
  const ms = (seconds: number): string => each(seconds * 1000).toFixed(1);
  const [controller, daemon] = [each(run.controllerRequests - run.evictions), each(run.daemonRequests)];
  return [
    {
      work: `Rebooting rollout: ${label}`,
      value: run.wall,
      unit: 's',
      floor: floorOf(run),
      target: timeTarget(run, all),
    },
    {
      work: `The controller's CPU for each node: ${label}`,
      value: each(run.controller * 1000),
      unit: 'ms',
      note: `API server ${ms(run.apiServer)}, etcd ${ms(run.etcd)}, daemons and models ${ms(run.simulator)}`,
    },
    {
      work: `The controller's peak: ${label}`,
      value: run.peakMb,
      unit: 'MB',
      target: run.nodes === 5000 ? { text: '250 MB', limit: 250 } : undefined,
    },
    {
      work: `Requests for each node: ${label}`,
      value: controller + daemon,
      unit: '',
      target: run.busy ? undefined : { text: '24', limit: 24 },
      note: `controller ${controller.toFixed(1)}, daemon ${daemon.toFixed(1)}; also ${each(run.evictions).toFixed(1)} evictions`,
    },
  ];
}

/** Each size is run with pods, and the smallest with none too. */
export async function rollouts(sizes: number[]): Promise<Figure[]> {
  console.error(`  etcd ${await useRecentEtcd()}`);
  const runs = [await measure({ nodes: Math.min(...sizes), busy: false })];
  for (const nodes of sizes) runs.push(await measure({ nodes, busy: true }));
  return runs.flatMap((run) => figuresFor(run, runs));
}
