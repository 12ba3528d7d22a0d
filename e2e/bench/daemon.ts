import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { annotationOf } from '../../shared/api/node-state.js';
import { Nodes } from '../../shared/api/resources.js';
import { UserError } from '../../shared/errors.js';
import { machineConfig } from '../simulator/base-objects.js';
import type { Sandbox } from '../simulator/sandbox.js';
import type { Figure } from './figure.js';
import { withFleet } from './fleet.js';
import { memoryMbOf } from './measure.js';
import { BIN, type Running, withProcess } from './processes.js';
import { renderWorkers } from './render.js';
import { workload } from './workload.js';

const IDLE_MS = 30_000;
const CONFIGS_ON_NODE = 25;
const TARGET_MB = 70;
const HOST = {
  sysctls: { 'vm.swappiness': '10' },
  modules: ['dummy'],
  edits: [{ path: '/etc/hosts', name: 'mirror', block: '192.0.2.5 mirror\n' }],
  packages: [{ name: 'open-iscsi' }],
  users: [{ name: 'ops', groups: ['adm'] }],
};
/** What useradd and apt would have left, since neither runs on a directory. */
const HOST_FILES = {
  'etc/passwd': 'ops:x:1000:1000::/home/ops:/bin/sh\n',
  'etc/group': 'ops:x:1000:\nadm:x:4:ops\n',
  'etc/hosts': '',
  'var/lib/dpkg/status': 'Package: open-iscsi\nStatus: install ok installed\nVersion: 2\nArchitecture: all\n',
};

async function idleMb({ pid }: Running): Promise<number> {
  await sleep(IDLE_MS);
  return memoryMbOf(pid, 'VmRSS');
}

/** A bundled daemon that watches and validates a directory of its own, which holds a config of a real one's size. */
async function idleDaemon({ workdir, admin, kubeconfig }: Sandbox): Promise<number> {
  const name = 'measured';
  const root = join(workdir, name);
  for (const folder of ['etc', 'var/lib/dpkg']) mkdirSync(join(root, folder), { recursive: true });
  for (const [file, text] of Object.entries(HOST_FILES)) writeFileSync(join(root, file), text);
  const input = JSON.stringify(renderWorkers([...workload(CONFIGS_ON_NODE), machineConfig('60-host', { host: HOST })]));
  await execa(process.execPath, [BIN, 'apply', '-f', '-', '--root', root], { input });
  await admin.create(Nodes, { metadata: { name } });
  return withProcess(
    [BIN, 'daemon', '--root', root, '--node-name', name, '--kubeconfig', kubeconfig],
    async (running) => {
      const megabytes = await idleMb(running);
      const node = await admin.get(Nodes, name);
      if (!node || annotationOf(node, 'state') !== 'Done')
        throw new UserError(`the measured daemon did not reach Done: ${node && annotationOf(node, 'reason')}`);
      return megabytes;
    },
  );
}

export async function daemon(): Promise<Figure[]> {
  const [floor, value] = await Promise.all([
    withProcess(['-e', 'setInterval(() => {}, 1000)'], idleMb),
    withFleet({ nodes: 1, busy: false }, idleDaemon),
  ]);
  const target = { text: `${TARGET_MB} MB`, limit: TARGET_MB };
  return [{ work: 'Resident: an idle daemon', value, unit: 'MB', floor, target }];
}
