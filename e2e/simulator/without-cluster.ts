import { mkdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import { machineConfig } from './base-objects.js';
import { scratchDirectory } from './control-plane/processes.js';
import { editByHand } from './hand-edit.js';
import { DEFAULT_SCENARIO, loadScenario } from './scenario/load.js';
import { objectOf } from './scenario/scenario.js';

const NODES = ['nodes/worker-0', 'nodes/worker-1'];
const LABEL =
  'WITHOUT A CLUSTER: render, apply and verify on node directories. No API server, controller, drain or reboot runs.';

class Tour {
  private readonly bin: string;
  private readonly directory: string;

  constructor(bin: string, directory: string) {
    this.bin = bin;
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
    const ran = await execa(process.execPath, [this.bin, ...command.split(' ')], {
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
export async function runWithoutCluster(bin: string): Promise<void> {
  const scratch = scratchDirectory(join(tmpdir(), 'mcfg-'));
  const tour = new Tour(bin, scratch.path);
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
