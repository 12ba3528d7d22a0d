/** Small objects for tests of what is read from a cluster. */
import { API_VERSION, GROUP, ROLE_LABEL } from '../../api/names.js';

const roleOf = (role) => `node-role.kubernetes.io/${role}`;

export function source(name, { role = 'worker', uid = name, generation = 1, path = `/etc/${name}` } = {}) {
  const files = [{ path, mode: 0o644, contents: { source: `data:,${name}-${generation}` } }];
  return {
    apiVersion: API_VERSION,
    kind: 'MachineConfig',
    metadata: { name, uid, generation, labels: { [ROLE_LABEL]: role } },
    spec: { config: { ignition: { version: '3.5.0' }, storage: { files } } },
  };
}

export const versionsOf = (configs) =>
  configs.map(({ metadata: { name, uid, generation } }) => ({ name, uid, generation }));

/** `history` maps each rendered name, oldest first, to its sources. The last is the target. */
export function pool(name, history, { spec = {}, status = {}, annotations = {} } = {}) {
  const revisions = Object.entries(history).map(([rendered, configs], index) => ({
    revision: index + 1,
    name: rendered,
    since: `2026-01-0${index + 1}T00:00:00Z`,
    sources: versionsOf(configs),
  }));
  const last = revisions.at(-1);
  return {
    apiVersion: API_VERSION,
    kind: 'MachineConfigPool',
    metadata: { name, annotations },
    spec: {
      nodeSelector: { matchLabels: { [roleOf(name)]: '' } },
      machineConfigSelector: { matchExpressions: [{ key: ROLE_LABEL, operator: 'In', values: ['worker', name] }] },
      configuration: { name: last.name, source: last.sources.map((each) => ({ name: each.name })) },
      ...spec,
    },
    status: { observedSources: last.sources, revisions, ...status },
  };
}

export function node(name, currentConfig, { roles = ['worker'], spec = {}, status = {}, ...more } = {}) {
  const state = more.desiredConfig && more.desiredConfig !== currentConfig ? 'Working' : 'Done';
  const annotations = { currentConfig, desiredConfig: currentConfig, state, ...more };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: {
      name,
      labels: Object.fromEntries(roles.map((role) => [roleOf(role), ''])),
      annotations: Object.fromEntries(Object.entries(annotations).map(([key, value]) => [`${GROUP}/${key}`, value])),
    },
    spec,
    status,
  };
}

/** The MachineConfigNode of a daemon that has failed at `desired`, or found these paths drifted. */
export function failedMachine(name, desired, { reason = 'HostError', message = 'it broke', drifted = undefined } = {}) {
  const cause = { reason, message, severity: 'Error' };
  const conditions = [
    { type: 'Ready', status: 'False', ...cause },
    { type: 'NodeDegraded', status: 'True', ...cause },
  ];
  const paths = drifted?.map((path) => ({ path, kind: 'content', detail: 'content' }));
  return {
    apiVersion: API_VERSION,
    kind: 'MachineConfigNode',
    metadata: { name },
    spec: {},
    status: {
      configVersion: { desired },
      conditions,
      drift: paths && { count: paths.length, managedPaths: 74, paths },
    },
  };
}
