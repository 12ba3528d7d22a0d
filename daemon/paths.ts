/** Where the daemon keeps things on a node. docs/daemon.md describes the formats. */
import { SYSTEMD_DIRECTORY } from '../shared/disk/paths.js';

// Upstream's, kept valid so that a node can be handed back.
const UPSTREAM_DIRECTORY = '/etc/machine-config-daemon';
export const CURRENT_CONFIG = `${UPSTREAM_DIRECTORY}/currentconfig`;
export const ORIGINALS = `${UPSTREAM_DIRECTORY}/orig`;
export const NO_ORIGINALS = `${UPSTREAM_DIRECTORY}/noorig`;
export const ORIGINAL_SUFFIX = '.mcdorig';
export const BOOTSTRAP_ANNOTATIONS = `${UPSTREAM_DIRECTORY}/node-annotations.json`;
export const USED_BOOTSTRAP_ANNOTATIONS = `${UPSTREAM_DIRECTORY}/node-annotation.json.bak`;
export const SERVED_CONFIG = '/etc/mcs-machine-config-content.json';
export const ENCAPSULATED_CONFIG = '/etc/ignition-machine-config-encapsulated.json';
export const IGNITION_PRESET = '/etc/systemd/system-preset/20-ignition.preset';

// Ours. They are under /var since each OS deployment has an /etc of its own.
export const STATE_DIRECTORY = '/var/lib/machine-config-daemon';
export const STATE = `${STATE_DIRECTORY}/state.json`;
export const JOURNAL = `${STATE_DIRECTORY}/journal`;
export const UNDO_JOURNAL = `${STATE_DIRECTORY}/journal.undo`;
export const NODE_KEY = `${STATE_DIRECTORY}/key.json`;
export const EDITED_COPIES = `${STATE_DIRECTORY}/edited`;

export const GUARD_DIRECTORY = `${STATE_DIRECTORY}/guard`;
export const GUARD_SCRIPT = `${GUARD_DIRECTORY}/undo.sh`;
export const GUARD_UNIT_PREFIX = `${SYSTEMD_DIRECTORY}/mcfg-guard`;
/** Left by the guard for the rest of the boot in which it fired. */
export const GUARD_FIRED_THIS_BOOT = '/run/mcfg-guard-fired';

/** One name in every directory, so that recovery knows what to clear away. */
export const TEMPORARY_NAME = '.mcfg-tmp';

/** Debian's packages leave this when an upgrade needs a reboot. */
export const REBOOT_REQUIRED = '/run/reboot-required';
export const REGISTRY_PULL_SECRET = '/etc/mco/internal-registry-pull-secret.json';
export const KUBELET_CA = '/etc/kubernetes/kubelet-ca.crt';
export const CLOUD_CA = '/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem';

/** Where an update keeps a file that was edited by hand. */
export const copyPath = (update: string, path: string): string => `${EDITED_COPIES}/${update}${path}`;
