import { API_VERSION, ROLE_LABEL } from '../../api/names.js';
import { renderPool } from '../render.js';

export function machineConfig(name, spec, role = 'worker') {
  return { apiVersion: API_VERSION, kind: 'MachineConfig', metadata: { name, labels: { [ROLE_LABEL]: role } }, spec };
}

export function poolOf(name, roles = ['worker', name]) {
  const machineConfigSelector = { matchExpressions: [{ key: ROLE_LABEL, operator: 'In', values: roles }] };
  return { metadata: { name }, spec: { machineConfigSelector } };
}

/** An Ignition config from its lists. */
export function ignition({ files, directories, links, units, users, ...rest }, version = '3.2.0') {
  const onRoot = (nodes) => (version < '3' ? nodes?.map((node) => ({ filesystem: 'root', ...node })) : nodes);
  const storage = { files: onRoot(files), directories: onRoot(directories), links: onRoot(links), ...rest };
  return { ignition: { version }, storage, systemd: { units }, passwd: { users } };
}

export function configWith(name, lists, { role, version } = {}) {
  return machineConfig(name, { config: ignition(lists, version) }, role);
}

export function file(path, text = 'x', fields = {}) {
  return { path, contents: { source: `data:,${encodeURIComponent(text)}` }, ...fields };
}

export function render(configs, pool = poolOf('worker')) {
  return renderPool({ pool, configs, defaults: { osImage: 'os:1', extensionsImage: '' } });
}
