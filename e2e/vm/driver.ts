/** Virtual machines as a sandbox's nodes: a real kernel, boot loader and kubelet, with the shipped DaemonSet. */
import { accessSync, constants, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import type { Pod } from '../../shared/api/kubernetes.js';
import { NAMESPACE } from '../../shared/api/names.js';
import { Pods } from '../../shared/api/resources.js';
import { UserError } from '../../shared/errors.js';
import { pathOf } from '../../shared/runtime/client.js';
import { Informer } from '../../shared/runtime/informer.js';
import { packagePath } from '../../shared/runtime/package.js';
import { type ControlPlane, startControlPlane } from '../simulator/control-plane/control-plane.js';
import type { ClusterRequest, NodeDriver, Site } from '../simulator/driver.js';
import type { World } from '../simulator/harness/world.js';
import { type RealMachine, RealNode } from '../simulator/real-node.js';
import type { PlannedMachine } from '../simulator/setup/blueprint.js';
import { containerImage } from './container-image.js';
import { type Accelerator, API_ADDRESS, Guest } from './guest.js';
import type { Images } from './images.js';

/** Under emulation, on a busy machine. */
const BOOT_MS = 6 * 60_000;

interface DaemonSetPod extends Pod {
  spec?: Pod['spec'] & {
    affinity?: {
      nodeAffinity?: {
        requiredDuringSchedulingIgnoredDuringExecution?: {
          nodeSelectorTerms: { matchFields?: { values: string[] }[] }[];
        };
      };
    };
  };
}

/** Some clouds have a /dev/kvm with no hardware support behind it, on which a guest never leaves its boot loader. */
export function findAccelerator(): Accelerator {
  try {
    accessSync('/dev/kvm', constants.R_OK | constants.W_OK);
    return /\b(vmx|svm)\b/.test(readFileSync('/proc/cpuinfo', 'utf8')) ? 'kvm' : 'emulation';
  } catch {
    return 'emulation';
  }
}

/** No scheduler runs here, and each of a DaemonSet's pods names the one node that it fits. */
function bindDaemonPods({ admin, signal, log }: World): void {
  const pods = new Informer<DaemonSetPod>(admin, Pods, {
    signal,
    log,
    namespace: NAMESPACE,
    fieldSelector: 'spec.nodeName=',
  });
  pods.onChange((pod, before) => {
    const terms = pod?.spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
    const node = terms?.[0]?.matchFields?.[0]?.values[0];
    if (!pod || before || !node) return;
    const { name } = pod.metadata;
    const body = { apiVersion: 'v1', kind: 'Binding', metadata: { name }, target: { kind: 'Node', name: node } };
    admin
      .request('POST', pathOf(Pods, name, { namespace: NAMESPACE, subresource: 'binding' }), { body })
      .catch((error) => log.warn({ pod: name, error: String(error) }, 'could not bind a pod'));
  });
}

function kubeletKubeconfig({ ca, adminToken }: ControlPlane): string {
  const cluster = { server: `https://${API_ADDRESS}`, 'certificate-authority-data': ca.toString('base64') };
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'lab',
    contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'lab' } }],
    clusters: [{ name: 'lab', cluster }],
    users: [{ name: 'lab', user: { token: adminToken } }],
  });
}

/** The image's first boot entry is written by hand, since no boot loader tool may run outside a guest. */
const firstBootScript = (name: string, kubeconfig: string): string => `set -e
  echo ${name} > /etc/hostname && hostname ${name}
  systemctl start containerd
  ctr -n k8s.io images import --local -
  echo '${kubeconfig}' > /etc/kubernetes/kubelet.conf
  systemctl start --no-block kubelet
  grub-mkconfig -o "$(readlink -f /boot/grub/grub.cfg)"
  sync`;

function machineOf(guest: Guest, { keys }: Images): RealMachine {
  return {
    // The braces make the shell read the whole script before any command can read from it.
    run: (script) => guest.run('sh -e', `{\n${script}\n} </dev/null\n`),
    cutPower: () => guest.cutPower(),
    powerOn: async () => void guest.powerOn().catch(() => undefined),
    onPower: (listener) => guest.onPower(listener),
    stop: () => guest.cutPower(),
    canLogIn: (user) => guest.canLogIn(user, join(keys, 'rolled-out')),
  };
}

export class VmDriver implements NodeDriver<RealNode, ControlPlane> {
  readonly patienceMs = 3 * BOOT_MS;
  private readonly images: Images;
  private readonly accelerator: Accelerator;
  private onProgress: ClusterRequest['onProgress'];

  constructor(images: Images, accelerator: Accelerator) {
    this.images = images;
    this.accelerator = accelerator;
  }

  startCluster({ workdir, signal, onProgress }: ClusterRequest): Promise<ControlPlane> {
    this.onProgress = onProgress;
    return startControlPlane({ workdir, signal, onProgress, realKubelets: true });
  }

  async join(site: Site<ControlPlane>, machines: PlannedMachine[]): Promise<RealNode[]> {
    const image = await containerImage(join(site.workdir, 'image'), this.images.baseLayerFile);
    return Promise.all(machines.map((planned) => this.boot(site, planned, image)));
  }

  async deploy({ world, plane }: Site<ControlPlane>): Promise<void> {
    bindDaemonPods(world);
    const flags = [`--kubeconfig=${plane.kubeconfig}`, `--cache-dir=${plane.kubeconfig}.cache`];
    await execa(plane.kubectl, [...flags, 'create', '-f', packagePath('manifests/daemon.yaml')]);
  }

  private async boot(
    { world, plane, workdir }: Site<ControlPlane>,
    planned: PlannedMachine,
    image: Buffer,
  ): Promise<RealNode> {
    const { name } = planned.node.metadata;
    const directory = join(workdir, 'nodes', name);
    const guest = await Guest.create({
      directory,
      image: this.images.disk,
      key: join(this.images.keys, 'driver'),
      apiPort: Number(new URL(plane.server).port),
      accelerator: this.accelerator,
    });
    world.signal.throwIfAborted();
    world.signal.addEventListener('abort', () => void guest.cutPower());
    guest.onPower((change) => this.onProgress?.(`${name} is ${change}`));
    const givingUp = setTimeout(() => void guest.cutPower(), BOOT_MS);
    await guest.powerOn().finally(() => clearTimeout(givingUp));
    const { exitCode, stderr } = await guest.run(firstBootScript(name, kubeletKubeconfig(plane)), image);
    world.signal.throwIfAborted();
    if (exitCode !== 0)
      throw new UserError(`${name} did not start: ${stderr}`, `Its console is ${join(directory, 'console')}.`);
    return RealNode.join(world, planned, machineOf(guest, this.images), BOOT_MS);
  }
}
