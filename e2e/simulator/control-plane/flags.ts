import { totalmem } from 'node:os';
import { join } from 'node:path';
import type { ServerSecrets } from './credentials.js';

export interface Ports {
  etcd: number;
  etcdPeer: number;
  apiServer: number;
}

export function etcdFlags(directory: string, ports: Ports): string[] {
  return [
    `--data-dir=${join(directory, 'etcd')}`,
    `--listen-client-urls=http://127.0.0.1:${ports.etcd}`,
    `--advertise-client-urls=http://127.0.0.1:${ports.etcd}`,
    `--listen-peer-urls=http://127.0.0.1:${ports.etcdPeer}`,
    // One member elects itself, so there is no reason to wait a second for it.
    '--heartbeat-interval=20',
    '--election-timeout=100',
  ];
}

type ApiServerOptions = { realKubelets?: boolean; requestsInFlight?: number; flags?: string[] };

export function apiServerFlags(
  directory: string,
  ports: Ports,
  secrets: ServerSecrets,
  options: ApiServerOptions,
): string[] {
  const { realKubelets, requestsInFlight, flags = [] } = options;
  return [
    `--etcd-servers=http://127.0.0.1:${ports.etcd}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    `--secure-port=${ports.apiServer}`,
    '--endpoint-reconciler-type=none',
    `--cert-dir=${join(directory, 'certs')}`,
    `--token-auth-file=${secrets.tokenFile}`,
    '--authorization-mode=RBAC',
    '--service-account-issuer=https://127.0.0.1',
    `--service-account-key-file=${secrets.signingKeyFile}`,
    `--service-account-signing-key-file=${secrets.signingKeyFile}`,
    // Its first address goes into the certificate, and is where real pods look for the API server.
    '--service-cluster-ip-range=198.51.100.0/24',
    // The sandbox's daemons have no pod to bind a token to. Binding one to a Node is on by default from 1.31.
    ...(process.env.MCFG_KUBERNETES === '1.30' ? ['--feature-gates=ServiceAccountTokenNodeBinding=true'] : []),
    '--allow-privileged=true',
    // Both rely on controllers that run only for real kubelets.
    ...(realKubelets ? [] : ['--disable-admission-plugins=ServiceAccount,TaintNodesByCondition']),
    // A whole fleet's daemons share one service account and a machine, where queueing them only costs CPU.
    `--enable-priority-and-fairness=${requestsInFlight !== undefined}`,
    `--max-requests-inflight=${requestsInFlight ?? 0}`,
    '--max-mutating-requests-inflight=0',
    ...flags,
  ];
}

export function controllerManagerFlags(directory: string, kubeconfig: string, realKubelets: boolean): string[] {
  const more = realKubelets ? ',daemonset,nodelifecycle,serviceaccount,root-ca-cert-publisher' : '';
  return [
    `--kubeconfig=${kubeconfig}`,
    '--secure-port=0',
    '--leader-elect=false',
    `--controllers=garbagecollector,disruption,namespace,deployment,replicaset${more}`,
    `--root-ca-file=${join(directory, 'certs', 'apiserver.crt')}`,
    '--kube-api-qps=500',
    '--kube-api-burst=1000',
  ];
}

/** None of the user's own settings: etcd reads every ETCD_ variable as a flag. */
export const serverEnvironment = (large: boolean): NodeJS.ProcessEnv => ({
  // The data is thrown away after the run. As a variable, a release without the flag only warns.
  ETCD_UNSAFE_NO_FSYNC: 'true',
  ...(process.arch === 'arm64' && { ETCD_UNSUPPORTED_ARCH: 'arm64' }),
  // Trades memory for the CPU that garbage collection takes.
  GOGC: '300',
  // Near its limit Go collects all the time, and 5,000 daemons' watches alone bring the API server near 1500 MiB.
  GOMEMLIMIT: `${large ? Math.max(1500, Math.round(totalmem() / 4 / 2 ** 20)) : 1500}MiB`,
  // Idle Go threads spin while they look for work, which is a fifth of the CPU that a small cluster takes.
  ...(!large && { GOMAXPROCS: '1' }),
});
