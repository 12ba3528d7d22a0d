import { existsSync } from 'node:fs';
import { beforeAll, expect, it } from 'vitest';
import { ControllerConfigs, MachineConfigNodes, MachineConfigurations, Pools } from '../../../shared/api/resources.js';
import { pathOf } from '../../../shared/runtime/client.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { describeCluster, kubectl, useControlPlane } from '../support/cluster.js';
import { customPool, documentedPatches, rolloutsPage } from '../support/pools.js';

it('ships every scenario that docs/rollouts.md points to', () => {
  const names = [...rolloutsPage.matchAll(/mcfg simulate ([\w-]+)/g)].map(([, name]) => name);
  expect(names).not.toEqual([]);
  expect(names.filter((name) => !existsSync(packagePath('e2e', 'scenarios', `${name}.yaml`)))).toEqual([]);
});

describeCluster('the CRDs', () => {
  const plane = useControlPlane();
  const tryOut = (resource, name, spec) =>
    plane.admin.request('PATCH', pathOf(resource, name), {
      body: { spec },
      contentType: 'application/merge-patch+json',
      query: { dryRun: 'All', fieldValidation: 'Strict' },
    });
  const inWindow = (fields) => ({ rollout: { maintenanceWindows: [{ start: '22:00', end: '04:00', ...fields }] } });

  beforeAll(async () => {
    await plane.admin.create(Pools, customPool('infra'));
    await plane.admin.create(MachineConfigurations, { metadata: { name: 'cluster' }, spec: {} });
  });

  it.each(documentedPatches)('store example %# of docs/rollouts.md as it is written', async ({ spec }) => {
    expect((await tryOut(Pools, 'infra', spec)).spec).toMatchObject(spec);
  });

  it.each([
    [{ maxUnavailable: 'half' }, /spec.maxUnavailable.*a percentage/],
    [{ maxUnavailable: -1 }, /spec.maxUnavailable/],
    [{ rollout: { settle: '5 minutes' } }, /spec.rollout.settle.*such as 90s/],
    [{ rollout: { soak: '-1s' } }, /spec.rollout.soak/],
    [{ rollout: { healthTimeout: '1d' } }, /spec.rollout.healthTimeout/],
    [{ rollout: { steps: [0] } }, /spec.rollout.steps\[0\]/],
    [{ rollout: { steps: [1, '150%'] } }, /spec.rollout.steps\[1\]/],
    [{ rollout: { onFailure: 'revert' } }, /supported values: "Halt", "Revert"/],
    [{ rollout: { revisionHistoryLimit: -1 } }, /spec.rollout.revisionHistoryLimit/],
    [{ rollout: { healthTimeOut: '1m' } }, /unknown field "spec.rollout.healthTimeOut"/],
    [inWindow({ start: '9:00' }), /start.*"00:00" to "23:59"/],
    [inWindow({ end: '22:00' }), /start and end must differ/],
    [inWindow({ days: ['Saturday'] }), /supported values: "Mon"/],
    [inWindow({ timeZone: 'Mars/Olympus' }), /IANA time zone/],
    [{ nodeSelector: { matchExpressions: [{ key: 'a', operator: 'In' }] } }, /In and NotIn need values/],
  ])('refuse the pool spec %j', async (spec, message) => {
    await expect(tryOut(Pools, 'infra', spec)).rejects.toThrow(message);
  });

  it.each([
    [[{ type: 'Reboot' }, { type: 'Drain' }], /must each be the only action/],
    [[{ type: 'Restart' }], /Restart needs restart.serviceName/],
    [[{ type: 'Reload', reload: { serviceName: 'crio' } }], /a unit name with its suffix/],
    [[{ type: 'Special' }], /Unsupported value/],
  ])('refuse the disruption actions %j', async (actions, message) => {
    const spec = { nodeDisruptionPolicy: { files: [{ path: '/etc/x', actions }] } };
    await expect(tryOut(MachineConfigurations, 'cluster', spec)).rejects.toThrow(message);
  });

  it.each([
    [
      Pools,
      {
        pinnedImageSets: [{ name: 'images' }],
        osImageStream: { name: 'rhel-10' },
        configuration: { name: 'a', uid: 'b' },
      },
      {
        certExpirys: [{ bundle: 'a', subject: 'b' }],
        conditions: [{ type: 'Building', status: 'False', lastTransitionTime: null }],
      },
    ],
    [
      ControllerConfigs,
      { clusterDNSIP: '10.0.0.10', proxy: null, infra: { status: {} } },
      { controllerCertificates: [{ subject: 'a' }] },
    ],
    [MachineConfigurations, { managedBootImages: { machineManagers: [] } }, { managedBootImagesStatus: {} }],
    [
      MachineConfigNodes,
      {
        node: { name: 'stored' },
        pool: { name: 'a' },
        configVersion: { desired: 'b' },
        configImage: { desiredImage: 'c' },
      },
      { irreconcilableChanges: [{ fieldPath: 'spec.a', diff: 'b' }] },
    ],
  ])("keep the fields of upstream's $kind that mcfg does not use", async (resource, spec, status) => {
    const created = await plane.admin.create(resource, { metadata: { name: 'stored' }, spec });
    const stored = await plane.admin.replace(resource, { ...created, status }, { subresource: 'status' });
    expect([stored.spec, stored.status]).toEqual([spec, status]);
  });

  it("show upstream's columns, and ours only under -o wide", async () => {
    const header = async (...args) =>
      (await kubectl(plane, ['get', 'mcp', ...args])).stdout.split('\n')[0].replace(/ +/g, ' ');
    const upstreams =
      'NAME CONFIG UPDATED UPDATING DEGRADED MACHINECOUNT READYMACHINECOUNT UPDATEDMACHINECOUNT DEGRADEDMACHINECOUNT AGE';
    expect(await header()).toBe(upstreams);
    expect(await header('-o', 'wide')).toBe(
      `${upstreams} UPDATINGMACHINECOUNT WAITINGMACHINECOUNT FAILEDMACHINECOUNT PROGRESS`,
    );
  });
});
