import type { DisruptionAction, NodeDisruptionPolicy } from '../api/machine-configuration.js';
import { simplifyPath } from '../disk/paths.js';
import { isShorthand } from '../disk/read-host.js';
import { knownFile } from '../known-files/lookup.js';
import { OS_FAMILIES } from '../known-files/model.js';
import type { Change } from './model.js';
import { REGISTRIES_CONF } from './registries.js';

type FilePolicy = NonNullable<NodeDisruptionPolicy['files']>[number];

const APPLY: DisruptionAction = { type: 'Apply' };
const NONE: DisruptionAction = { type: 'None' };
const DAEMON_RELOAD: DisruptionAction = { type: 'DaemonReload' };
const RELOAD_CRIO: DisruptionAction = { type: 'Reload', reload: { serviceName: 'crio.service' } };
const restart = (name: string): DisruptionAction => ({ type: 'Restart', restart: { serviceName: `${name}.service` } });

/** Upstream's defaults. */
const DEFAULT_FILES: Record<string, DisruptionAction[]> = {
  '/var/lib/kubelet/config.json': [NONE],
  '/etc/nmstate/openshift': [NONE],
  '/etc/machine-config-daemon/no-reboot/containers-gpg.pub': [RELOAD_CRIO],
  '/etc/containers/policy.json': [RELOAD_CRIO],
  '/etc/containers/registries.d': [RELOAD_CRIO],
  '/etc/crio/policies': [RELOAD_CRIO],
  [REGISTRIES_CONF]: [{ type: 'Special' }],
  '/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt': [
    restart('coreos-update-ca-trust'),
    restart('crio'),
  ],
  '/etc/pki/ca-trust/source/anchors/iri-root-ca.crt': [restart('coreos-update-ca-trust')],
  '/etc/kubernetes/credential-providers': [restart('kubelet')],
  '/etc/systemd/system/kubelet.service.d/40-kubelet-crio-image-credential-provider.conf': [
    DAEMON_RELOAD,
    restart('kubelet'),
  ],
  '/etc/iri-registry': [restart('iri-registry')],
  '/usr/local/bin/load-registry-image.sh': [restart('iri-registry')],
  // Not upstream's: what a KubeletConfig writes on a kubeadm node.
  '/etc/kubernetes/kubelet.conf.d': [DAEMON_RELOAD, restart('kubelet')],
  '/etc/systemd/system/kubelet.service.d/20-mcfg-config-dir.conf': [DAEMON_RELOAD, restart('kubelet')],
  // The running kubelet has set these values already.
  '/etc/sysctl.d/90-mcfg-kubelet.conf': [NONE],
};
const DEFAULT_UNITS: Record<string, DisruptionAction[]> = {
  'iri-registry.service': [DAEMON_RELOAD, restart('iri-registry')],
};

/** The defaults and the user's entries, each of which replaces the default with the same path or name. */
export function effectivePolicy(user?: NodeDisruptionPolicy): NodeDisruptionPolicy {
  const files = new Map(Object.entries(DEFAULT_FILES));
  for (const { path, actions } of user?.files ?? []) files.set(path, actions);
  const units = new Map(Object.entries(DEFAULT_UNITS));
  for (const { name, actions } of user?.units ?? []) units.set(name, actions);
  return {
    files: [...files].map(([path, actions]) => ({ path, actions })),
    units: [...units].map(([name, actions]) => ({ name, actions })),
    sshkey: { actions: user?.sshkey?.actions?.length ? user.sshkey.actions : [NONE] },
  };
}

/** A policy covers its path and all below it, and the closest one wins. */
export function policyForPath({ files = [] }: NodeDisruptionPolicy, path: string): FilePolicy | undefined {
  let closest: FilePolicy | undefined;
  for (const entry of files) {
    const covered = simplifyPath(entry.path);
    const covers = path === covered || path.startsWith(`${covered}/`);
    if (covers && covered.length >= simplifyPath(closest?.path ?? '').length) closest = entry;
  }
  return closest;
}

/** A new package only adds. To replace or remove one can pull something from under a pod, so the node is drained. */
function packageActions({ path, change, fields }: Change): DisruptionAction[] {
  if (/^linux-(?:image|generic)/.test(path)) return [{ type: 'Reboot' }];
  if (change === 'added' && !fields) return [APPLY];
  return [{ type: 'Drain' }, ...(path === 'kubelet' ? [DAEMON_RELOAD, restart('kubelet')] : [APPLY])];
}

/** What an effective policy asks for after a change. Undefined if it does not say, and nothing else is known to do. */
export function actionsFor(policy: NodeDisruptionPolicy, change: Change): DisruptionAction[] | undefined {
  const { kind, path, unit, fields } = change;
  if (kind === 'package') return packageActions(change);
  if (kind === 'sshKeys' || kind === 'password' || kind === 'user') return policy.sshkey?.actions;
  if (unit || kind === 'unit') return policy.units?.find(({ name }) => name === (unit ?? path))?.actions;
  const entry = policyForPath(policy, path);
  if (isShorthand(path) && entry?.path !== path) return [APPLY];
  if (kind === 'edit' && !entry && fields?.join() === 'mode') return [NONE];
  const actions = entry?.actions ?? (kind === 'edit' ? [APPLY] : undefined);
  // A policy for a directory may cover files that Apply knows nothing of.
  const isUnknown =
    actions?.some(({ type }) => type === 'Apply') && !OS_FAMILIES.some((os) => knownFile(path, os)?.effect);
  return isUnknown ? undefined : actions;
}
