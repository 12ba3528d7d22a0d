/** The kinds of file that mcfg knows. The first row that has a path wins, so narrow rows come before wide ones. */
import type { DisruptionAction } from '../api/machine-configuration.js';
import { type Effect, FILE_ARGUMENT as FILE, type KnownFile } from './model.js';

const restart = (name: string): DisruptionAction => ({ type: 'Restart', restart: { serviceName: `${name}.service` } });
const by = (...actions: DisruptionAction[]): Effect => ({ actions, undoesRemoval: true });
const DAEMON_RELOAD: DisruptionAction = { type: 'DaemonReload' };
const READ_AT_EACH_USE = by({ type: 'None' });
const RELOAD_CRIO = by({ type: 'Reload', reload: { serviceName: 'crio.service' } });
const RUNTIMES = ['containerd.service', 'crio.service'];

/** Directly in the directory. `hidden` is for readers that do not skip a name with a leading dot. */
const endsIn = (suffix: string, hidden = false): KnownFile['names'] => ({
  pattern: new RegExp(`^${hidden ? '' : '(?!\\.)'}[^/]*\\.${suffix}$`),
  rule: `files named *.${suffix}`,
});
const CONF = endsIn('conf');
const systemd = (name: string): string[] => ['/etc', '/usr/local/lib', '/usr/lib'].map((top) => `${top}/${name}`);

const SSHD = {
  kind: 'sshd',
  files: ['/etc/ssh/sshd_config'],
  directories: ['/etc/ssh/sshd_config.d'],
  names: CONF,
  secrets: 'never',
  syntax: 'sshd',
  stops: 'sshd',
  checker: ['sshd', '-t', '-f', FILE],
  readBack: 'sshd',
} satisfies KnownFile;

const CHRONY = { kind: 'chrony', secrets: 'never', checker: ['chronyd', '-p', '-f', FILE] } satisfies KnownFile;

/** k3s and RKE2 have one unit for a server and another for an agent, and run the kubelet and containerd inside it. */
function rancher(name: string, units: string[]): KnownFile[] {
  const effect = { restartIfRunning: units.map((unit) => `${unit}.service`), undoesRemoval: true };
  const etc = `/etc/rancher/${name}`;
  return [
    {
      kind: name,
      files: [`${etc}/config.yaml`, `${etc}/registries.yaml`],
      directories: [`${etc}/config.yaml.d`],
      names: { pattern: /^[^/]*\.ya?ml$/i, rule: 'files named *.yaml or *.yml' },
      secrets: 'maybe',
      syntax: 'yaml',
      stops: 'kubelet',
      effect,
    },
    {
      kind: `${name}-kubelet`,
      directories: [`/var/lib/rancher/${name}/agent/etc/kubelet.conf.d`],
      names: { pattern: /\.conf$/, rule: 'files named *.conf' },
      secrets: 'never',
      syntax: 'yaml',
      effect,
      readBack: 'kubelet',
    },
  ];
}

export const KNOWN_FILES: readonly KnownFile[] = [
  {
    kind: 'sysctl',
    files: ['/etc/sysctl.conf'],
    directories: systemd('sysctl.d'),
    names: CONF,
    secrets: 'never',
    syntax: 'sysctl',
    effect: { actions: [restart('systemd-sysctl')], undoesRemoval: false },
    readBack: 'sysctl',
  },
  {
    kind: 'modules',
    directories: systemd('modules-load.d'),
    names: CONF,
    secrets: 'never',
    syntax: 'modules',
    effect: { actions: [restart('systemd-modules-load')], undoesRemoval: false },
    readBack: 'modules',
  },
  // A module that is loaded keeps its options, so there is no effect short of a reboot.
  { kind: 'modprobe', directories: systemd('modprobe.d'), names: CONF, secrets: 'never' },
  {
    kind: 'ca',
    os: 'coreos',
    directories: ['/etc/pki/ca-trust/source/anchors'],
    secrets: 'never',
    syntax: 'pem',
    effect: { command: ['update-ca-trust', 'extract'], restartIfRunning: RUNTIMES, undoesRemoval: true },
    readBack: 'trust-store',
  },
  {
    kind: 'ca',
    os: 'debian',
    directories: ['/usr/local/share/ca-certificates'],
    names: { pattern: /\.crt$/, rule: 'files named *.crt' },
    secrets: 'never',
    syntax: 'pem',
    effect: { command: ['update-ca-certificates', '--fresh'], restartIfRunning: RUNTIMES, undoesRemoval: true },
    ignoredAtBoot: true,
    readBack: 'trust-store',
  },
  {
    kind: 'containerd',
    files: ['/etc/containerd/config.toml'],
    secrets: 'maybe',
    syntax: 'containerd',
    stops: 'runtime',
    checker: ['containerd', '--config', FILE, 'config', 'dump'],
    effect: by(restart('containerd')),
    readBack: 'runtime',
  },
  {
    // Read at each pull, but only where containerd's `config_path` names the directory, which it need not.
    kind: 'containerd-hosts',
    directories: ['/etc/containerd/certs.d'],
    names: { pattern: /^[^/]+\/hosts\.toml$/, rule: 'files named HOST/hosts.toml, and certificates,' },
    secrets: 'maybe',
    syntax: 'toml',
    effect: READ_AT_EACH_USE,
  },
  {
    kind: 'containerd-certificates',
    directories: ['/etc/containerd/certs.d'],
    names: { pattern: /(?<!\.toml)$/, rule: 'certificates' },
    secrets: 'maybe',
    effect: READ_AT_EACH_USE,
  },
  {
    kind: 'crio',
    files: ['/etc/crio/crio.conf'],
    directories: ['/etc/crio/crio.conf.d'],
    secrets: 'never',
    syntax: 'toml',
    stops: 'runtime',
    effect: by(restart('crio')),
    readBack: 'runtime',
  },
  {
    kind: 'registries',
    files: ['/etc/containers/registries.conf'],
    directories: ['/etc/containers/registries.conf.d'],
    names: endsIn('conf', true),
    secrets: 'never',
    syntax: 'registries',
    stops: 'runtime',
    effect: RELOAD_CRIO,
  },
  {
    kind: 'container-storage',
    files: ['/etc/containers/storage.conf'],
    secrets: 'never',
    syntax: 'toml',
    stops: 'runtime',
  },
  {
    kind: 'image-policy',
    files: ['/etc/containers/policy.json'],
    secrets: 'never',
    syntax: 'json',
    stops: 'runtime',
    effect: RELOAD_CRIO,
  },
  {
    kind: 'kubelet',
    os: 'coreos',
    files: ['/etc/kubernetes/kubelet.conf'],
    secrets: 'maybe', // On a kubeadm node this path is a kubeconfig.
    syntax: 'yaml',
    effect: by(restart('kubelet')),
    readBack: 'kubelet',
  },
  {
    kind: 'kubelet',
    files: ['/var/lib/kubelet/config.yaml'],
    directories: ['/etc/kubernetes/kubelet.conf.d', '/etc/openshift/kubelet.conf.d'],
    names: { pattern: /\.conf$/, rule: 'files named *.conf' },
    secrets: 'never',
    syntax: 'yaml',
    effect: by(DAEMON_RELOAD, restart('kubelet')),
    readBack: 'kubelet',
  },
  {
    kind: 'kubelet-flags',
    files: ['/etc/default/kubelet', '/etc/sysconfig/kubelet', '/var/lib/kubelet/kubeadm-flags.env'],
    secrets: 'maybe',
    effect: by(restart('kubelet')),
  },
  ...rancher('k3s', ['k3s', 'k3s-agent']),
  ...rancher('rke2', ['rke2-server', 'rke2-agent']),
  { ...SSHD, os: 'coreos', effect: by(restart('sshd')) },
  // Ubuntu listens through ssh.socket, which a generator makes from sshd's own files.
  { ...SSHD, os: 'debian', effect: { ...by(DAEMON_RELOAD, restart('ssh')), restartIfRunning: ['ssh.socket'] } },
  {
    kind: 'sudoers',
    files: ['/etc/sudoers'],
    directories: ['/etc/sudoers.d'],
    names: { pattern: /^[^./]*[^./~]$/, rule: 'files with no dot in their name and no ~ at its end' },
    secrets: 'never',
    syntax: 'sudoers',
    checker: ['visudo', '-c', '-f', FILE],
    effect: READ_AT_EACH_USE,
  },
  { ...CHRONY, os: 'coreos', files: ['/etc/chrony.conf'], effect: by(restart('chronyd')) },
  {
    ...CHRONY,
    os: 'debian',
    files: ['/etc/chrony/chrony.conf'],
    directories: ['/etc/chrony/conf.d'],
    names: CONF,
    effect: by(restart('chrony')),
  },
  {
    kind: 'chrony-sources',
    os: 'debian',
    directories: ['/etc/chrony/sources.d'],
    names: endsIn('sources'),
    secrets: 'never',
    effect: by(restart('chrony')),
  },
  ...['timesyncd', 'journald'].map(
    (name): KnownFile => ({
      kind: name,
      files: [`/etc/systemd/${name}.conf`],
      directories: systemd(`systemd/${name}.conf.d`),
      names: CONF,
      secrets: 'never',
      syntax: 'ini',
      effect: by(restart(`systemd-${name}`)),
    }),
  ),
  // A rule acts when a device appears, and some, such as a link's name, only then. It can hold any command.
  { kind: 'udev', directories: systemd('udev/rules.d'), names: endsIn('rules'), secrets: 'maybe' },
  {
    // PAM reads these at each login. They never reach services or containers.
    kind: 'limits',
    files: ['/etc/security/limits.conf'],
    directories: ['/etc/security/limits.d'],
    names: CONF,
    secrets: 'never',
    syntax: 'limits',
    effect: READ_AT_EACH_USE,
  },
  { kind: 'fstab', files: ['/etc/fstab'], secrets: 'maybe', syntax: 'fstab' },
  { kind: 'tmpfiles', directories: systemd('tmpfiles.d'), names: CONF, secrets: 'maybe' },
  { kind: 'hosts', files: ['/etc/hosts'], secrets: 'never', effect: READ_AT_EACH_USE },
  { kind: 'login', files: ['/etc/login.defs'], secrets: 'never', effect: READ_AT_EACH_USE },
  { kind: 'banner', files: ['/etc/motd', '/etc/issue', '/etc/issue.net'], secrets: 'never', effect: READ_AT_EACH_USE },
  {
    kind: 'apt',
    os: 'debian',
    files: ['/etc/apt/sources.list'],
    directories: ['sources.list.d', 'keyrings', 'trusted.gpg.d', 'preferences.d', 'apt.conf.d'].map(
      (name) => `/etc/apt/${name}`,
    ),
    secrets: 'maybe',
    effect: READ_AT_EACH_USE,
  },
  {
    kind: 'pull-secret',
    files: ['/var/lib/kubelet/config.json'],
    secrets: 'always',
    syntax: 'json',
    effect: READ_AT_EACH_USE,
  },
  {
    kind: 'credentials',
    files: [
      '/etc/shadow',
      '/etc/gshadow',
      '/etc/chrony.keys',
      '/etc/chrony/chrony.keys',
      '/etc/krb5.keytab',
      '/etc/ipsec.secrets',
      '/etc/iscsi/iscsid.conf',
      '/etc/keepalived/keepalived.conf',
      '/etc/frr/frr.conf',
      '/etc/snmp/snmpd.conf',
      '/etc/apt/auth.conf',
    ],
    directories: [
      '/etc/NetworkManager/system-connections',
      '/etc/wireguard',
      '/etc/wpa_supplicant',
      '/etc/apt/auth.conf.d',
      '/etc/kubernetes/pki',
      '/etc/ssl/private',
      '/etc/pki/tls/private',
    ],
    secrets: 'always',
  },
];
