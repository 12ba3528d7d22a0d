import { expect, it } from 'vitest';
import { checkObject } from '../api/check-object.js';
import { KINDS } from '../api/kinds.js';
import { generateConfigs } from '../generators/generate.js';
import { kubeletConfig, pool } from '../generators/testing/objects.js';
import { hostsOf } from '../pipeline/check.js';
import { NodeIndex } from '../pool/snapshot.js';
import { checkConfigSet } from '../render/check-set.js';
import { configWith, file, machineConfig, poolOf } from '../render/testing/configs.js';
import { REDACTED_CONTENTS } from './check.js';

const codesOn = (host, ...configs) =>
  checkConfigSet(configs, [poolOf('worker')], { hostOf: () => host }).map(({ code }) => code);
const withFiles = (files) =>
  configWith('50-a', { files: Object.entries(files).map(([path, text]) => file(path, text)) });
const KUBELET = 'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n';

it.each([
  ['/usr/share/keyrings/a.gpg', ['read-only-path'], []],
  ['/etc/chrony.conf', [], ['never-read']],
  ['/etc/chrony/chrony.conf', ['never-read'], []],
  ['/etc/pki/ca-trust/source/anchors/a.pem', [], ['never-read']],
])('judges %s by the OS, and with none, by what holds on both', (path, coreos, debian) => {
  const config = withFiles({ [path]: '# a\n' });
  expect([{ os: 'coreos' }, { os: 'debian' }, {}].map((host) => codesOn(host, config))).toEqual([coreos, debian, []]);
});

it("reads what a pool runs from its Nodes, or from the cluster's if it has none", () => {
  const pools = ['a', 'b', 'empty'].map((name) => ({
    metadata: { name },
    spec: { nodeSelector: { matchLabels: { pool: name } } },
  }));
  const node = (name, osImage, kubeletVersion) => ({
    metadata: { name, labels: { pool: name } },
    status: { nodeInfo: { osImage, kubeletVersion } },
  });
  const nodes = new NodeIndex(
    [node('a', 'Ubuntu 24.04', 'v1.34.1+k3s1'), node('b', 'Fedora CoreOS 42', 'v1.34.1')],
    pools,
  );
  expect(pools.map(hostsOf(nodes))).toEqual([{ os: 'debian', distribution: 'k3s' }, { os: 'coreos' }, {}]);
  expect(hostsOf(nodes, 'coreos')(pools[0]).os).toBe('coreos');
});

it("says that k3s does not read a KubeletConfig's drop-in, and that a flag overrides one", () => {
  const { configs } = generateConfigs({
    pools: [pool('worker')],
    configs: [],
    objects: [kubeletConfig('a', { maxPods: 9 })],
  });
  const flags = (text) => withFiles({ '/etc/default/kubelet': text });
  expect(codesOn({ distribution: 'k3s' }, ...configs)).toEqual(['never-read']);
  expect(codesOn({}, ...configs, flags('KUBELET_EXTRA_ARGS=--max-pods=200\n'))).toEqual(['never-read']);
  expect(codesOn({}, ...configs, flags('# --max-pods=200\nKUBELET_EXTRA_ARGS=--node-ip=::\n'))).toEqual([]);
});

it.each([
  [[], '/etc/modules-load.d/a.conf', '# \u201cwhy\u201d\nbr_netfilter\r\n\nnvme-tcp'],
  [['bad-syntax'], '/etc/modules-load.d/a.conf', 'modprobe overlay\n'],
  [[], '/etc/security/limits.d/a.conf', '* soft nofile 65536\n@ops - memlock unlimited # why\n'],
  [['bad-syntax'], '/etc/security/limits.d/a.conf', '* nofile 65536\n'],
  [[], '/etc/systemd/journald.conf.d/a.conf', '[Journal]\nStorage=\\\n  persistent\n'],
  [['bad-syntax'], '/etc/systemd/journald.conf.d/a.conf', 'Storage=persistent\n'],
  [['bad-syntax'], '/etc/containerd/certs.d/a.example/hosts.toml', 'server = https://a.example\n'],
  [['never-read'], '/etc/containerd/certs.d/a.example/host.toml', 'server = "https://a.example"\n'],
  [[], '/etc/containerd/certs.d/a.example/ca.crt', 'anything'],
  [['never-read'], '/usr/local/share/ca-certificates/a.pem', 'anything'],
  [['never-read'], '/etc/sudoers.d/ops.conf', 'a ALL=ALL\n'],
  [['stops-kubelet'], '/etc/rancher/k3s/config.yaml', 'node-label:\n\t- a=b\n'],
  [['pasted-text'], '/etc/udev/rules.d/a.rules', 'KERNEL==\u201csda\u201d\n'],
  [['pasted-text'], '/etc/a\u200b.conf', 'x'],
  [[], '/etc/motd', 'We\u2019re watching \u2014really'],
  [[], '/etc/kubernetes/kubelet.conf', 'kind: Config\nclusters: []\n'],
  [[], '/etc/kubernetes/kubelet.conf', `${KUBELET}maxParallelImagePulls: 4\n`],
  [[], '/etc/containers/policy.json', REDACTED_CONTENTS],
])('finds %j in %s', (codes, path, text) => {
  expect(codesOn({}, withFiles({ [path]: text }))).toEqual(codes);
});

it.each(['\u201cnosmt\u201d', 'a=on\u00a0b=pt', '\u2013quiet', 'a\u200b'])(
  'finds a pasted character in the kernel argument %j',
  (item) => {
    expect(codesOn({}, machineConfig('50-a', { kernelArguments: ['sound=1', item] }))).toEqual(['pasted-text']);
  },
);

it('finds a pasted character in the command of a unit, and not in its description', () => {
  const unit = (text) =>
    configWith('50-a', {
      units: [{ name: 'a.service', contents: `[Unit]\nDescription=It\u2019s\n[Service]\nExecStart=/bin/a ${text}\n` }],
    });
  expect([codesOn({}, unit('--all')), codesOn({}, unit('\u2014all'))]).toEqual([[], ['pasted-text']]);
});

it('takes the action Apply only for files with a known effect', () => {
  const actions = [{ type: 'Apply' }];
  const codes = (nodeDisruptionPolicy) =>
    checkObject(KINDS.configurations, { metadata: { name: 'cluster' }, spec: { nodeDisruptionPolicy } }).map(
      ({ code }) => code,
    );
  const forPath = (path) => codes({ files: [{ path, actions }] });
  expect(['/etc/sysctl.d', '/etc/sysctl.d/a.conf', '/etc/ssh/'].flatMap(forPath)).toEqual([]);
  expect(['/etc/acme', '/etc/sysctl.d/a', '/etc/fstab'].flatMap(forPath)).toEqual(Array(3).fill('invalid-policy'));
  expect(codes({ units: [{ name: 'a.service', actions }], sshkey: { actions } })).toHaveLength(2);
});
