/** The real helm against a real API server. No kubelet runs, so the test starts what the chart's pods would. */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import yaml from 'js-yaml';
import { afterAll, describe, expect, it, onTestFinished } from 'vitest';
import { LEASE_NAME } from '../../../shared/api/installation.js';
import { blankMachine } from '../../../shared/api/machine-config-node.js';
import { GRANT_TAINT, NAMESPACE, NodeAnnotation } from '../../../shared/api/names.js';
import {
  Leases,
  MachineConfigNodes,
  MachineConfigs,
  Nodes,
  Pods,
  Pools,
  resource,
} from '../../../shared/api/resources.js';
import { connect } from '../../../shared/runtime/connection.js';
import { findLease } from '../../../shared/runtime/namespace.js';
import { packagePath, packageVersion } from '../../../shared/runtime/package.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { isOnPath } from '../../simulator/control-plane/binaries.js';
import { writeKubeconfig } from '../../simulator/control-plane/credentials.js';
import { mcfg } from '../support/cli.js';
import { describeCluster, eventually, kubectl, useControlPlane } from '../support/cluster.js';
import { endJob, Jobs } from '../support/hooks.js';

const CHART = packagePath('manifests/chart');
const namespace = 'node-config';
const Quotas = resource('v1', 'ResourceQuota');

const hasHelm = isOnPath('helm') || Boolean(process.env.CI);
if (!hasHelm) process.stderr.write('SKIPPED: the Helm chart, since helm is not on PATH.\n');

describe.skipIf(!hasHelm)('the Helm chart', () => {
  const scratch = mkdtempSync(join(tmpdir(), 'mcfg-helm-'));
  afterAll(() => rmSync(scratch, { recursive: true }));
  // The API server's setting by which GKE restricts these classes.
  const values = ['system-node-critical', 'system-cluster-critical'];
  const limited = { resource: 'pods', matchScopes: [{ scopeName: 'PriorityClass', operator: 'In', values }] };
  const apiVersion = 'apiserver.config.k8s.io/v1';
  const configuration = { apiVersion, kind: 'ResourceQuotaConfiguration', limitedResources: [limited] };
  const admission = { apiVersion, kind: 'AdmissionConfiguration', plugins: [{ name: 'ResourceQuota', configuration }] };
  writeFileSync(join(scratch, 'admission.json'), JSON.stringify(admission));

  describeCluster('on a cluster that restricts the critical priority classes', () => {
    const plane = useControlPlane({
      manifests: false,
      flags: [`--admission-control-config-file=${scratch}/admission.json`],
    });
    const helm = (...args) => execa('helm', args, { env: { KUBECONFIG: plane.kubeconfig, HOME: scratch } });
    const objectsIn = ({ stdout }) =>
      Object.fromEntries(
        yaml
          .loadAll(stdout)
          // kustomize adds an empty line to some folded strings.
          .map((object) => JSON.parse(JSON.stringify(object).replace(/(\\n)+/g, ' ')))
          .filter((object) => object && object.kind !== 'Namespace')
          .map((object) => [`${object.kind} ${object.metadata.namespace ?? ''}/${object.metadata.name}`, object]),
      );
    const template = async (...args) =>
      objectsIn(await helm('template', CHART, '--kube-version=1.30.0', '--no-hooks', ...args));
    const podOf = async (kind, name) =>
      (await plane.admin.get(resource('apps/v1', kind), name, { namespace })).spec.template.spec;

    async function kubeconfigOf(account, ...args) {
      const { stdout: token } = await kubectl(plane, ['create', 'token', account, '-n', namespace, ...args], {
        reject: true,
      });
      writeKubeconfig(join(scratch, account), { server: plane.server, ca: plane.ca, token });
      return join(scratch, account);
    }

    it('holds the same objects as the kustomization', async () => {
      const charted = await template('-n', NAMESPACE, '--api-versions=config.openshift.io/v1');
      for (const { kind, metadata } of Object.values(charted)) {
        if (kind !== 'CustomResourceDefinition') continue;
        const { 'helm.sh/resource-policy': policy, ...others } = metadata.annotations;
        expect(policy).toBe('keep');
        metadata.annotations = Object.keys(others).length > 0 ? others : undefined;
      }
      expect(charted).toEqual(objectsIn(await kubectl(plane, ['kustomize', packagePath('manifests')])));
      expect(yaml.load(readFileSync(join(CHART, 'Chart.yaml'), 'utf8')).version).toBe(packageVersion());
    });

    it('takes its values, in any namespace, and refuses a misspelt one', async () => {
      const settings = [
        'image=registry.example/mcfg:1,server.enabled=true,monitoring.enabled=true,controller.replicas=1',
        'controller.extraArgs={--log-level=debug},daemon.priorityClassName=,daemon.nodeSelector.a=b',
      ];
      const objects = await template('-n', '123', ...settings.map((each) => `--set=${each}`));
      expect(JSON.stringify(objects)).not.toMatch(/openshift-machine-config-operator|mcfg:0|"namespace":123/);
      expect(Object.keys(objects)).toEqual(
        expect.arrayContaining(['DaemonSet 123/machine-config-server', 'PodMonitor 123/mcfg']),
      );
      const { replicas, template: controller } = objects['Deployment 123/machine-config-controller'].spec;
      expect([replicas, controller.spec.containers[0].args.at(-1)]).toEqual([1, '--log-level=debug']);
      expect(objects['DaemonSet 123/machine-config-daemon'].spec.template.spec).toMatchObject({
        priorityClassName: '',
        nodeSelector: { a: 'b', 'kubernetes.io/os': 'linux' },
      });
      await expect(template('--set=daemon.extraArg={a}')).rejects.toThrow('extraArg');
    });

    it('installs in another namespace, where its critical pods are admitted', async () => {
      await helm('install', 'mcfg', CHART, '-n', namespace, '--create-namespace');
      // Kubernetes' quota controller would write this.
      const quota = await plane.admin.get(Quotas, 'mcfg-critical-pods', { namespace });
      await plane.admin.replace(
        Quotas,
        { ...quota, status: { ...quota.spec, used: { pods: '0' } } },
        { subresource: 'status' },
      );
      for (const name of ['mine', 'other']) await plane.admin.create(Nodes, { metadata: { name } });
      const spec = { ...(await podOf('DaemonSet', 'machine-config-daemon')), nodeName: 'mine' };
      const admit = (where) => plane.admin.create(Pods, { metadata: { name: 'daemon', namespace: where }, spec });
      await expect(admit('default')).rejects.toThrow('insufficient quota');
      await eventually(() => admit(namespace));
    });

    it('holds a daemon there to its own node', async () => {
      const bound = ['--bound-object-kind=Pod', '--bound-object-name=daemon'];
      const daemon = connect({ kubeconfig: await kubeconfigOf('machine-config-daemon', ...bound) });
      onTestFinished(() => daemon.close());
      for (const name of ['mine', 'other']) await plane.admin.create(MachineConfigNodes, blankMachine(name));
      const report = (node) =>
        daemon.patch(MachineConfigNodes, node, { status: { protocol: 1 } }, { subresource: 'status' });
      await eventually(() => expect(report('other')).rejects.toThrow('only the objects of its own node'));
      await report('mine');
    });

    it('lets a controller lead there, where the CLI finds it', async () => {
      await plane.admin.create(MachineConfigs, machineConfig('50-mine', { files: { '/etc/a': 'a' } }));
      const kubeconfig = await kubeconfigOf('machine-config-controller');
      const controller = mcfg(['controller', '--kubeconfig', kubeconfig], { env: { POD_NAMESPACE: namespace } });
      onTestFinished(() => void controller.kill('SIGKILL'));
      await eventually(async () =>
        expect((await plane.admin.get(Pools, 'worker')).spec.configuration.name).toBeTruthy(),
      );
      expect((await findLease(plane.admin)).metadata.namespace).toBe(namespace);
    });

    it('upgrades, and then uninstalls with every config kept and no cordon of its own left', async () => {
      await helm('upgrade', 'mcfg', CHART, '-n', namespace, '--set=image=mcfg:next');
      expect((await podOf('Deployment', 'machine-config-controller')).containers[0].image).toBe('mcfg:next');
      await plane.admin.patch(Nodes, 'mine', {
        metadata: { annotations: { [NodeAnnotation.cordonedBy]: 'controller' } },
        spec: { unschedulable: true, taints: [{ key: GRANT_TAINT, effect: 'PreferNoSchedule' }] },
      });
      const configs = (await plane.admin.list(MachineConfigs)).items;

      const uninstalling = helm('uninstall', 'mcfg', '-n', namespace);
      const job = await eventually(
        async () => (await plane.admin.get(Jobs, 'mcfg-uninstall', { namespace })) ?? expect.fail(),
      );
      const { serviceAccountName, containers } = job.spec.template.spec;
      const env = Object.fromEntries(containers[0].env.map(({ name, value }) => [name, value]));
      const hook = await mcfg(containers[0].args, {
        env: { ...env, KUBECONFIG: await kubeconfigOf(serviceAccountName) },
      });
      expect(hook.exitCode, hook.stderr).toBe(0);
      await endJob(plane.admin, job);
      await uninstalling;

      expect((await plane.admin.get(Nodes, 'mine')).spec).toEqual({});
      expect((await plane.admin.list(MachineConfigs)).items).toEqual(configs);
      expect(await plane.admin.get(Leases, LEASE_NAME, { namespace })).toBeUndefined();
      const left = await kubectl(plane, [
        'get',
        'clusterroles,validatingadmissionpolicies,deployments',
        '-A',
        '-o',
        'name',
      ]);
      expect(left.stdout).not.toMatch(/mcfg|machine-config/);
    });
  });
});
