import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join, resolve } from 'node:path';
import type { Node } from '../../../shared/api/kubernetes.js';
import { messageOf, UserError } from '../../../shared/errors.js';
import { sleep } from '../../../shared/runtime/backoff.js';
import type { KubeClient } from '../../../shared/runtime/client.js';
import { connect } from '../../../shared/runtime/connection.js';
import { type Binaries, type FindOptions, findBinaries } from './binaries.js';
import { requestToken, type ServerSecrets, writeKubeconfig, writeServerSecrets } from './credentials.js';
import { apiServerFlags, controllerManagerFlags, etcdFlags, type Ports, serverEnvironment } from './flags.js';
import { installManifests } from './manifests.js';
import { type OwnedProcess, startProcess } from './processes.js';

const READY_DEADLINE_MS = 170_000;
const READY_POLL_MS = 100;
const PORT_ATTEMPTS = 3;

export interface ControlPlaneOptions extends Pick<FindOptions, 'signal' | 'onProgress'> {
  /** Receives `kubeconfig` and `control-plane/`. */
  workdir: string;
  /** False leaves kube-controller-manager out even where there is one. */
  controllerManager?: boolean;
  /** False leaves the cluster empty, without mcfg's namespace, CRDs, RBAC and admission policy. */
  manifests?: boolean;
  /** Lets each program use every core. Otherwise it has one. */
  large?: boolean;
  /** Adds the controllers and admission plugins that real kubelets and their pods need. */
  realKubelets?: boolean;
  /** Turns priority and fairness on, with this many seats to share. */
  requestsInFlight?: number;
  /** More flags for kube-apiserver. */
  flags?: string[];
}

type Program = 'etcd' | 'apiServer' | 'controllerManager';

async function freePorts(): Promise<Ports> {
  const servers = [createServer(), createServer(), createServer()];
  await Promise.all(servers.map((server) => new Promise<void>((done) => server.listen(0, '127.0.0.1', done))));
  const [etcd = 0, etcdPeer = 0, apiServer = 0] = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => new Promise((done) => server.close(done))));
  return { etcd, etcdPeer, apiServer };
}

/** Real etcd, kube-apiserver and, where there is one, kube-controller-manager, on loopback. */
export class ControlPlane {
  /** The path of an administrator's kubeconfig. */
  readonly kubeconfig: string;
  readonly server: string;
  /** The path of kubectl, or just its name if none was found. */
  readonly kubectl: string;
  /** Aborts, with the reason, if one of the programs stops without being asked to. */
  readonly lost: AbortSignal;
  private readonly loss = new AbortController();
  private readonly directory: string;
  private readonly binaries: Binaries;
  private readonly ports: Ports;
  private readonly environment: NodeJS.ProcessEnv;
  private readonly options: ControlPlaneOptions;
  private readonly secrets: ServerSecrets;
  private readonly running = new Map<Program, OwnedProcess>();
  private client: KubeClient | undefined;
  private restarts: Promise<void> = Promise.resolve();
  private stopped = false;

  constructor(options: ControlPlaneOptions, binaries: Binaries, ports: Ports) {
    const { workdir, large = false } = options;
    this.directory = resolve(workdir, 'control-plane');
    this.kubeconfig = resolve(workdir, 'kubeconfig');
    this.server = `https://127.0.0.1:${ports.apiServer}`;
    this.kubectl = binaries.kubectl ?? 'kubectl';
    this.lost = this.loss.signal;
    this.binaries = binaries;
    this.ports = ports;
    this.options = options;
    this.environment = serverEnvironment(large);
    mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    this.secrets = writeServerSecrets(this.directory);
  }

  get admin(): KubeClient {
    this.client ??= connect({ kubeconfig: this.kubeconfig });
    return this.client;
  }

  /** The certificate that the API server signed for itself. */
  get ca(): Buffer {
    return readFileSync(join(this.directory, 'certs', 'apiserver.crt'));
  }

  get etcdUrl(): string {
    return `http://127.0.0.1:${this.ports.etcd}`;
  }

  get adminToken(): string {
    return this.secrets.adminToken;
  }

  get hasControllerManager(): boolean {
    return this.running.has('controllerManager');
  }

  /** Process ids, for measuring CPU and memory. */
  get pids(): Partial<Record<Program, number>> {
    return Object.fromEntries([...this.running].map(([program, { pid }]) => [program, pid]));
  }

  /** A token of a service account in mcfg's namespace, bound to `node` if one is given. */
  tokenFor(serviceAccount: string, node?: Node): Promise<string> {
    return requestToken(this.admin, serviceAccount, node);
  }

  async start(): Promise<void> {
    const { controllerManager = true, manifests = true, realKubelets = false, signal } = this.options;
    this.launch('etcd', etcdFlags(this.directory, this.ports));
    await this.startApiServer(signal);
    if (manifests) await installManifests(this.admin);
    // After the CRDs, which its garbage collector would otherwise take half a minute to discover.
    if (controllerManager)
      this.launch('controllerManager', controllerManagerFlags(this.directory, this.kubeconfig, realKubelets));
  }

  /** Kills the API server, and starts it again at the same address with the same data. */
  restart({ downMs = 0, signal }: { downMs?: number; signal?: AbortSignal } = {}): Promise<void> {
    this.restarts = this.restarts.then(async () => {
      await this.kill('apiServer');
      await sleep(downMs, signal);
      await this.startApiServer(signal);
    });
    return this.restarts;
  }

  /** Kills etcd under a running API server, and starts it again with the same data. */
  async restartEtcd({ downMs = 0 }: { downMs?: number } = {}): Promise<void> {
    await this.kill('etcd');
    await sleep(downMs);
    this.launch('etcd', etcdFlags(this.directory, this.ports));
    await this.becomeReady();
  }

  /** Backs etcd up, and returns the way to restore it, which stops the API server meanwhile. */
  backUpEtcd(): () => Promise<void> {
    const [data, backup] = [join(this.directory, 'etcd'), join(this.directory, 'etcd-backup')];
    const pid = Number(this.pids.etcd);
    process.kill(pid, 'SIGSTOP');
    cpSync(data, backup, { recursive: true });
    process.kill(pid, 'SIGCONT');
    return async () => {
      await Promise.all([this.kill('apiServer'), this.kill('etcd')]);
      rmSync(data, { recursive: true });
      renameSync(backup, data);
      this.launch('etcd', etcdFlags(this.directory, this.ports));
      await this.startApiServer();
    };
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.client?.close();
    await Promise.all([...this.running.keys()].map((program) => this.kill(program)));
  }

  private launch(program: Program, flags: string[]): void {
    const file = this.binaries[program];
    if (!file || this.stopped) return;
    const logFile = join(this.directory, `${program}.log`);
    const started = startProcess(file, flags, { logFile, env: this.environment });
    this.running.set(program, started);
    void started.ended.then((failure) => {
      if (this.running.get(program) === started) this.loss.abort(new UserError(failure ?? `${file} stopped`));
    });
  }

  private async kill(program: Program): Promise<void> {
    const running = this.running.get(program);
    this.running.delete(program);
    await running?.kill();
  }

  private async startApiServer(signal?: AbortSignal): Promise<void> {
    this.launch('apiServer', apiServerFlags(this.directory, this.ports, this.secrets, this.options));
    await this.becomeReady(signal);
  }

  private async becomeReady(signal?: AbortSignal): Promise<void> {
    const deadline = Date.now() + READY_DEADLINE_MS;
    for (let problem = await this.whyNotReady(); problem; problem = await this.whyNotReady()) {
      signal?.throwIfAborted();
      this.lost.throwIfAborted();
      if (this.stopped) throw new UserError('the control plane was stopped');
      if (Date.now() > deadline) throw new UserError(`the API server did not become ready: ${problem}`);
      await sleep(READY_POLL_MS, signal);
    }
  }

  private async whyNotReady(): Promise<string | undefined> {
    try {
      if (!this.client) {
        // The key is written after the certificate, so the certificate is whole by then.
        if (!existsSync(join(this.directory, 'certs', 'apiserver.key'))) return 'it has written no certificate';
        writeKubeconfig(this.kubeconfig, { server: this.server, ca: this.ca, token: this.secrets.adminToken });
      }
      await this.admin.request('GET', '/readyz');
      await this.admin.request('GET', '/api/v1/namespaces/default');
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }
}

/** Throws NoControlPlaneError where the programs cannot be had. */
export async function startControlPlane(options: ControlPlaneOptions): Promise<ControlPlane> {
  const binaries = await findBinaries(options);
  for (let attempt = 1; ; attempt++) {
    const plane = new ControlPlane(options, binaries, await freePorts());
    try {
      await plane.start();
      return plane;
    } catch (error) {
      await plane.stop();
      // Another process may take a free port before the server binds it.
      if (attempt === PORT_ATTEMPTS || !messageOf(error).includes('address already in use')) throw error;
    }
  }
}
