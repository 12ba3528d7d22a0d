/** `npm start`: the default scenario or, where no control plane can be had, the parts of it that need none. */

import { mkdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { machineConfig } from '../e2e/simulator/base-objects.js';
import { findBinaries, NoControlPlaneError } from '../e2e/simulator/control-plane/binaries.js';
import { scratchDirectory } from '../e2e/simulator/control-plane/processes.js';
import { editByHand } from '../e2e/simulator/node-files.js';
import { DEFAULT_SCENARIO, loadScenario } from '../e2e/simulator/scenario/load.js';
import { objectOf } from '../e2e/simulator/scenario/scenario.js';
import type { KubeObject } from '../shared/api/kubernetes.js';
import { messageOf } from '../shared/errors.js';
import { Exit } from '../shared/exit.js';
import { packagePath } from '../shared/runtime/package.js';
import { stopSignal } from '../shared/runtime/stop-signal.js';

// Tests run a bundle of their own, so that they need no build.
const BIN = process.env.MCFG_BIN ?? packagePath('dist', 'mcfg.js');
const NODES = ['nodes/worker-0', 'nodes/worker-1'];
const LABEL =
  'WITHOUT A CLUSTER: render, apply and verify on node directories. No API server, controller, drain or reboot runs.';

class Tour {
  private readonly directory: string;

  constructor(directory: string) {
    this.directory = directory;
  }

  write(file: string, objects: KubeObject[]): void {
    writeFileSync(join(this.directory, file), JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }));
  }

  /** A root with nothing but the accounts that files are owned by. */
  addNode(node: string): void {
    const ids = `${process.getuid?.()}:${process.getgid?.()}`;
    mkdirSync(join(this.directory, node, 'etc'), { recursive: true });
    writeFileSync(
      join(this.directory, node, 'etc/passwd'),
      `root:x:${ids}::/root:/bin/sh\ncore:x:${ids}::/home/core:/bin/sh\n`,
    );
    writeFileSync(
      join(this.directory, node, 'etc/group'),
      `root:x:${process.getgid?.()}:\ncore:x:${process.getgid?.()}:\n`,
    );
  }

  async mcfg(command: string, { exitCode = 0, into = '' } = {}): Promise<void> {
    console.log(`\n$ mcfg ${command}${into && ` > ${into}`}`);
    const stdout = into ? { file: join(this.directory, into) } : 'inherit';
    const ran = await execa(process.execPath, [BIN, ...command.split(' ')], {
      cwd: this.directory,
      stdout,
      stderr: 'inherit',
      reject: false,
    });
    if (ran.exitCode !== exitCode) throw new Error(`mcfg ${command} exited with ${ran.exitCode}, not ${exitCode}`);
  }

  async onEveryNode(command: string): Promise<void> {
    for (const node of NODES) await this.mcfg(`${command} --root ${node}`);
  }
}

/** The default scenario's story, told with the commands that need no control plane. */
async function runWithoutCluster(): Promise<void> {
  const scratch = scratchDirectory(join(tmpdir(), 'mcfg-'));
  const tour = new Tour(scratch.path);
  const objects = (loadScenario(DEFAULT_SCENARIO).cluster.objects ?? []).map(objectOf);
  const render = 'render --pool worker --os-image registry.example/os:base -f sources.json';
  try {
    tour.write('sources.json', objects);
    tour.write(
      'spec2.json',
      objects.filter(({ metadata }) => metadata.name === 'rendered-worker-spec2'),
    );
    tour.write('hugepages.json', [machineConfig('60-hugepages', { kernelArguments: ['hugepages=64'] })]);
    for (const node of NODES) tour.addNode(node);
    console.log(`\n${LABEL}\n\n# Two nodes start on a spec 2 config`);
    await tour.onEveryNode('apply -f spec2.json');

    console.log('\n# Its sources render to spec 3, which needs no reboot');
    await tour.mcfg(render, { into: 'spec3.yaml' });
    await tour.onEveryNode('apply -f spec3.yaml');

    console.log('\n# A kernel argument does need one');
    await tour.mcfg(`${render} -f hugepages.json`, { into: 'tuned.yaml' });
    await tour.onEveryNode('apply -f tuned.yaml');
    await tour.onEveryNode('verify -f tuned.yaml');

    console.log('\n# A hand edit of /etc/chrony.conf is caught as drift');
    editByHand(join(scratch.path, 'nodes/worker-0'), '/etc/chrony.conf', { contents: 'server rogue.example.com\n' });
    await tour.mcfg('verify -f tuned.yaml --root nodes/worker-0', { exitCode: 1 });
    console.log(`\n${LABEL}`);
  } finally {
    await scratch.remove();
  }
}

async function hasControlPlane(signal: AbortSignal): Promise<boolean> {
  try {
    await findBinaries({ signal, onProgress: console.error });
    return true;
  } catch (error) {
    if (!(error instanceof NoControlPlaneError)) throw error;
    console.error(`${error.message}\n  ${error.hint}`);
    return false;
  }
}

const flags = process.argv.slice(2);
const signal = stopSignal();
try {
  if (flags.length > 0 || (await hasControlPlane(signal))) {
    const options = { stdio: 'inherit', reject: false, cancelSignal: signal } as const;
    const { exitCode, shortMessage } = await execa(process.execPath, [BIN, 'simulate', ...flags], options);
    if (exitCode === undefined) throw new Error(shortMessage);
    process.exitCode = exitCode;
  } else {
    await runWithoutCluster();
  }
} catch (error) {
  console.error(`error: ${messageOf(error)}`);
  process.exitCode = Exit.couldNotRun;
}
