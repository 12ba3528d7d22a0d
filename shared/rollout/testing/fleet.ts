/** Nodes whose daemons speak the protocol, in whatever state a test needs. */
import { GRANT_TAINT } from '../../api/names.js';
import { snapshotOf } from '../../pool/snapshot.js';
import { answer } from '../gate.js';
import { asking, reporting } from '../ideal-daemon.js';
import { applyChange } from '../node-change.js';
import { node } from './objects.js';

/**
 * A Node and its MachineConfigNode. `asks` is a level, `taken` the gate's marks for one, `told` the answer, and `started`
 * the daemon's use of it. `spec` and `report` add fields, and the other options are those of `node`.
 */
export function member(name, { asks, taken, told, started, spec, report, ...options } = {}) {
  const registration = { uid: `uid-${name}`, master: options.roles?.includes('master') ?? false };
  const pool = { name: options.roles?.[0] ?? 'worker' };
  let objects = applyChange({ node: node(name, options) }, { spec: { registration, pool, ...spec } });
  objects = applyChange(reporting(objects, {}), { spec: { inherited: null } });
  if (asks) objects = asking(objects, asks);
  if (taken === 'Restart') objects = applyChange(objects, { taints: { [GRANT_TAINT]: taken } });
  else if (taken) {
    const cordon = spec?.singleNode
      ? {}
      : { unschedulable: true, annotations: { cordonedBy: options.cordonedBy ?? 'controller' } };
    objects = applyChange(objects, { taints: { [GRANT_TAINT]: '' }, ...cordon });
  }
  if (told || started) objects = applyChange(objects, { spec: answer(objects) });
  if (started)
    objects = reporting(objects, { phase: 'Applying', request: { ...objects.machine.status.request, started } });
  return reporting(objects, report ?? {});
}

export const members = (count, options, from = 0) =>
  Array.from({ length: count }, (_, index) => member(`n${from + index}`, options));

export const snapshotWith = (pools, fleet, pods = []) =>
  snapshotOf({
    pools,
    pods,
    configs: [],
    nodes: fleet.flatMap((each) => each.node ?? []),
    machineConfigNodes: fleet.map(({ machine }) => machine),
  });

export const staticPod = (name, nodeName, ready = 'True') => ({
  metadata: { name, namespace: 'kube-system', annotations: { 'kubernetes.io/config.mirror': 'x' } },
  spec: { nodeName },
  status: { conditions: [{ type: 'Ready', status: ready }] },
});
