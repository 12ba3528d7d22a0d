import type { DisruptionAction, NodeDisruptionPolicy } from '../api/machine-configuration.js';
import type { Diagnostic } from '../diagnostic.js';

const ACTION_TYPES = ['None', 'Reboot', 'Drain', 'DaemonReload', 'Reload', 'Restart'];
const UNIT_NAME =
  /^[\w:.\\@][\w:.\\@-]*\.(?:service|socket|device|mount|automount|swap|target|path|timer|snapshot|slice|scope)$/;

function invalid(path: string, message: string): Diagnostic {
  return { severity: 'error', code: 'invalid-policy', path: `spec.nodeDisruptionPolicy.${path}`, message };
}

function checkUnitName(name: string | undefined, path: string): Diagnostic[] {
  return UNIT_NAME.test(name ?? '')
    ? []
    : [invalid(path, 'must be the name of a unit, with its suffix, such as crio.service')];
}

function checkActions(actions: DisruptionAction[], path: string): Diagnostic[] {
  return actions.flatMap((action, index) => {
    const at = `${path}.actions[${index}]`;
    if (!ACTION_TYPES.includes(action.type)) return invalid(`${at}.type`, `must be one of ${ACTION_TYPES.join(', ')}`);
    if (action.type === 'Reload') return checkUnitName(action.reload?.serviceName, `${at}.reload.serviceName`);
    if (action.type === 'Restart') return checkUnitName(action.restart?.serviceName, `${at}.restart.serviceName`);
    const standsAlone = action.type === 'None' || action.type === 'Reboot';
    return standsAlone && actions.length > 1 ? invalid(at, `${action.type} must be the only action`) : [];
  });
}

/** What the API server would refuse in a policy, for one that comes from a file. */
export function checkPolicy({ files = [], units = [], sshkey }: NodeDisruptionPolicy = {}): Diagnostic[] {
  return [
    ...files.flatMap(({ actions }, index) => checkActions(actions, `files[${index}]`)),
    ...units.flatMap(({ name, actions }, index) => [
      ...checkUnitName(name, `units[${index}].name`),
      ...checkActions(actions, `units[${index}]`),
    ]),
    ...checkActions(sshkey?.actions ?? [], 'sshkey'),
  ];
}
