import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { findCondition, type KubeObject, type Node } from '../../shared/api/kubernetes.js';
import { NAMESPACE } from '../../shared/api/names.js';
import { annotationOf, isDone, isHealthy } from '../../shared/api/node-state.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { messageOf } from '../../shared/errors.js';
import { sleep } from '../../shared/runtime/backoff.js';
import type { EngineOptions, Run } from './engine.js';

const PATIENCE_MS = 600_000;
const POLL_MS = 1500;

/** A kind cluster as its administrator sees it: through kubectl, mcfg and a shell on each node. */
export class KindCluster {
  readonly controlPlane: string;
  readonly workers: [string, string];
  readonly image: string;
  /** The kustomization that installs `image`. */
  readonly overlay: string;
  private readonly run: Run;
  private readonly options: Omit<EngineOptions, 'say'>;

  constructor(run: Run, options: Omit<EngineOptions, 'say'>) {
    const { name, workdir } = options;
    this.run = run;
    this.options = options;
    this.controlPlane = `${name}-control-plane`;
    this.workers = [`${name}-worker`, `${name}-worker2`];
    this.image = `${name}:test`;
    this.overlay = join(workdir, 'overlay');
  }

  kubectl(...args: string[]): Promise<string> {
    return this.run(['kubectl', `--cache-dir=${join(this.options.workdir, 'kubectl-cache')}`, ...args]);
  }

  async get<T = KubeObject>(...what: string[]): Promise<T> {
    return JSON.parse(await this.kubectl('get', ...what, '--output=json')) as T;
  }

  async list<T = KubeObject>(...what: string[]): Promise<T[]> {
    return (await this.get<{ items: T[] }>(...what)).items;
  }

  async apply(...items: object[]): Promise<void> {
    const file = join(this.options.workdir, 'applied.json');
    await writeFile(file, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
    await this.kubectl('apply', '--filename', file);
  }

  async patch(object: string, spec: object): Promise<void> {
    await this.kubectl('patch', object, '--type=merge', '--patch', JSON.stringify({ spec }));
  }

  /** Runs the CLI from the image, which can reach the cluster wherever the engine is. */
  async mcfg(...args: string[]): Promise<string> {
    const kubeconfig = await this.run(['kind', 'get', 'kubeconfig', '--internal', '--name', this.options.name]);
    const script = 'cat > /tmp/kubeconfig && exec node /opt/mcfg/dist/mcfg.js "$@" --kubeconfig /tmp/kubeconfig';
    const container = [
      '--rm',
      '--interactive',
      '--user=0',
      `--network=container:${this.controlPlane}`,
      '--entrypoint=sh',
    ];
    return this.run(['docker', 'run', ...container, this.image, '-c', script, 'sh', ...args], kubeconfig);
  }

  shell(node: string, script: string, input?: string): Promise<string> {
    return this.run(['docker', 'exec', '--interactive', node, 'sh', '-ec', script], input);
  }

  onWorkers(script: string): Promise<string[]> {
    return Promise.all(this.workers.map((node) => this.shell(node, script)));
  }

  /** Starts counting each worker's reboots, by the engine's record and not by anything that mcfg says. */
  async rebootCounter(): Promise<() => Promise<number[]>> {
    const restarts = async (): Promise<number[]> =>
      (await this.run(['docker', 'inspect', '--format={{.RestartCount}}', ...this.workers])).split('\n').map(Number);
    const before = await restarts();
    return async () => (await restarts()).map((count, index) => count - (before[index] ?? 0));
  }

  workerNodes(): Promise<Node[]> {
    return this.list<Node>('nodes', ...this.workers);
  }

  pool(name = 'worker'): Promise<MachineConfigPool> {
    return this.get<MachineConfigPool>('machineconfigpool', name);
  }

  /** Gives the first truthy result. A check that throws is tried again, since nodes come and go. */
  async until<T>(what: string, check: () => Promise<T | undefined | false>): Promise<T> {
    const deadline = Date.now() + PATIENCE_MS;
    for (let lastError = ''; ; await sleep(POLL_MS, this.options.signal)) {
      this.options.signal.throwIfAborted();
      if (Date.now() > deadline) throw new Error(`gave up waiting until ${what}${lastError}`);
      const result = await check().catch((error): undefined => {
        lastError = `: ${messageOf(error)}`;
      });
      if (result) return result;
    }
  }

  /** Waits until both workers are in service on the pool's target, which must differ from `previous`. Gives its name. */
  updated(previous?: string): Promise<string> {
    return this.until('the workers are updated', async () => {
      const pool = await this.pool();
      const target = pool.spec.configuration?.name;
      if (target === previous || findCondition(pool, 'Updated')?.status !== 'True') return false;
      const isOnTarget = (node: Node): boolean => annotationOf(node, 'currentConfig') === target;
      return (await this.workerNodes()).every((node) => isOnTarget(node) && isDone(node) && isHealthy(node)) && target;
    });
  }

  async rolledOut(workload: string): Promise<void> {
    await this.kubectl('rollout', 'status', workload, `--namespace=${NAMESPACE}`, '--timeout=10m');
  }

  /** What a person would look at first after a failure. */
  async describe(): Promise<string> {
    const logs = (app: string): string => `logs -n ${NAMESPACE} -l k8s-app=machine-config-${app} --prefix --tail=15`;
    const views = [
      'get nodes,mcp,machineconfignodes',
      `get pods -n ${NAMESPACE} -o wide`,
      logs('controller'),
      logs('daemon'),
    ];
    const outputs = await Promise.all(views.map((view) => this.kubectl(...view.split(' ')).catch(messageOf)));
    return outputs.join('\n\n');
  }
}
