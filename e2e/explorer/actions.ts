/** What administrators and faults can do to the explored cluster, and how each of those ends. */

import type { Node } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { NodeAnnotation, PoolAnnotation } from '../../shared/api/names.js';
import { annotationOf } from '../../shared/api/node-state.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { applyChange, type NodeChange } from '../../shared/rollout/node-change.js';
import { machineConfig } from '../simulator/base-objects.js';
import { haltedOn } from '../simulator/checker/replay.js';
import { recordPool } from '../simulator/history.js';
import { roleLabel } from '../simulator/setup/blueprint.js';
import {
  BAD,
  type Host,
  type Machine,
  named,
  poolOf,
  REFUSED,
  type State,
  type Step,
  withMachine,
  withPool,
  withStatus,
} from './state.js';

const SHUT = [{ start: '02:00', end: '03:00' }];
const ADDED = 'late';

type Possible = [name: string, isPossible: unknown, take: () => State];

const possible = (steps: Possible[]): Step[] => steps.filter(([, is]) => is).map(([name, , take]) => ({ name, take }));

/** With no `source`, it is deleted. */
export function withSource(state: State, name: string, source?: MachineConfig): State {
  const generation = (named(state.configs, name)?.metadata.generation ?? 0) + 1;
  const stored = source ? [{ ...source, metadata: { ...source.metadata, uid: name, generation } }] : [];
  const configs = [...state.configs.filter(({ metadata }) => metadata.name !== name), ...stored];
  return { ...state, configs, tick: state.tick + 1 };
}

export function joined(state: State, name: string, roles: string[]): State {
  const metadata = { name, labels: Object.fromEntries(roles.map((role) => [roleLabel(role), ''])) };
  const pool = poolOf(state, { metadata });
  const config = pool?.status?.configuration?.name ?? pool?.spec.configuration?.name ?? '';
  const { currentConfig, desiredConfig, state: stateName } = NodeAnnotation;
  const node = {
    metadata: { ...metadata, annotations: { [currentConfig]: config, [desiredConfig]: config, [stateName]: 'Done' } },
    spec: {},
  };
  return { ...state, machines: [...state.machines, { node: withStatus(state, node, { config }), host: { config } }] };
}

/** Sources are written for the first pool, and the second inherits them unless it is `worker`. */
function sourceActions(state: State): Possible[] {
  const role = state.pools[0]?.metadata.name;
  const has = (name: string): boolean => named(state.configs, name) !== undefined;
  const apply = (name: string, ...kernelArguments: string[]): State =>
    withSource(state, name, machineConfig(name, { role, kernelArguments }));
  const passwd = { users: [{ name: 'core', sshAuthorizedKeys: ['ssh-ed25519 AAAA'] }] };
  const key = { ...machineConfig('55-key', { role }), spec: { config: { ignition: { version: '3.5.0' }, passwd } } };
  const revision = (named(state.configs, '50-change')?.metadata.generation ?? 0) + 1;
  return [
    ['change a config', true, () => apply('50-change', `change=${revision}`)],
    ['add a key, which needs no reboot', !has('55-key'), () => withSource(state, '55-key', key)],
    ['add a bad config', !has(`60-${BAD}`), () => apply(`60-${BAD}`, BAD)],
    ['add a config that daemons refuse', !has(`60-${REFUSED}`), () => apply(`60-${REFUSED}`, REFUSED)],
    ...['40-old', '50-change'].map((name): Possible => [`delete ${name}`, has(name), () => withSource(state, name)]),
  ];
}

function withSpec(state: State, pool: MachineConfigPool, spec: MachineConfigPool['spec']): State {
  return withPool(state, { ...pool, spec: { ...pool.spec, ...spec } });
}

function resume(state: State, pool: MachineConfigPool): Possible {
  const metadata = { ...pool.metadata, annotations: { [PoolAnnotation.resumeHalt]: pool.status?.halt?.since ?? '' } };
  return [
    `resume ${metadata.name}`,
    haltedOn(recordPool(pool)),
    () => withPool({ ...state, tick: state.tick + 1 }, { ...pool, metadata }),
  ];
}

function poolActions(state: State, pool: MachineConfigPool): Possible[] {
  const { name } = pool.metadata;
  const { paused, rollout, maxUnavailable } = pool.spec;
  const budget = maxUnavailable === 1 ? 2 : 1;
  return [
    [`pause ${name}`, !paused, () => withSpec(state, pool, { paused: true })],
    [
      `shut the window of ${name}`,
      rollout && !rollout.maintenanceWindows,
      () => withSpec(state, pool, { rollout: { ...rollout, maintenanceWindows: SHUT } }),
    ],
    [`set the budget of ${name} to ${budget}`, true, () => withSpec(state, pool, { maxUnavailable: budget })],
    [
      `add a node to ${name}`,
      !state.machines.some(({ node }) => node.metadata.name === ADDED),
      () => joined(state, ADDED, [name]),
    ],
    resume(state, pool),
  ];
}

function editor(state: State, machine: Machine): (change: NodeChange, host?: Partial<Host>) => () => State {
  return (change, host) => () => withMachine(state, machine, applyChange(machine.node, change), host);
}

/** Into the other pool. A master that leaves the pool `master` goes on voting. */
function relabelled({ pools }: State, node: Node, from: string | undefined): Node {
  const labels = { ...node.metadata.labels, ...(from === 'master' && { [roleLabel('control-plane')]: '' }) };
  for (const { metadata } of pools) {
    if (metadata.name === from) delete labels[roleLabel(from)];
    else labels[roleLabel(metadata.name)] = '';
  }
  return { ...node, metadata: { ...node.metadata, labels } };
}

function machineActions(state: State, machine: Machine): Possible[] {
  const { node, host } = machine;
  const { name } = node.metadata;
  const edit = editor(state, machine);
  const read = (annotation: keyof typeof NodeAnnotation): string => annotationOf(node, annotation);
  const pool = poolOf(state, node);
  const target = pool?.spec.configuration?.name;
  const cordoned = node.spec?.unschedulable;
  const later = { ...state, tick: state.tick + 1 };
  const cordon = cordoned ? { annotations: { cordonedBy: 'admin' } } : { unschedulable: true };
  const answer = {
    lastAppliedDrain: read('desiredDrain') || null,
    disruptionGranted: read('disruptionRequested') || null,
  };
  return [
    [`cordon ${name}`, !host.cordonedByAdmin, edit(cordon, { cordonedByAdmin: true })],
    [`uncordon ${name} in its drain`, cordoned && !host.cordonedByAdmin, edit({ unschedulable: false })],
    [
      `relabel ${name}`,
      true,
      () => withMachine(later, machine, relabelled(state, node, pool?.metadata.name), { moved: true }),
    ],
    [
      `set the desiredConfig of ${name}`,
      read('desiredConfig') !== target,
      edit({ annotations: { desiredConfig: target } }, { moved: true }),
    ],
    [
      `remove the desiredConfig of ${name}`,
      read('desiredConfig') !== read('currentConfig'),
      edit({ annotations: { desiredConfig: null } }, { moved: true }),
    ],
    [
      `remove the healthCheck of ${name}`,
      read('healthCheck') && read('state') !== 'Done',
      edit({ annotations: { healthCheck: null } }),
    ],
    [
      `forge a request by ${name}`,
      !cordoned,
      edit({ annotations: { desiredDrain: `drain-${read('desiredConfig')}` } }),
    ],
    [
      `forge the answer to ${name}`,
      read('desiredDrain') !== read('lastAppliedDrain') || read('disruptionRequested') !== read('disruptionGranted'),
      edit({ annotations: answer }, { forged: true }),
    ],
    [`edit a file on ${name}`, !host.drifted && !host.rebooting, edit({}, { drifted: true })],
    [`make the force file on ${name}`, !host.forceFile && !host.rebooting, edit({}, { forceFile: true })],
    [`take ${name} down`, !host.down, edit({}, { down: true })],
    [`fill the disk of ${name}`, !host.pressure, edit({}, { pressure: true })],
    [
      `remove ${name}`,
      state.machines.length > 1,
      () => ({ ...state, machines: state.machines.filter((each) => each !== machine) }),
    ],
  ];
}

/** Each counts towards the depth. */
export function disturbances(state: State): Step[] {
  const isUp = state.controller === 'up';
  return possible([
    ...sourceActions(state),
    ...state.pools.flatMap((pool) => poolActions(state, pool)),
    ...state.machines.flatMap((machine) => machineActions(state, machine)),
    ['stop the controller', isUp, () => ({ ...state, controller: 'down' })],
    ['kill the controller between two writes', isUp, () => ({ ...state, controller: 'dying' })],
  ]);
}

/** The ends of disturbances, which may come at any time. A halt is resumed only once nothing else is wrong. */
export function remedies(state: State): Step[] {
  const ofPool = (pool: MachineConfigPool): Possible[] => {
    const { maintenanceWindows, ...rollout } = pool.spec.rollout ?? {};
    return [
      [`unpause ${pool.metadata.name}`, pool.spec.paused, () => withSpec(state, pool, { paused: undefined })],
      [`open the window of ${pool.metadata.name}`, maintenanceWindows, () => withSpec(state, pool, { rollout })],
    ];
  };
  const ofMachine = (machine: Machine): Possible[] => {
    const { node, host } = machine;
    const { name } = node.metadata;
    const edit = editor(state, machine);
    return [
      [`uncordon ${name}`, host.cordonedByAdmin, edit({ unschedulable: false }, { cordonedByAdmin: false })],
      [`bring ${name} up`, host.down, edit({}, { down: false })],
      [`free the disk of ${name}`, host.pressure, edit({}, { pressure: false })],
    ];
  };
  // A repair of a node whose desired config is refused would only be refused with it.
  const isRefusing = named(state.configs, `60-${REFUSED}`) !== undefined;
  const repair = (machine: Machine): Possible => {
    const { node, host } = machine;
    const isWanted =
      host.drifted && !isRefusing && !annotationOf(node, 'repairRequested') && !annotationOf(node, 'driftPolicy');
    return [
      `repair ${node.metadata.name}`,
      isWanted,
      editor(state, machine)({ annotations: { repairRequested: 'yes' } }),
    ];
  };
  const deletion = (name: string): Possible => [
    `delete ${name}`,
    named(state.configs, name),
    () => withSource(state, name),
  ];
  const steps = possible([
    ...[`60-${BAD}`, `60-${REFUSED}`].map(deletion),
    ...state.pools.flatMap(ofPool),
    ...state.machines.flatMap((machine) => [...ofMachine(machine), repair(machine)]),
  ]);
  return steps.length > 0 || state.controller === 'down'
    ? steps
    : possible(state.pools.map((pool) => resume(state, pool)));
}
