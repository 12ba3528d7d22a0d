/** What a plan says of time, of releases, and of what a revert cannot undo. */
import { expect, it } from 'vitest';
import { ControllerConfigAnnotation } from '../../../shared/api/names.js';
import { example, exampleCluster, written } from '../support/offline.js';
import { planInProcess } from '../support/plan.js';

const REBOOT = ['-f', example('kernel-argument.yaml')];
const FRIDAY = ['--start', '2027-03-05T18:00:00Z'];
const plan = (edit, ...args) => planInProcess('--from', exampleCluster(edit), ...args);

function release(version) {
  const annotations = { [ControllerConfigAnnotation.releaseVersion]: version };
  const metadata = { name: 'machine-config-controller', annotations };
  const spec = { baseOSContainerImage: `registry.example/os:${version}` };
  return [
    '-f',
    written({ apiVersion: 'machineconfiguration.openshift.io/v1', kind: 'ControllerConfig', metadata, spec }),
  ];
}

it('gives each turn, each wait and the end, in every format', async () => {
  const rollout = { soak: '1h', maintenanceWindows: [{ days: ['Sat'], start: '02:00', end: '06:00' }] };
  const weekend = (named) => Object.assign(named('worker').spec, { maxUnavailable: 3, rollout });
  const { json, text, markdown } = await plan(weekend, ...REBOOT, '--timeline', ...FRIDAY);
  expect(json.timeline).toMatchObject({ start: '2027-03-05T18:00:00Z', end: '2027-03-06T03:32:00Z' });
  expect(json.timeline.nodes).toHaveLength(6);
  expect(text).toMatch(/^Fri 05 Mar 2027 18:00 +8h +worker +waits for a maintenance window$/m);
  expect(text).toMatch(/^Sat 06 Mar 2027 03:10 +10m +worker +Reboot: worker-1, worker-2, worker-3$/m);
  expect(markdown).toContain('| Sat 06 Mar 2027 02:10 | 1h | worker | soaks |');
  for (const each of [text, markdown]) expect(each).toContain('finishes Sat 06 Mar 2027 03:32 UTC, 9h 32m later');
  expect((await plan(weekend, ...REBOOT)).json.timeline).toBeUndefined();
});

it.each([
  [undefined, [], 600, '10m, since no rollout has measured it'],
  [420, [], 420, '7m, as the last rollout measured'],
  [420, ['--node-time', '40m'], 2400, 'longer than its healthTimeout'],
])('takes a node time that was measured as %s, with %j', async (seconds, flags, expected, says) => {
  const measured = (named) =>
    Object.assign(named('worker').status, seconds && { timing: { config: 'a', nodes: 4, seconds } });
  const { json, text } = await plan(measured, ...REBOOT, '--timeline', ...flags);
  const lengths = json.timeline.nodes.map(({ start, end }) => (Date.parse(end) - Date.parse(start)) / 1000);
  expect(new Set(lengths)).toEqual(new Set([expected]));
  expect(text).toContain(says);
});

it('has no end behind a pod that holds a drain, on which --strict fails', async () => {
  const pod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'db', namespace: 'shop' },
    spec: { nodeName: 'worker-1' },
  };
  const withPod = (_, items) => items.push({ ...pod, status: { phase: 'Running' } });
  const { json, exitCode } = await plan(withPod, ...REBOOT, ...FRIDAY);
  expect([exitCode, json.reboots, json.timeline.end]).toEqual([0, 6, null]);
  expect(json.timeline.waits).toContainEqual(expect.objectContaining({ reason: 'DrainBlocked', end: null }));
  expect((await plan(withPod, ...REBOOT, '--strict')).exitCode).toBe(1);
  expect((await plan(() => undefined, ...REBOOT, '--strict')).exitCode).toBe(0);
});

it('refuses a timeline where no nodes are known', async () => {
  await expect(planInProcess('--no-cluster', '--base', written([]), ...REBOOT, '--timeline')).rejects.toThrow(
    'needs the nodes',
  );
});

it.each([
  ['4.21.0', true, []],
  ['4.22.0', true, []],
  ['4.23.0', true, ['infra', 'worker']],
  ['4.24.0', true, ['infra', 'worker']],
  ['4.24.0', false, []],
])('names release %s, and warns of paused pools (%s) that fall too far behind', async (version, paused, behind) => {
  const pause = (named) => ['infra', 'worker'].map((name) => Object.assign(named(name).spec, { paused }));
  const { json, pools, text } = await plan(pause, ...release(version));
  expect(pools.master.release).toEqual({ from: ['4.20.1'], to: version });
  expect(text).toContain(`worker, master, infra: release 4.20.1 to ${version}.`);
  expect(json.diagnostics.filter(({ code }) => code === 'version-skew').map(({ config }) => config)).toEqual(behind);
});

it("names what the guard cannot undo, unless the pool has no guard or is upstream's", async () => {
  const says = 'worker, infra: if a node has to go back, with rpm-ostree, kernel arguments';
  expect((await plan(() => undefined, ...REBOOT)).text).toContain(says);
  expect((await plan(() => undefined, ...REBOOT, '--operator', 'upstream')).pools.worker.beyondGuard).toEqual([]);
  const halting = (named) => Object.assign(named('worker').spec, { rollout: { onFailure: 'Halt' } });
  expect((await plan(halting, ...REBOOT)).pools.worker.beyondGuard).toEqual([]);
});
