import { UserError } from '../../shared/errors.js';
import { machineConfig } from '../simulator/base-objects.js';
import type { RequestCounts } from '../simulator/network.js';
import { type Sandbox, type SandboxOptions, startSandbox } from '../simulator/sandbox.js';
import type { Figure } from './figure.js';
import { cpuMsOf } from './measure.js';

/** What upstream spends in fixed delays and polls on ten waves, by its source. */
const UPSTREAM_WAITS_SECONDS = 255;
const CORES = 2;

interface Rollout {
  seconds: number;
  floorSeconds: number;
  requests: RequestCounts;
  simulatorCpuSeconds: number;
}

export async function withSandbox<T>(
  nodes: number,
  options: SandboxOptions,
  use: (sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  const sandbox = await startSandbox({ nodes, pools: { worker: { maxUnavailable: '10%' } }, ...options });
  try {
    return await use(sandbox);
  } finally {
    await sandbox.stop();
  }
}

/** Rolls a kernel argument out to every node. A run that breaks a promise gives no figure. */
export async function rollOut(sandbox: Sandbox): Promise<Rollout> {
  const { controlPlane, nodes } = sandbox;
  const serverCpu = (): number => cpuMsOf(controlPlane.pids.apiServer as number);
  const before = { server: serverCpu(), own: cpuMsOf('self'), requests: sandbox.requests(), time: performance.now() };
  await sandbox.apply(machineConfig('99-benchmark', { kernelArguments: ['benchmark=1'] }));
  const { converged } = await sandbox.settle();
  const rollout = {
    seconds: (performance.now() - before.time) / 1000,
    floorSeconds: (serverCpu() - before.server) / 1000 / CORES,
    simulatorCpuSeconds: (cpuMsOf('self') - before.own) / 1000,
    requests: sandbox.requests(before.requests),
  };
  const violations = await sandbox.judge();
  if (!converged || violations.length > 0 || nodes.some(({ reboots }) => reboots !== 1)) {
    throw new UserError(
      `the rollout on ${nodes.length} nodes went wrong: ${JSON.stringify({ converged, violations })}`,
    );
  }
  return rollout;
}

function figuresFor(nodes: number, rollout: Rollout, target: Figure['target']): Figure[] {
  const perNode = (role: keyof RequestCounts): number =>
    Object.values(rollout.requests[role]).reduce((sum, count) => sum + count, 0) / nodes;
  const label = `${nodes.toLocaleString('en')} nodes`;
  const speedUp = (UPSTREAM_WAITS_SECONDS / rollout.seconds).toFixed(1);
  return [
    {
      work: `Rebooting rollout: ${label}`,
      value: rollout.seconds,
      unit: 's',
      floor: rollout.floorSeconds,
      target,
      note: `${speedUp} x upstream's waits; ${rollout.simulatorCpuSeconds.toFixed(1)} s simulator CPU`,
    },
    {
      work: `Requests for each node: ${label}`,
      value: perNode('controller') + perNode('daemons'),
      unit: '',
      note: `controller ${perNode('controller').toFixed(1)}, daemon ${perNode('daemons').toFixed(1)}`,
    },
  ];
}

export async function rollouts(): Promise<Figure[]> {
  const small = await withSandbox(100, {}, rollOut);
  const large = await withSandbox(1000, {}, rollOut);
  const largeLimit = Math.min(UPSTREAM_WAITS_SECONDS / 3, 15 * small.seconds);
  return [
    ...figuresFor(100, small, { text: 'waits / 20', limit: UPSTREAM_WAITS_SECONDS / 20 }),
    ...figuresFor(1000, large, { text: 'waits / 3, and 15 x the above', limit: largeLimit }),
  ];
}
