import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { KINDS } from '../../../shared/api/kinds.js';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { MachineConfigs, Pools } from '../../../shared/api/resources.js';
import { SUFFIX_ANNOTATION } from '../../../shared/generators/objects.js';
import { bases, kubeletConfig } from '../../../shared/generators/testing/objects.js';
import { parseYaml } from '../../../shared/yaml/parse.js';
import { serveKind } from '../../simulator/control-plane/manifests.js';
import { eventsOf } from '../../simulator/history.js';
import { corpus, mcfg } from '../support/cli.js';
import { describeCluster, eventually, kubectl, useSandbox } from '../support/cluster.js';
import { example } from '../support/offline.js';
import { eventsAbout } from '../support/pools.js';

const KUBELET_CONF = '/etc/kubernetes/kubelet.conf';
const GENERATED = '99-worker-generated-kubelet';

async function run(sandbox, ...args) {
  const { exitCode, stderr } = await kubectl(sandbox, args);
  expect(exitCode, stderr).toBe(0);
}

const targetOf = async ({ admin }, pool = 'worker') => (await admin.get(Pools, pool)).spec.configuration.name;

/** Waits until the change has reached the workers, and says what one of them did for it. */
async function rollOut(sandbox, change) {
  const [before, since, node] = [await targetOf(sandbox), sandbox.history.events.length, sandbox.node('worker-0')];
  await change();
  await eventually(async () => expect(await targetOf(sandbox)).not.toBe(before));
  await sandbox.settle();
  const target = await targetOf(sandbox);
  expect(node.currentConfig).toBe(target);
  const events = sandbox.history.events.slice(since);
  const targets = eventsOf(events, 'pool').flatMap(({ pool, facts }) => (pool === 'worker' ? facts.target : []));
  expect(new Set([before, ...targets]), 'one change is one rollout').toEqual(new Set([before, target]));
  const own = events.filter((event) => event.node === node.name);
  return [
    ...(eventsOf(own, 'node').some(({ facts }) => facts.cordoned) ? ['drain'] : []),
    ...eventsOf(own, 'service').map(({ action, unit }) => `${action} ${unit ?? ''}`.trim()),
    ...eventsOf(own, 'reboot').map(() => 'reboot'),
  ];
}

function acceptance({ admin }, name) {
  return eventually(async () => {
    const object = await admin.get(KINDS.kubeletConfigs, name);
    expect(object.status.observedGeneration).toBe(object.metadata.generation);
    return findCondition(object, 'Accepted');
  });
}

function withBaseConfigs(sandbox) {
  it('takes a KubeletConfig to the disks, and deleting it restores them', async () => {
    const [original, text] = [await targetOf(sandbox), sandbox.node('worker-0').read(KUBELET_CONF)];
    const apply = () => run(sandbox, 'apply', '-f', example('generated/kubelet-config.yaml'));
    expect(await rollOut(sandbox, apply)).toEqual(['drain', 'reboot']);
    expect(sandbox.node('worker-0').read(KUBELET_CONF)).toContain('\nmaxPods: 500\n');
    expect(await acceptance(sandbox, 'more-pods')).toMatchObject({ status: 'True', message: `Made ${GENERATED}` });
    const { metadata } = await sandbox.admin.get(KINDS.kubeletConfigs, 'more-pods');
    expect(metadata.annotations[SUFFIX_ANNOTATION]).toBe('');
    expect(metadata.finalizers).toBeUndefined();
    expect((await sandbox.admin.get(MachineConfigs, GENERATED)).metadata.ownerReferences).toMatchObject([
      { uid: metadata.uid },
    ]);

    // As upstream would have left it.
    await sandbox.admin.patch(KINDS.kubeletConfigs, 'more-pods', { metadata: { finalizers: [GENERATED] } });
    await rollOut(sandbox, () => run(sandbox, 'delete', 'kubeletconfig', 'more-pods'));
    expect(await sandbox.admin.get(MachineConfigs, GENERATED)).toBeUndefined();
    expect([await targetOf(sandbox), sandbox.node('worker-0').read(KUBELET_CONF)]).toEqual([original, text]);
  });

  it('reloads CRI-O with no drain for a digest mirror, whose CRD arrives while the controller runs', async () => {
    await serveKind(sandbox.admin, KINDS.digestMirrorSets);
    const apply = () => run(sandbox, 'apply', '-f', example('generated/mirror-set.yaml'));
    expect(await rollOut(sandbox, apply)).toEqual(['reload crio.service']);
    expect(sandbox.node('worker-0').read('/etc/containers/registries.conf')).toContain('"mirror.example.com/team"');
    await eventually(async () => expect(await eventsAbout(sandbox, 'team-mirror', 'Generated')).toHaveLength(1));
    expect(await sandbox.judge()).toEqual([]);
  });
}

describeCluster('generated configs', () => {
  const sandbox = useSandbox({ nodes: 1, masters: 1 });
  const edit = (settings) => sandbox.admin.patch(KINDS.kubeletConfigs, 'tune', { spec: { kubeletConfig: settings } });

  describe('on kubeadm nodes', () => {
    it('restarts the kubelet for a drop-in, and mcfg wait follows it there', async () => {
      const create = () =>
        sandbox.admin.create(KINDS.kubeletConfigs, kubeletConfig('tune', { maxPods: 77, maxPod: 1 }));
      expect(await rollOut(sandbox, create)).toEqual(['daemon-reload', 'restart kubelet.service']);
      expect(sandbox.node('worker-0').read(`${KUBELET_CONF}.d/50-worker-generated.conf`)).toContain('maxPods: 77');
      expect(sandbox.node('worker-0').read(KUBELET_CONF)).toBeUndefined();
      await acceptance(sandbox, 'tune');
      expect(findCondition(await sandbox.admin.get(KINDS.kubeletConfigs, 'tune'), 'Warning').message).toContain(
        'did you mean maxPods?',
      );
      expect(await mcfg(['wait', 'kubeletconfig/tune', '--kubeconfig', sandbox.kubeconfig])).toMatchObject({
        exitCode: 0,
      });
    });

    it('keeps the config through a refused edit, a restart and its own deletion', async () => {
      const [target, since] = [await targetOf(sandbox), sandbox.history.events.length];
      await edit({ containerLogMaxFiles: 1 });
      expect(await acceptance(sandbox, 'tune')).toMatchObject({
        reason: 'Refused',
        message: expect.stringContaining('containerLogMaxFiles'),
      });
      await sandbox.killController();
      await edit({ containerLogMaxFiles: null });
      expect(await acceptance(sandbox, 'tune')).toMatchObject({ reason: 'Generated' });
      await sandbox.admin.delete(MachineConfigs, GENERATED);
      await eventually(async () => expect(await sandbox.admin.get(MachineConfigs, GENERATED)).toBeDefined());
      await sandbox.settle();
      const seen = eventsOf(sandbox.history.events.slice(since), 'pool').filter(({ pool }) => pool === 'worker');
      expect(new Set(seen.map(({ facts }) => facts.target))).toEqual(new Set([target]));
    });

    it('removes the config of an object that was deleted while no controller ran', async () => {
      await rollOut(sandbox, async () => {
        await sandbox.stopController();
        await sandbox.admin.delete(KINDS.kubeletConfigs, 'tune');
        await sandbox.startController();
      });
      expect(sandbox.node('worker-0').read(`${KUBELET_CONF}.d/50-worker-generated.conf`)).toBeUndefined();
    });
  });

  describe('with base configs', () => {
    it('gets them', async () => {
      await rollOut(sandbox, () => sandbox.apply(...bases('master', 'worker')));
    });
    withBaseConfigs(sandbox);
  });
});

describe.skipIf(!corpus)('on a real dump', () => {
  describeCluster('generated configs', () => {
    const read = (name) => readFileSync(join(corpus, name), 'utf8');
    const dump = corpus ? parseYaml(read('current-cluster.yaml')).flatMap((each) => each.items ?? each) : [];
    const sandbox = useSandbox({
      from: dump.filter(({ kind, metadata }) => kind !== 'Node' || metadata.name === 'worker-0'),
    });
    withBaseConfigs(sandbox);
  });
});
