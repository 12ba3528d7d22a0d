import { createServer } from 'node:http';
import { connect, createServer as createSocketServer } from 'node:net';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { isLoopback } from '../../../controller/release/http.js';
import { Repository } from '../../../controller/release/registry.js';
import { CONTROLLER_CONFIG_NAME } from '../../../shared/api/controller-config.js';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { ControllerConfigAnnotation, ROLE_LABEL } from '../../../shared/api/names.js';
import { ControllerConfigs, MachineConfigs, Pools, Secrets } from '../../../shared/api/resources.js';
import { specFor } from '../../../shared/generators/files.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';
import { poolCondition } from '../support/pools.js';
import { CREDENTIALS, describeRegistry, listen, startRegistries } from '../support/registry.js';

describeCluster('with a real API server', () => {
  describeRegistry("a release's version", () => {
    const sandbox = useSandbox({ nodes: 1, masters: 0 });
    const pullSecret = { namespace: 'openshift-config', name: 'pull-secret' };
    const labelled = (version) => ({ 'io.openshift.release': version, 'org.opencontainers.image.version': '0.0.1' });
    let registries;

    const config = (name, role, spec) =>
      sandbox.admin.create(MachineConfigs, { metadata: { name, labels: { [ROLE_LABEL]: role } }, spec });
    const request = (releaseImage, annotated, os, spec = {}) =>
      sandbox.admin.patch(ControllerConfigs, CONTROLLER_CONFIG_NAME, {
        metadata: { annotations: { [ControllerConfigAnnotation.releaseVersion]: annotated } },
        spec: { releaseImage, pullSecret, baseOSContainerImage: `registry.example.com/os:${os}`, ...spec },
      });
    const statusWith = (reason, text) =>
      eventually(async () => {
        const object = await sandbox.admin.get(ControllerConfigs, CONTROLLER_CONFIG_NAME);
        const expected = {
          reason,
          observedGeneration: object.metadata.generation,
          message: expect.stringContaining(text),
        };
        expect(findCondition(object, 'ReleaseVersionRead')).toMatchObject(expected);
        return object.status;
      });
    const rendered = async () =>
      sandbox.admin.get(MachineConfigs, (await sandbox.admin.get(Pools, 'worker')).spec.configuration.name);

    beforeAll(async () => {
      registries = await startRegistries(sandbox.workdir);
      const auths = Object.fromEntries(
        [registries.basic, registries.secure].map((host) => [host, { auth: CREDENTIALS }]),
      );
      const secret = {
        type: 'kubernetes.io/dockerconfigjson',
        data: { '.dockerconfigjson': btoa(JSON.stringify({ auths })) },
      };
      for (const name of ['pull-secret', 'other'])
        await sandbox.admin.create(Secrets, { ...secret, metadata: { ...pullSecret, name } });
    });
    afterAll(() => registries?.stop());

    it('is read from the label of its image, against the annotation', async () => {
      await registries.push('first', labelled('4.20.1'));
      await request(`${registries.basic}/os/release:first`, '3.0.0', 1);
      const status = await statusWith('ImageLabel', 'The annotation, which says 3.0.0, is ignored');
      expect(status).toMatchObject({
        acceptedRelease: { version: '4.20.1' },
        acceptedFrom: { versionSource: 'Image' },
      });
    });

    it('holds a minor release while a pool is Degraded, and lets a patch go ahead', async () => {
      await config('99-broken', 'master', { config: { ignition: { version: '9.0.0' } } });
      await poolCondition(sandbox, 'master', 'Degraded', { status: 'True' });

      await request(
        `${registries.basic}/os/release@${await registries.push('minor', labelled('4.21.0'))}`,
        '4.20.2',
        2,
      );
      const status = await statusWith('ImageLabel', '4.21.0');
      expect(status.acceptedRelease).toMatchObject({
        version: '4.20.1',
        baseOSContainerImage: 'registry.example.com/os:1',
      });
      expect(findCondition({ status }, 'Upgradeable').message).toContain('The upgrade to 4.21.0 is held');

      await registries.push('patch', { 'org.opencontainers.image.version': '4.20.2' });
      const bundle = { file: registries.secure.replace(':', '..'), data: btoa(registries.certificate) };
      await request(`${registries.secure}/os/release:patch`, '4.21.0', 3);
      await statusWith('ReadFailed', 'self-signed certificate');
      await request(`${registries.secure}/os/release:patch`, '4.21.0', 3, { imageRegistryBundleUserData: [bundle] });
      expect((await statusWith('ImageLabel', '4.20.2')).acceptedRelease.version).toBe('4.20.2');
      await eventually(async () => expect((await rendered()).spec.osImageURL).toBe('registry.example.com/os:3'));
      const images = (await sandbox.admin.list(MachineConfigs)).items.map(({ spec }) => spec.osImageURL);
      expect(images).not.toContain('registry.example.com/os:2');
    });

    it('is read with no other Secret, and from no registry but those that a simulated controller may reach', async () => {
      await request(`${registries.basic}/os/release:first`, '4.20.3', 3, { pullSecret: { name: 'other' } });
      const status = await statusWith('ReadFailed', 'secrets "other" is forbidden');
      expect(status.acceptedFrom.versionSource).toBe('Annotation');
      await request('release.invalid/os/release:1', '4.20.3', 3);
      await statusWith('ReadFailed', 'may not reach release.invalid');
    });

    it('is read from a mirror that a config adds', async () => {
      await request(`release.invalid/os/release@${await registries.push('mirrored', labelled('4.20.4'))}`, '4.20.3', 3);
      await statusWith('ReadFailed', 'may not reach');
      await sandbox.admin.delete(MachineConfigs, '99-broken');
      const conf = `[[registry]]\nlocation = "release.invalid"\n[[registry.mirror]]\nlocation = "${registries.basic}"\n`;
      await config('99-mirror', 'master', specFor({ '/etc/containers/registries.conf': conf }));
      await statusWith('ImageLabel', '4.20.4');
    });

    it('delays no rollout while its registry is silent', async () => {
      const silent = createSocketServer((socket) => socket.resume());
      await poolCondition(sandbox, 'master', 'Degraded', { status: 'False' });
      const { metadata } = await request(`${await listen(silent)}/os/release:1`, '4.22.0', 4);
      await eventually(async () => expect((await rendered()).spec.osImageURL).toBe('registry.example.com/os:4'));
      // The first status after the request shows that the release went ahead before the read had ended.
      const [stop, statuses] = [new AbortController(), []];
      const from = { resourceVersion: metadata.resourceVersion, signal: stop.signal, silenceMs: 60_000 };
      const watching = sandbox.admin.watch(ControllerConfigs, from, ({ object }) => {
        statuses.push(object.status);
        stop.abort();
      });
      await watching.catch(() => undefined);
      expect(statuses[0].acceptedRelease.version).toBe('4.22.0');
      expect(findCondition({ status: statuses[0] }, 'ReleaseVersionRead').reason).toBe('Reading');
      silent.close();
    });

    it('is read through a proxy, which sees no credentials', async () => {
      const asked = [];
      const proxy = createServer().on('connect', ({ url, headers }, socket) => {
        asked.push([url, headers.authorization]);
        const [host, port] = registries.remote.split(':');
        socket.write('HTTP/1.1 200 OK\r\n\r\n');
        socket
          .on('error', () => undefined)
          .pipe(connect(Number(port), host).on('error', () => undefined))
          .pipe(socket);
      });
      const stop = new AbortController();
      const network = {
        mayReach: (url) => isLoopback(url) || url.hostname === 'registry.test',
        authoritiesFor: () => [registries.certificate],
        proxy: { httpsProxy: await listen(proxy) },
        signal: stop.signal,
      };
      const found = await new Repository('registry.test/os/release', { basic: CREDENTIALS }, network).readVersion(
        'minor',
        new Map(),
      );
      stop.abort();
      proxy.close();
      expect(found.version).toBe('4.21.0');
      expect(asked).toEqual(Array(4).fill(['registry.test:443', undefined]));
    });
  });
});
