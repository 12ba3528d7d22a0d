/** What each OpenShift release takes, as read from upstream's branches release-4.12 to release-5.1. */
import type { MachineConfig } from '../api/machine-config.js';
import type { MachineConfiguration, NodeDisruptionPolicy } from '../api/machine-configuration.js';
import type { Diagnostic } from '../diagnostic.js';
import { Findings, quote } from '../ignition/findings.js';
import { actionsFor, effectivePolicy } from '../update/policy.js';

export const OLDEST_RELEASE = '4.12';
export const NEWEST_RELEASE = '5.1';
const FIRST_WITH_POLICIES = '4.17';

/** The first release with each. `wasm` also has a last one. */
const SPECS = { '3.2.0': '4.0', '3.4.0': '4.13', '3.5.0': '4.19' };
const KERNEL_TYPES = new Map([['64k-pages', '4.15']]);
const EXTENSIONS = new Map<string, [first: string, last?: string]>([
  ['ipsec', ['4.14']],
  ['wasm', ['4.14', '4.21']],
  ['sysstat', ['4.18']],
  ['two-node-ha', ['4.19']],
]);
/** Upstream's own entries in the disruption policy, or before 4.17 the same in its code. */
const DEFAULT_POLICIES = new Map(
  Object.entries({
    '4.0': `/var/lib/kubelet/config.json /etc/machine-config-daemon/no-reboot/containers-gpg.pub
      /etc/containers/policy.json /etc/containers/registries.conf`,
    '4.17': `/etc/containers/registries.d /etc/nmstate/openshift
      /etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt`,
    '4.18': '/etc/crio/policies',
    '4.22': `/etc/kubernetes/credential-providers /etc/iri-registry /usr/local/bin/load-registry-image.sh
      /etc/systemd/system/kubelet.service.d/40-kubelet-crio-image-credential-provider.conf
      /etc/pki/ca-trust/source/anchors/iri-root-ca.crt iri-registry.service`,
  }).flatMap(([release, names]) => names.split(/\s+/).map((name) => [name, release] as const)),
);

export const isBefore = (release: string, other: string): boolean =>
  release.localeCompare(other, 'en', { numeric: true }) < 0;

/** `4.18` for `4.18.20`. Undefined for what is no OpenShift version. */
export const minorOf = (version: unknown): string | undefined =>
  /^v?([45]\.\d{1,3})(?:$|\.)/.exec(String(version))?.[1];

/**
 * Whether the kubelets of one release are too old for the control plane of another. OpenShift's API server operator
 * allows two minor releases under an even one and one under an odd one, and Kubernetes itself allows three.
 */
export function isTooFarBehind(nodes: string, controlPlane: string): boolean {
  const [[major = 0, minor = 0] = [], [toMajor = 0, toMinor = 0] = []] = [nodes, controlPlane].map((version) =>
    /^v?(\d+)\.(\d+)/.exec(version)?.slice(1).map(Number),
  );
  if (major !== toMajor) return major > 0 && major < toMajor;
  return toMinor - minor > (minorOf(controlPlane) ? 2 - (toMinor % 2) : 3);
}

export const hasPolicies = (release = NEWEST_RELEASE): boolean => !isBefore(release, FIRST_WITH_POLICIES);

export function newestSpec(release = NEWEST_RELEASE): string {
  return Object.entries(SPECS).findLast(([, first]) => !isBefore(release, first))?.[0] ?? '';
}

/** The extensions and the kernel that the release's OS image does not have. */
export function releaseRefusals({ metadata, spec }: MachineConfig, release = NEWEST_RELEASE): Diagnostic[] {
  const findings = new Findings();
  const root = findings.root.at('spec');
  for (const [index, name] of (spec?.extensions ?? []).entries()) {
    const [first = release, last = release] = EXTENSIONS.get(name) ?? [];
    if (!isBefore(release, first) && !isBefore(last, release)) continue;
    const hint = isBefore(release, first) ? `it came with ${first}` : `${last} was the last with it; see --release`;
    root
      .at('extensions')
      .at(index)
      .error('upstream-refuses', `release ${release} has no extension ${quote(name)}`, hint);
  }
  const first = KERNEL_TYPES.get(spec?.kernelType ?? '');
  if (first && isBefore(release, first)) {
    root.at('kernelType').error('upstream-refuses', `release ${release} has no such kernel`, `it came with ${first}`);
  }
  return findings.diagnostics(metadata.name);
}

/** What upstream's CRD refuses in a disruption policy, although mcfg's takes it. */
export function policyRefusals(
  configuration: MachineConfiguration | undefined,
  release = NEWEST_RELEASE,
): Diagnostic[] {
  const policy = configuration?.spec?.nodeDisruptionPolicy;
  const at = { severity: 'error', code: 'upstream-refuses', config: configuration?.metadata.name } as const;
  const refuse = (message: string, hint?: string): Diagnostic => ({
    ...at,
    path: 'spec.nodeDisruptionPolicy',
    message,
    hint,
  });
  if (!policy) return [];
  if (!hasPolicies(release))
    return [refuse(`release ${release} has no disruption policies`, `they came with ${FIRST_WITH_POLICIES}`)];
  const actions = [...(policy.files ?? []), ...(policy.units ?? []), policy.sshkey].flatMap(
    (entry) => entry?.actions ?? [],
  );
  const names = [
    ...(policy.units ?? []).map(({ name }) => name),
    ...actions.flatMap((action) => (action.type === 'Restart' ? action.restart.serviceName : [])),
    ...actions.flatMap((action) => (action.type === 'Reload' ? action.reload.serviceName : [])),
  ];
  return [
    ...[...new Set(names)]
      .filter((name) => !/^[\w:.\\-]+\../.test(name))
      .map((name) => refuse(`upstream refuses the unit name ${quote(name)} in a policy`, 'it allows no @ there')),
    ...(actions.some(({ type }) => type === 'Apply')
      ? [refuse("upstream refuses the action Apply, which is mcfg's own")]
      : []),
  ];
}

/** The user's policy, with a reboot in place of each of mcfg's default entries that the release lacks. */
export function policyIn(given: NodeDisruptionPolicy | undefined, release = NEWEST_RELEASE): NodeDisruptionPolicy {
  const user = (hasPolicies(release) && given) || {};
  const defaults = effectivePolicy();
  const lacks = (name: string): boolean => isBefore(release, DEFAULT_POLICIES.get(name) ?? '99');
  const files = (defaults.files ?? []).flatMap(({ path }) =>
    lacks(path)
      ? { path, actions: actionsFor(user, { kind: 'file', path, change: 'modified' }) ?? [{ type: 'Reboot' as const }] }
      : [],
  );
  const units = (defaults.units ?? []).flatMap(({ name }) =>
    lacks(name) ? { name, actions: [{ type: 'Reboot' as const }] } : [],
  );
  return { ...user, files: [...files, ...(user.files ?? [])], units: [...units, ...(user.units ?? [])] };
}
