import yaml from 'js-yaml';

const KUBELET_KUBECONFIGS = [
  '/etc/kubernetes/kubelet.conf', // kubeadm
  '/var/lib/kubelet/kubeconfig', // OpenShift, and most clouds
  '/var/lib/rancher/k3s/agent/kubelet.kubeconfig',
  '/var/lib/rancher/rke2/agent/kubelet.kubeconfig',
];

/**
 * The address at which the node's kubelet reaches the API server. A pod's own is a Service, which works only while the
 * network plugin or kube-proxy does. Only the address is taken, so the pod's CA still decides who may see its token.
 */
export function kubeletServer(read: (path: string) => Buffer | undefined): string | undefined {
  for (const path of KUBELET_KUBECONFIGS) {
    try {
      const { clusters } = yaml.load(String(read(path))) as { clusters: [{ cluster: { server: string } }] };
      const { server } = clusters[0].cluster;
      if (new URL(server).protocol === 'https:') return server;
    } catch {
      // The file is missing, or a config has broken it. The daemon must still start, to take that config back.
    }
  }
  return undefined;
}
