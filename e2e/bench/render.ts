import { hash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadDump } from '../../cli/input/dump.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { API_VERSION, ROLE_LABEL } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { generateSources } from '../../shared/pool/sources.js';
import { renderPool } from '../../shared/render/render.js';
import { selectSources } from '../../shared/render/sources.js';
import { packagePath } from '../../shared/runtime/package.js';
import type { Figure } from './figure.js';
import { cpuMsPerCall, timeProcess } from './measure.js';
import { BIN } from './processes.js';
import { workload, workloadYaml } from './workload.js';

const PROCESS_RUNS = 20;
const PEER_RUNS = 3;
const TIMES_FLOOR = 3;
export const WORKER: MachineConfigPool = {
  metadata: { name: 'worker', labels: { pool: 'worker' } },
  spec: { machineConfigSelector: { matchLabels: { [ROLE_LABEL]: 'worker' } } },
};

const MAX_PODS = {
  apiVersion: API_VERSION,
  kind: 'KubeletConfig',
  metadata: { name: 'max-pods' },
  spec: { machineConfigPoolSelector: { matchLabels: { pool: 'worker' } }, kubeletConfig: { maxPods: 500 } },
};

export function renderWorkers(configs: MachineConfig[], others: KubeObject[] = []): MachineConfig {
  const { configs: all } = generateSources({ pools: [WORKER], configs, others });
  const defaults = { osImage: '', extensionsImage: '' };
  const { rendered } = renderPool({ pool: WORKER, configs: [...all], defaults, maxBytes: Number.POSITIVE_INFINITY });
  if (!rendered) throw new Error('the configs did not render');
  return rendered;
}

/** Both sides start from the same JSON text, so no call can reuse what an earlier one worked out. */
function timeRender(label: string, configs: MachineConfig[], calls: number, others?: KubeObject[]): Figure {
  const text = JSON.stringify(configs);
  const floor = cpuMsPerCall(() => hash('md5', JSON.stringify(JSON.parse(text))), calls);
  const value = cpuMsPerCall(() => renderWorkers(JSON.parse(text), structuredClone(others)), calls);
  const target = { text: `${TIMES_FLOOR} x floor`, limit: TIMES_FLOOR * floor };
  const note = `${(text.length / 1e6).toFixed(2)} MB`;
  return { work: `Render in process: ${label}`, value, unit: 'ms', floor, target, note };
}

export async function renderInProcess(dump: string | undefined): Promise<Figure[]> {
  const real = dump ? selectSources(WORKER, (await loadDump(dump)).configs) : undefined;
  const figures = real ? [timeRender(`${real.length} real configs`, real, 200)] : [];
  if (real) figures.push(timeRender('the same, with a KubeletConfig', real, 200, [MAX_PODS]));
  return [...figures, timeRender('100 configs', workload(100), 60), timeRender('1,000 configs', workload(1000), 8)];
}

function writeWorkload(folder: string, count: number): string {
  const input = join(folder, `workload-${count}`);
  mkdirSync(input);
  for (const config of workload(count))
    writeFileSync(join(input, `${config.metadata.name}.yaml`), workloadYaml(config));
  return input;
}

/** `peer` is a shell command. The input's path reaches it as an argument, in place of `{}` or else at its end. */
export function renderAsProcess(folder: string, dump: string | undefined, peer: string | undefined): Figure[] {
  const node = process.execPath;
  const bare = timeProcess([node, '-e', '0'], 2 * PROCESS_RUNS);
  const inputs = [
    { label: '10 configs', path: writeWorkload(folder, 10), timesNode: 5 },
    { label: '100 configs', path: writeWorkload(folder, 100), timesNode: 15 },
    ...(dump ? [{ label: 'a real dump', path: dump, timesNode: 9 }] : []),
  ];
  const figures: Figure[] = [
    { work: 'node -e 0', value: bare.cpu, unit: 'ms', note: `${bare.wall.toFixed(0)} ms wall` },
  ];
  for (const { label, path, timesNode } of inputs) {
    const floor = timeProcess([node, packagePath('e2e/bench/yaml-floor.mjs'), path], PROCESS_RUNS).cpu;
    const figure = (name: string, { cpu, wall }: typeof bare): Figure => {
      const note = `${(cpu / bare.cpu).toFixed(1)} x node; ${wall.toFixed(0)} ms wall`;
      return { work: `${name}: ${label}`, value: cpu, unit: 'ms', floor, note };
    };
    const ours = timeProcess([node, BIN, 'render', '-f', path, '--pool', 'worker'], PROCESS_RUNS);
    const target = { text: `${timesNode} x node`, limit: timesNode * bare.cpu };
    figures.push({ ...figure('mcfg render', ours), target });
    if (!peer) continue;
    const script = peer.includes('{}') ? peer.replaceAll('{}', '"$1"') : `${peer} "$1"`;
    figures.push(figure('Peer', timeProcess(['sh', '-c', script, 'peer', path], PEER_RUNS)));
  }
  return figures;
}
