/**
 * Values that stop the kubelet as it starts. The rules follow Kubernetes' pkg/kubelet/apis/config/validation, and what
 * its eviction, log, CPU and memory managers check.
 */
import { parseNanoseconds, parseQuantity } from '../go-values.js';
import type { Report } from '../report.js';

type Settings = ReadonlyMap<string, unknown>;

const WORDS: Record<string, string[]> = {
  'authorization.mode': ['AlwaysAllow', 'Webhook'],
  configMapAndSecretChangeDetectionStrategy: ['Get', 'Cache', 'Watch'],
  cpuManagerPolicy: ['none', 'static'],
  enforceNodeAllocatable: [
    'pods',
    'none',
    'system-reserved',
    'kube-reserved',
    'system-reserved-compressible',
    'kube-reserved-compressible',
  ],
  hairpinMode: ['promiscuous-bridge', 'hairpin-veth', 'none'],
  'logging.format': ['text', 'json'],
  memoryManagerPolicy: ['None', 'Static'],
  tlsMinVersion: ['VersionTLS10', 'VersionTLS11', 'VersionTLS12', 'VersionTLS13'],
  topologyManagerPolicy: ['none', 'best-effort', 'restricted', 'single-numa-node'],
  topologyManagerScope: ['container', 'pod'],
};

const RANGES: Record<string, [min: number, max?: number]> = {
  containerLogMaxFiles: [2],
  containerLogMaxWorkers: [1],
  eventBurst: [0],
  eventRecordQPS: [0],
  healthzPort: [0, 65535],
  imageGCHighThresholdPercent: [0, 100],
  imageGCLowThresholdPercent: [0, 100],
  kubeAPIBurst: [0],
  kubeAPIQPS: [0],
  maxOpenFiles: [0],
  maxParallelImagePulls: [1],
  maxPods: [0],
  nodeLeaseDurationSeconds: [0],
  nodeStatusMaxImages: [-1],
  oomScoreAdj: [-1000, 1000],
  podsPerCore: [0],
  port: [1, 65535],
  readOnlyPort: [0, 65535],
  registryBurst: [0],
  registryPullQPS: [0],
};

const RESOURCES = ['cpu', 'memory', 'ephemeral-storage', 'pid'];
const SIGNAL = /^(?:(?:memory|allocatableMemory|pid)\.available|(?:node|image|container)fs\.(?:available|inodesFree))$/;

const isAmount = (text: string): boolean => (parseQuantity(text)?.whole ?? -1n) >= 0n;
const isPercentage = (text: string): boolean => /^[\d.]+%$/.test(text) && Number(text.slice(0, -1)) <= 100;

/** What is wrong with one value, or one item of a list, whatever the other settings are. */
function faultOf(key: string, value: unknown): string | undefined {
  const [text, words, range] = [String(value), WORDS[key], RANGES[key]];
  const [, field = '', entry = ''] = /^(\w+)\.?(.*)$/.exec(key) ?? [];
  const unless = (isSound: boolean, fault: string): string | undefined => (isSound ? undefined : fault);
  if (words) return unless(words.includes(text), `must be one of ${words.join(', ')}`);
  if (range) {
    const [min, max] = range;
    const isInside = Number(value) >= min && Number(value) <= (max ?? Number.POSITIVE_INFINITY);
    return unless(isInside, max ? `must be from ${min} to ${max}` : `must be at least ${min}`);
  }
  if (field === 'kubeReserved' || field === 'systemReserved') {
    if (!RESOURCES.includes(entry)) return `only ${RESOURCES.join(', ')} can be reserved`;
    return unless(isAmount(text), 'must be a quantity such as 500m or 1Gi');
  }
  if (field.startsWith('eviction') && entry) {
    if (!SIGNAL.test(entry)) return 'must be an eviction signal such as memory.available or nodefs.inodesFree';
    if (field.endsWith('GracePeriod'))
      return unless((parseNanoseconds(text) ?? -1n) >= 0n, 'must be a duration such as 90s');
    return unless(isAmount(text) || isPercentage(text), 'must be a quantity such as 500Mi, or a percentage');
  }
  if (key === 'containerLogMaxSize')
    return unless(parseQuantity(text) !== undefined, 'must be a quantity such as 50Mi');
  if (key === 'reservedSystemCPUs')
    return unless(/^\d+(?:-\d+)?(?:,\d+(?:-\d+)?)*$/.test(text), 'must be a list of CPUs such as 0-1,8');
  if (key === 'tlsCipherSuites')
    return unless(/^TLS_[A-Z\d_]+$/.test(text), 'must hold IANA names, which start with TLS_');
  if (key === 'allowedUnsafeSysctls')
    return unless(/^(?:kernel|net|user|fs[./]mqueue)[./]/.test(text), 'may hold only namespaced sysctls');
  return undefined;
}

interface Conflict {
  keys: [string, string];
  message: string;
}

/** Settings that contradict each other. One that is unset has the kubelet's default. */
function conflictsIn(settings: Settings): Conflict[] {
  const number = (key: string, unset: number): number => Number(settings.get(key) ?? unset);
  const duration = (key: string): bigint => parseNanoseconds(String(settings.get(key) ?? '0')) ?? 0n;
  const enforced = (settings.get('enforceNodeAllocatable') ?? []) as string[];
  const [low, high] = [number('imageGCLowThresholdPercent', 80), number('imageGCHighThresholdPercent', 85)];
  const conflicts: Conflict[] = [];
  const check = (isBroken: boolean, first: string, relation: string, second: string, after = ''): void => {
    if (isBroken) conflicts.push({ keys: [first, second], message: `${first} ${relation} ${second}${after}` });
  };
  check(
    low >= high,
    'imageGCLowThresholdPercent',
    `(${low}) must be below`,
    'imageGCHighThresholdPercent',
    ` (${high})`,
  );
  check(
    duration('shutdownGracePeriodCriticalPods') > duration('shutdownGracePeriod'),
    'shutdownGracePeriodCriticalPods',
    'must not be above',
    'shutdownGracePeriod',
  );
  check(
    settings.has('shutdownGracePeriodByPodPriority') && settings.has('shutdownGracePeriod'),
    'shutdownGracePeriodByPodPriority',
    'cannot be set together with',
    'shutdownGracePeriod',
  );
  check(
    number('maxParallelImagePulls', 1) > 1 && settings.get('serializeImagePulls') === true,
    'maxParallelImagePulls',
    'above 1 needs',
    'serializeImagePulls',
    ': false',
  );
  check(
    settings.get('memoryManagerPolicy') === 'Static' && !settings.has('reservedMemory'),
    'memoryManagerPolicy',
    'Static needs',
    'reservedMemory',
  );
  for (const part of ['system', 'kube']) {
    const isEnforced = enforced.some((item) => item.startsWith(`${part}-reserved`));
    check(
      isEnforced && !settings.has(`${part}ReservedCgroup`),
      'enforceNodeAllocatable',
      `with ${part}-reserved needs`,
      `${part}ReservedCgroup`,
    );
  }
  return conflicts;
}

export interface Startup {
  /** What the kubelet will be given, as far as it is known. */
  settings: Settings;
  /** The object's field for each key that it sets. Only those are judged. */
  fields: ReadonlyMap<string, string>;
  /** False for a drop-in: the node's own file may set what `settings` lacks. */
  isWhole: boolean;
  isKubeadm: boolean;
}

export function checkStartup({ settings, fields, isWhole, isKubeadm }: Startup, report: Report): void {
  const say = (isCertain: boolean, field: string | undefined, fault: string): void => {
    if (isCertain) report.refuse('stops-kubelet', field, `${fault}, or the kubelet does not start`);
    else
      report.warn('stops-kubelet', field, `${fault}: unless the node sets that elsewhere, the kubelet does not start`);
  };
  for (const [key, field] of fields) {
    const fault = [settings.get(key) ?? []]
      .flat()
      .map((value) => faultOf(key, value))
      .find(Boolean);
    if (fault) say(true, field, fault);
    const grace = key.replace(/^evictionSoft\./, 'evictionSoftGracePeriod.');
    // On OpenShift it is only a warning, since the recorded cases have upstream accept it.
    if (!fault && grace !== key && !settings.has(grace)) say(isKubeadm, field, `a soft threshold needs ${grace}`);
  }
  for (const { keys, message } of conflictsIn(settings)) {
    const field = fields.get(keys[0]) ?? fields.get(keys[1]);
    if (field) say(isWhole || keys.every((key) => settings.has(key)), field, message);
  }
}
