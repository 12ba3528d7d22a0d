import type { DisruptionAction, NodeDisruptionPolicy } from '../api/machine-configuration.js';
import { simplifyPath } from '../disk/paths.js';
import { knownFile } from '../known-files/lookup.js';
import { OS_FAMILIES } from '../known-files/model.js';
import type { Change } from './model.js';
import { REGISTRIES_CONF } from './registries.js';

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
function actionsForPath({ files = [] }: NodeDisruptionPolicy, path: string): DisruptionAction[] | undefined {
  let closest: { length: number; actions: DisruptionAction[] } | undefined;
  for (const entry of files) {
    const covered = simplifyPath(entry.path);
    const covers = path === covered || path.startsWith(`${covered}/`);
    if (covers && covered.length >= (closest?.length ?? 0))
      closest = { length: covered.length, actions: entry.actions };
  }
  return closest?.actions;
}

/** What an effective policy asks for after a change to a path, unit or account. Undefined if it does not say. */
export function actionsFor(policy: NodeDisruptionPolicy, { kind, path, unit }: Change): DisruptionAction[] | undefined {
  if (kind === 'sshKeys' || kind === 'password') return policy.sshkey?.actions;
  if (unit || kind === 'unit') return policy.units?.find(({ name }) => name === (unit ?? path))?.actions;
  const actions = actionsForPath(policy, path);
  // A policy for a directory may cover files that Apply knows nothing of.
  const isUnknown =
    actions?.some(({ type }) => type === 'Apply') && !OS_FAMILIES.some((os) => knownFile(path, os)?.effect);
  return isUnknown ? undefined : actions;
}
