/** Each command that reads a dump, on the example cluster and on one with 5,000 workers that go one at a time. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import { packagePath } from '../../shared/runtime/package.js';
import { parseYaml } from '../../shared/yaml/parse.js';
import { printYaml } from '../../shared/yaml/print.js';
import type { Figure } from './figure.js';
import { timeProcess } from './measure.js';
import { BIN } from './processes.js';

const [SMALL, CHANGE] = ['cluster.yaml', 'machineconfigs'].map((name) => packagePath(`manifests/examples/${name}`));
const TIMELINE = 'plan --timeline -f CHANGE';
const COMMANDS = [
  'validate',
  'status',
  'explain /etc/chrony.conf --pool worker',
  'cat /etc/chrony.conf --pool worker',
  'plan -f CHANGE',
  TIMELINE,
];

export function commands(folder: string): Figure[] {
  const [list] = parseYaml(readFileSync(SMALL as string, 'utf8')) as [{ items: KubeObject[] }];
  const worker = list.items.find(({ metadata }) => metadata.name === 'worker-0');
  for (let at = 4; at < 5000; at++) list.items.push({ ...worker, metadata: { ...worker?.metadata, name: `w-${at}` } });
  const large = join(folder, 'large.yaml');
  writeFileSync(large, printYaml(list));
  return COMMANDS.map((command) => {
    const words = command.split(' ').map((word) => (word === 'CHANGE' ? CHANGE : word));
    const [floor, value = 0] = [SMALL, large].map(
      (dump) =>
        timeProcess([process.execPath, BIN, ...words, command === 'validate' ? '-f' : '--from', dump] as string[], 3)
          .cpu,
    );
    const target = command === TIMELINE ? { text: '10 s', limit: 10_000 } : undefined;
    return { work: `mcfg ${command}: 5,000 workers`, value, unit: 'ms', floor, target, note: 'the floor has four' };
  });
}
