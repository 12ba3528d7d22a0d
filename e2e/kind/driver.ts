/** Nodes that are kind's containers, with the shipped image, controller and DaemonSet. */

import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { cp, mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { NAMESPACE } from '../../shared/api/names.js';
import { messageOf, UserError } from '../../shared/errors.js';
import { connect } from '../../shared/runtime/connection.js';
import { packagePath } from '../../shared/runtime/package.js';
import { isMaster } from '../simulator/checker/policy.js';
import { requestToken } from '../simulator/control-plane/credentials.js';
import type { Cluster, ClusterRequest, Installation, NodeDriver, Site } from '../simulator/driver.js';
import { type RealMachine, RealNode } from '../simulator/real-node.js';
import { loadScenario, shippedScenarioNames } from '../simulator/scenario/load.js';
import type { Scenario } from '../simulator/scenario/scenario.js';
import { runOnOneCluster, type ScenarioResult, type SuiteOptions } from '../simulator/scenario/suite.js';
import type { PlannedMachine } from '../simulator/setup/blueprint.js';
import { ENGINE_KUBECONFIG, type Engine, findStockEngine } from './engine.js';
import { startLab } from './lab.js';

/** What an installed package holds of the image, so a checkout and an install build the same one. */
const IMAGE_CONTENTS = ['Containerfile', 'LICENSE', 'package.json', 'dist', 'manifests'];
const PATIENCE_MS = 600_000;
/** A pod that is ready only while it can reach the API server's Service, as a network plugin's is. */
const WORKLOAD = `process.on('SIGTERM', () => process.exit());
http.createServer((_, response) => {
  const socket = net.connect({ host: process.env.KUBERNETES_SERVICE_HOST, port: 443, timeout: 3000 });
  const answer = (status) => () => socket.destroy() && response.writeHead(status).end();
  socket.once('connect', answer(200)).once('timeout', answer(503)).once('error', answer(503));
}).listen(8080)`;
const READINESS = { httpGet: { port: 8080 }, periodSeconds: 5, timeoutSeconds: 5 };
/** Folders of scenarios, each with a cluster of its own. */
const SUITES = ['mistakes', 'three-masters', 'fleet'];

// On a busy machine these would lose their leases and restart, and with one master they need none.
const NO_ELECTION = { extraArgs: { 'leader-elect': 'false' } };
const PATIENT_CONTROL_PLANE = { kind: 'ClusterConfiguration', controllerManager: NO_ELECTION, scheduler: NO_ELECTION };

function containerMachine({ attempt, follow, run }: Engine, container: string): RealMachine {
  let isCut = false;
  return {
    run: (script) =>
      attempt(
        ['docker', 'exec', '--interactive', '--env=KUBECONFIG=/etc/kubernetes/admin.conf', container, 'sh', '-es'],
        `{\n${script}\n} </dev/null`,
      ),
    async cutPower() {
      isCut = true;
      await run(['docker', 'kill', container]);
    },
    powerOn: async () => void (await run(['docker', 'start', container])),
    // The engine's own record, which owes nothing to what mcfg says.
    onPower: (listener) =>
      follow(
        [
          'docker',
          'events',
          '--filter=event=die',
          '--filter=event=start',
          '--format={{.Actor.Attributes.name}} {{.Action}}',
        ],
        (line) => {
          const [name, action] = line.split(' ');
          if (name !== container) return;
          if (action === 'start') isCut = false;
          if (!isCut) listener(action === 'start' ? 'up' : 'down');
        },
      ),
    stop: async () => undefined,
  };
}

/** The first machine runs the control plane, and so does any other master. */
export class KindDriver implements NodeDriver<RealNode> {
  readonly deploysController = true;
  readonly patienceMs = PATIENCE_MS;
  private readonly name = `mcfg-${randomBytes(3).toString('hex')}`;
  private readonly image = `${this.name}:test`;
  readonly containers = [
    { name: 'main', image: this.image, command: ['node', '--eval', WORKLOAD], readinessProbe: READINESS },
  ];
  nodeImage = 'stock';
  private namespace = NAMESPACE;
  /** By the name of its Node. */
  private readonly containerOf = new Map<string, string>();
  private started: { engine: Engine; workdir: string } | undefined;

  private get engine(): Engine {
    if (!this.started) throw new Error('the cluster has not been started');
    return this.started.engine;
  }

  async startCluster({
    workdir,
    blueprint,
    signal: interrupt,
    onProgress: say = () => undefined,
  }: ClusterRequest): Promise<Cluster> {
    const stopping = new AbortController();
    const signal = AbortSignal.any([stopping.signal, ...(interrupt ? [interrupt] : [])]);
    setMaxListeners(0, signal);
    await mkdir(join(workdir, 'control-plane'));
    const options = { workdir, name: this.name, signal, say };
    const engine = (await findStockEngine(options)) ?? (await startLab(options));
    const close = (): Promise<void> => {
      say('Removing the cluster');
      stopping.abort();
      return engine.close();
    };
    this.started = { engine, workdir };
    this.nodeImage = engine.nodeImage ?? this.nodeImage;
    try {
      say('Building the image and creating the cluster');
      await this.buildImage(join(workdir, 'control-plane/image'));
      await this.createNodes(blueprint.machines);
      await this.kubectl('apply', '--filename', join(workdir, 'control-plane/image/manifests/crds'));
      await this.kubectl('wait', '--for=condition=Established', 'crd', '--all', '--timeout=10m');
      return await this.connect(workdir, close);
    } catch (error) {
      await close();
      throw error;
    }
  }

  join({ world }: Site, machines: PlannedMachine[]): Promise<RealNode[]> {
    return Promise.all(
      machines.map((planned) => {
        const container = this.containerOf.get(planned.node.metadata.name);
        if (!container) throw new UserError('a node cannot be added to a kind cluster');
        return RealNode.join(world, planned, containerMachine(this.engine, container), PATIENCE_MS);
      }),
    );
  }

  /** The shipped manifests or chart with another image, as docs/deploy.md has a user write it. */
  async deploy({ workdir }: Site, { defaults = {}, chartNamespace }: Installation): Promise<void> {
    const times = { soak: defaults.soakMs, 'health-timeout': defaults.healthTimeoutMs };
    const flags = Object.entries(times).flatMap(([name, ms]) => (ms === undefined ? [] : `--default-${name}=${ms}ms`));
    // Scenarios tell by this file what the install has touched.
    for (const container of this.containerOf.values())
      await this.engine.run(['docker', 'exec', container, 'touch', '/run/before-install']);
    if (chartNamespace) {
      this.namespace = chartNamespace;
      const chart = join(workdir, 'control-plane/image/manifests/chart');
      const values = JSON.stringify({ image: this.image, controller: { extraArgs: flags } });
      // The CRDs are there already, since the cluster's first objects needed them.
      const where = [`--namespace=${chartNamespace}`, '--create-namespace', '--take-ownership'];
      await this.engine.run(['helm', 'install', 'mcfg', chart, ...where, '--values=-'], values);
      return;
    }
    const overlay = join(workdir, 'control-plane/overlay');
    const patches = flags.map((value) => ({
      target: { kind: 'Deployment', name: 'machine-config-controller' },
      patch: JSON.stringify([{ op: 'add', path: '/spec/template/spec/containers/0/args/-', value }]),
    }));
    const kustomization = {
      resources: ['../image/manifests'],
      images: [{ name: 'mcfg', newName: this.name, newTag: 'test' }],
      patches,
    };
    await mkdir(overlay);
    await writeFile(join(overlay, 'kustomization.yaml'), JSON.stringify(kustomization));
    await this.kubectl('apply', '--kustomize', overlay);
  }

  /** From the image, which can reach the cluster wherever the engine is. */
  async mcfg(args: string[]): Promise<string> {
    const { run } = this.engine;
    const kubeconfig = await run(['kind', 'get', 'kubeconfig', '--internal', '--name', this.name]);
    const script = 'cat > /tmp/kubeconfig && exec node /opt/mcfg/dist/mcfg.js "$@" --kubeconfig /tmp/kubeconfig';
    const flags = [
      '--rm',
      '--interactive',
      '--user=0',
      `--network=container:${this.name}-control-plane`,
      '--entrypoint=sh',
    ];
    return run(['docker', 'run', ...flags, this.image, '-c', script, 'sh', ...args], kubeconfig);
  }

  async describe(): Promise<string> {
    const logs = (app: string): string =>
      `logs -n ${this.namespace} -l k8s-app=machine-config-${app} --prefix --tail=15`;
    const views = ['get nodes,mcp,machineconfignodes', 'get pods -A -o wide', logs('controller'), logs('daemon')];
    const outputs = await Promise.all(views.map((view) => this.kubectl(...view.split(' ')).catch(messageOf)));
    return outputs.join('\n\n');
  }

  private kubectl(...args: string[]): Promise<string> {
    return this.engine.run(['kubectl', `--cache-dir=${this.started?.workdir}/control-plane/kubectl-cache`, ...args]);
  }

  private async buildImage(context: string): Promise<void> {
    const { run, baseImage } = this.engine;
    for (const entry of IMAGE_CONTENTS) await cp(packagePath(entry), join(context, entry), { recursive: true });
    const base = baseImage ? ['--build-arg', `BASE_IMAGE=${baseImage}`] : [];
    await run(['docker', 'build', ...base, '--file', join(context, 'Containerfile'), '--tag', this.image, context]);
  }

  private async createNodes(machines: PlannedMachine[]): Promise<void> {
    const { run, nodeImage, kubeadmConfigPatches } = this.engine;
    const counts = { 'control-plane': 0, worker: 0 };
    const nodes = machines.map(({ node: { metadata } }, index) => {
      const { name, labels = {} } = metadata;
      const role = index === 0 || isMaster(labels) ? 'control-plane' : 'worker';
      const kind = index === 0 ? 'InitConfiguration' : 'JoinConfiguration';
      this.containerOf.set(name, `${this.name}-${role}${++counts[role] > 1 ? counts[role] : ''}`);
      return { role, kubeadmConfigPatches: [JSON.stringify({ kind, nodeRegistration: { name } })] };
    });
    const patience = counts['control-plane'] === 1 ? [PATIENT_CONTROL_PLANE] : [];
    const patches = [...patience, ...kubeadmConfigPatches].map((patch) => JSON.stringify(patch));
    const config = { kind: 'Cluster', apiVersion: 'kind.x-k8s.io/v1alpha4', nodes, kubeadmConfigPatches: patches };
    const image = nodeImage ? ['--image', nodeImage] : [];
    await run(
      ['kind', 'create', 'cluster', '--name', this.name, ...image, '--config=-', '--wait=5m'],
      JSON.stringify(config),
    );
    // A reboot ends a node's container, and kind's own policy would start it again only once.
    await run(['docker', 'update', '--restart=on-failure', ...this.containerOf.values()]);
    await run(['kind', 'load', 'docker-image', '--name', this.name, this.image]);
  }

  private async connect(workdir: string, close: () => Promise<void>): Promise<Cluster> {
    const text = await readFile(join(workdir, ENGINE_KUBECONFIG), 'utf8');
    const [address = '', port] = /https:\/\/127\.0\.0\.1:(\d+)/.exec(text) ?? [];
    if (!port) throw new UserError("kind's API server is not on loopback");
    const server = `https://127.0.0.1:${await this.engine.reach(Number(port))}`;
    const kubeconfig = join(workdir, 'kubeconfig');
    await writeFile(kubeconfig, text.replace(address, server), { mode: 0o600 });
    const admin = connect({ kubeconfig });
    return {
      admin,
      kubeconfig,
      kubectl: 'kubectl',
      server,
      ca: Buffer.from(/certificate-authority-data: (\S+)/.exec(text)?.[1] ?? '', 'base64'),
      lost: new AbortController().signal,
      tokenFor: (account, node) => requestToken(admin, account, node),
      restart: () => Promise.reject(new UserError("kind's API server cannot be restarted")),
      stop: () => {
        admin.close();
        return close();
      },
    };
  }
}

/** Those of one folder run on the cluster of its `install`, which comes first. `uninstall` comes last. */
export function chooseScenarios(only: string[] = []): [Scenario, ...Scenario[]] {
  const suite = SUITES.find((name) => only[0]?.split('/')[0] === name);
  const folder = join('kind', suite ?? '');
  const names = only.filter((name) => name !== suite).map((name) => (suite ? name.replace(`${suite}/`, '') : name));
  const others = (names.length > 0 ? names : shippedScenarioNames(folder))
    .filter((name) => name !== 'install')
    .sort((a, b) => Number(a === 'uninstall') - Number(b === 'uninstall'));
  return [loadScenario('install', folder), ...others.map((name) => loadScenario(name, folder))];
}

/** Builds the image, deploys it on a new kind cluster, runs the scenarios, and removes the cluster. */
export async function runOnKind(options: SuiteOptions): Promise<{ nodeImage: string; scenarios: ScenarioResult[] }> {
  const driver = new KindDriver();
  const scenarios = await runOnOneCluster(driver, options.own ? [options.own] : chooseScenarios(options.only), options);
  return { nodeImage: driver.nodeImage, scenarios };
}
