import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { runController } from '../../../controller/controller.js';
import { runDaemon } from '../../../daemon/daemon.js';
import { createMachine } from '../../../daemon/model/machine.js';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { annotationOf, isDone } from '../../../shared/api/node-state.js';
import { MachineConfigNodes, MachineConfigs, Nodes, Pools, Secrets } from '../../../shared/api/resources.js';
import { connect } from '../../../shared/runtime/connection.js';
import { createLogger } from '../../../shared/runtime/log.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { describeCluster, eventually, useControlPlane } from '../support/cluster.js';
import {
  clientAs,
  installServerOverlay,
  USER_DATA_NAMESPACE as namespace,
  scratchIn,
  startConfigServer,
} from '../support/config-server.js';
import { describeIgnition, ignitionBin, ignitionValidate } from '../support/ignition.js';
import { customPool, roleLabel } from '../support/pools.js';

const KEY = 'ssh-ed25519 PLACEHOLDER someone@example.com';
const UNIT = '[Service]\nExecStart=/usr/bin/true\n\n[Install]\nWantedBy=multi-user.target\n';
const config = {
  ignition: { version: '3.5.0' },
  passwd: { users: [{ name: 'core', sshAuthorizedKeys: [KEY] }] },
  storage: {
    files: [{ path: '/etc/acme/token', mode: 0o640, group: { name: 'core' }, contents: { source: 'data:,hello' } }],
    directories: [{ path: '/var/lib/acme', mode: 0o700 }],
    links: [{ path: '/etc/localtime', target: '/usr/share/zoneinfo/UTC' }],
  },
  systemd: {
    units: [
      { name: 'acme.service', enabled: true, contents: UNIT },
      { name: 'crio.service', dropins: [{ name: '10-acme.conf', contents: '[Service]\nNice=1\n' }] },
      { name: 'sshd.service', mask: true },
    ],
  },
};

function write(path: string, text: string, mode = 0o644) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode });
}

/** Ignition writes a user's keys as that user, who must be able to reach the root. */
function openScratch() {
  const scratch = mkdtempSync(join(tmpdir(), 'mcfg-ignition-'));
  chmodSync(scratch, 0o711);
  onTestFinished(() => rmSync(scratch, { recursive: true, force: true }));
  return scratch;
}

/** Runs the stages that fetch and write files, and never those for disks. All that they read or write is in scratch. */
async function ignite(pointer: string, root: string, scratch: string) {
  write(join(scratch, 'pointer.ign'), pointer);
  // The last stage ends by relabelling for SELinux, which a directory has no use for.
  write(join(scratch, 'bin/setfiles'), '#!/bin/sh\ncat >/dev/null\n', 0o755);
  write(join(root, 'etc/selinux/config'), 'SELINUXTYPE=targeted\n');
  const env = {
    PATH: `${join(scratch, 'bin')}:/usr/sbin:/usr/bin:/sbin:/bin`,
    IGNITION_CONFIG_FILE: join(scratch, 'pointer.ign'),
    IGNITION_SYSTEM_CONFIG_DIR: join(scratch, 'none'),
  };
  const state = ['config-cache', 'state-file', 'neednet'].flatMap((flag) => [`-${flag}`, join(scratch, flag)]);
  for (const stage of ['fetch', 'files']) {
    const args = ['-platform', 'file', '-stage', stage, '-root', root, '-log-to-stdout', ...state];
    await execa(ignitionBin, args, { env, extendEnv: false, timeout: 100_000 });
  }
}

describeIgnition('a new node, provisioned by the real Ignition', () => {
  const isRoot = process.getuid() === 0;
  if (!isRoot)
    process.stderr.write('SKIPPED: provisioning with Ignition, which needs root to give files their owners.\n');

  describeCluster.runIf(isRoot)('as root', () => {
    const plane = useControlPlane();
    const log = createLogger({ level: 'silent' });
    const stop = new AbortController();
    const clients = [];
    let server;
    let controller;

    beforeAll(async () => {
      await installServerOverlay(plane);
      clients.push(await clientAs(plane, 'machine-config-server'), await clientAs(plane, 'machine-config-controller'));
      server = await startConfigServer(clients[0], scratchIn(plane));
      await plane.admin.create(MachineConfigs, machineConfig('00-worker', { config }));
      await plane.admin.create(
        MachineConfigs,
        machineConfig('50-tuned', { role: 'tuned', kernelArguments: ['nosmt'] }),
      );
      for (const name of ['worker', 'tuned'])
        await plane.admin.create(Pools, customPool(name, {}, name === 'worker' ? [] : ['worker']));
      const userData = {
        serverUrl: `https://127.0.0.1:${server.port}`,
        caFile: server.certFile,
        tokenFile: server.tokenFile,
        namespace,
      };
      controller = runController({ client: clients[1], log, signal: stop.signal, userData });
    });

    afterAll(async () => {
      stop.abort();
      await Promise.all([controller, server?.stop()]);
      for (const client of clients) client.close();
    });

    const pointerOf = (pool) =>
      eventually(async () =>
        atob((await plane.admin.get(Secrets, `${pool}-user-data-managed`, { namespace })).data.userData),
      );

    /** A machine with only an OS, which Ignition then provisions, and whose daemon starts at each boot. */
    async function joinFrom(pool: string) {
      const scratch = openScratch();
      const root = join(scratch, 'root');
      const name = `new-${pool}`;
      let reboots = 0;
      let daemon;
      const machine = await createMachine({ root, onReboot: () => void reboot() });
      write(join(root, 'etc/localtime'), "the OS's own, which the config replaces with a link");
      await ignite(await pointerOf(pool), root, scratch);
      const node = await plane.admin.create(Nodes, { metadata: { name, labels: { [roleLabel('worker')]: '' } } });
      const client = connect({
        kubeconfig: plane.kubeconfig,
        token: await plane.tokenFor('machine-config-daemon', node),
      });

      function startDaemon() {
        const power = new AbortController();
        const running = runDaemon({ client, host: machine.connect().host, nodeName: name, log, signal: power.signal });
        daemon = { stop: () => Promise.all([power.abort(), running]) };
      }
      async function reboot() {
        reboots++;
        await daemon.stop();
        await machine.shutDown();
        await machine.boot();
        startDaemon();
      }
      startDaemon();
      onTestFinished(() => daemon.stop().then(() => client.close()));

      await eventually(async () => {
        const report = await plane.admin.get(MachineConfigNodes, name);
        expect(findCondition(report, 'Ready')).toMatchObject({ status: 'True' });
        expect([isDone(await plane.admin.get(Nodes, name)), report.status.drift]).toEqual([true, undefined]);
        expect((await plane.admin.get(Pools, pool)).status.updatedMachineCount).toBe(1);
      });
      return { root, machine, reboots, node: await plane.admin.get(Nodes, name) };
    }

    it('has a pointer, and is served a config, that ignition-validate accepts', async () => {
      expect(await ignitionValidate(JSON.parse(await pointerOf('worker')))).toMatchObject({ exitCode: 0, all: '' });
      for (const version of ['3.0.0', '3.1.0', '3.2.0', '3.3.0']) {
        const served = await eventually(async () => JSON.parse((await server.get('/config/worker', { version })).body));
        expect(await ignitionValidate(served)).toMatchObject({ exitCode: 0, all: '' });
      }
    });

    it('is adopted as Done, with no drift and no reboot', async () => {
      const { root, node, reboots } = await joinFrom('worker');
      const target = (await plane.admin.get(Pools, 'worker')).spec.configuration.name;
      expect([annotationOf(node, 'currentConfig'), annotationOf(node, 'firstPivotConfig'), reboots]).toEqual([
        target,
        target,
        0,
      ]);
      expect(readFileSync(join(root, 'etc/acme/token'), 'utf8')).toBe('hello');
      expect(readFileSync(join(root, 'home/core/.ssh/authorized_keys.d/ignition'), 'utf8')).toContain(KEY);
      expect(existsSync(join(root, 'etc/.ignition-result.json'))).toBe(true);
    });

    it("joins the custom pool whose pointer it followed, and gets that pool's kernel arguments with one reboot", async () => {
      const { machine, node, reboots } = await joinFrom('tuned');
      expect(node.metadata.labels).toHaveProperty([roleLabel('tuned')]);
      expect([machine.bootedKernelArguments(), reboots]).toEqual([expect.arrayContaining(['nosmt']), 1]);
    });

    it("is refused another pool's config with its own pointer", async () => {
      const scratch = scratchIn(plane);
      const pointer = (await pointerOf('worker')).replace('/config/worker', '/config/tuned');
      await expect(ignite(pointer, join(scratch, 'root'), scratch)).rejects.toThrow('Unauthorized');
    });
  });
});
