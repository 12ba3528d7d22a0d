/**
 * Values that stop the kubelet as it starts. The rules follow Kubernetes' pkg/kubelet/apis/config/validation, and what
 * its eviction, log, CPU and memory managers check.
 */
import { parseNanoseconds } from '../../api/duration.js';
import { parseQuantity } from '../go-values.js';
import allowed from './allowed-values.json' with { type: 'json' };
import { KUBELET_CIPHERS } from './tls.js';

type Settings = ReadonlyMap<string, unknown>;

const WORDS: Record<string, string[]> = allowed.words;
/** The least value, and the greatest if there is one. */
const RANGES: Record<string, number[]> = allowed.ranges;

/** The feature gate that a setting needs. Each is off in 1.34, and later releases turn some on. */
const GATES = {
  cpuCFSQuotaPeriod: 'CustomCPUCFSQuotaPeriod',
  'crashLoopBackOff.maxContainerRestartPeriod': 'KubeletCrashLoopBackOffMax',
  enableSystemLogQuery: 'NodeLogQuery',
  imagePullCredentialsVerificationPolicy: 'KubeletEnsureSecretPulledImages',
};

/** The sysctls that a kubelet sets as it starts. With protectKernelDefaults, it requires them instead. */
export const KERNEL_DEFAULTS = {
  'kernel.keys.root_maxbytes': '25000000',
  'kernel.keys.root_maxkeys': '1000000',
  'kernel.panic': '10',
  'kernel.panic_on_oops': '1',
  'vm.overcommit_memory': '1',
  'vm.panic_on_oom': '0',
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
    const [min = 0, max] = range;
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
    return unless(KUBELET_CIPHERS.has(text), 'may hold only the IANA names that kubelet --help lists');
  if (key === 'containerLogMonitorInterval')
    return unless((parseNanoseconds(text) ?? 0n) >= 3_000_000_000n, 'must be at least 3s');
  if (key === 'allowedUnsafeSysctls')
    return unless(/^(?:kernel|net|user|fs[./]mqueue)[./]/.test(text), 'may hold only namespaced sysctls');
  return undefined;
}

export interface StartupFault {
  keys: string[];
  message: string;
  /** False if it rests on a default that the node's main file, which is not among the settings, may change. */
  isCertain: boolean;
}

/** The memory that the Static policy needs in `reservedMemory`, less what is listed there. */
function unplacedMemory(settings: Settings): bigint {
  const hasThresholds = [...settings.keys()].some((key) => key.startsWith('evictionHard.'));
  const keepsDefault = !hasThresholds || settings.get('mergeDefaultEvictionSettings');
  const threshold = settings.get('evictionHard.memory.available') ?? (keepsDefault ? '100Mi' : '0');
  const needed = [settings.get('systemReserved.memory'), settings.get('kubeReserved.memory') ?? '0', threshold];
  const nodes = (settings.get('reservedMemory') ?? []) as { limits?: { memory?: string } }[];
  const [wanted = [], placed = []] = [needed, nodes.map(({ limits }) => limits?.memory ?? '0')].map((amounts) =>
    amounts.map((amount) => parseQuantity(String(amount))?.whole),
  );
  const sum = (amounts: typeof wanted): bigint => amounts.reduce<bigint>((total, each) => total + (each ?? 0n), 0n);
  // A percentage, or a size that the node works out, is not known here.
  return wanted.includes(undefined) || nodes.length === 0 ? 0n : sum(wanted) - sum(placed);
}

/** The rules between two settings: whether each is broken, and its message in three parts. An unset one has its default. */
function conflictsIn(settings: Settings): [isBroken: unknown, first: string, relation: string, second: string][] {
  const has = (key: string): boolean => settings.has(key);
  const number = (key: string, unset: number): number => Number(settings.get(key) ?? unset);
  const duration = (key: string, unset = '0'): bigint => parseNanoseconds(String(settings.get(key) ?? unset)) ?? 0n;
  const enforced = (settings.get('enforceNodeAllocatable') ?? []) as string[];
  const [low, high] = [number('imageGCLowThresholdPercent', 80), number('imageGCHighThresholdPercent', 85)];
  const [grace, isStatic] = ['shutdownGracePeriod', settings.get('memoryManagerPolicy') === 'Static'];
  const isSerial = settings.get('serializeImagePulls') ?? true;
  const [maxAge, minAge] = ['imageMaximumGCAge', 'imageMinimumGCAge'];
  const [pulls, addUp] = [
    'maxParallelImagePulls',
    'must add up to the hard eviction threshold, kubeReserved.memory and',
  ];
  return [
    [low >= high, 'imageGCLowThresholdPercent', `(${low}) must be below the ${high} of`, 'imageGCHighThresholdPercent'],
    [has(maxAge) && duration(maxAge) <= duration(minAge, '2m'), maxAge, 'must be above', minAge],
    [duration(`${grace}CriticalPods`) > duration(grace), `${grace}CriticalPods`, 'must not be above', grace],
    [has(`${grace}ByPodPriority`) && has(grace), `${grace}ByPodPriority`, 'cannot be set together with', grace],
    [number(pulls, 1) > 1 && isSerial, pulls, 'above 1 needs false in', 'serializeImagePulls'],
    [isStatic && !has('reservedMemory'), 'memoryManagerPolicy', 'Static needs', 'reservedMemory'],
    [isStatic && unplacedMemory(settings), 'reservedMemory', addUp, 'systemReserved.memory'],
    ...['system', 'kube'].flatMap((part): ReturnType<typeof conflictsIn> => {
      const cgroup = `${part}ReservedCgroup`;
      const isEnforced = enforced.some((item) => item.startsWith(`${part}-reserved`));
      return [
        [isEnforced && !has(cgroup), 'enforceNodeAllocatable', `with ${part}-reserved needs`, cgroup],
        [has('reservedSystemCPUs') && has(cgroup), 'reservedSystemCPUs', 'cannot be set together with', cgroup],
      ];
    }),
  ];
}

/** `isWhole`: the settings include those of the main file, and not only of drop-ins. */
export function startupFaults(settings: Settings, isWhole: boolean): StartupFault[] {
  const faults: StartupFault[] = [];
  for (const [key, value] of settings) {
    const [fault] = [value].flat().flatMap((each) => faultOf(key, each) ?? []);
    const grace = key.replace(/^evictionSoft\./, 'evictionSoftGracePeriod.');
    const message = fault ?? (settings.has(grace) ? undefined : `needs ${grace}`);
    if (message) faults.push({ keys: [key], message: `${key} ${message}`, isCertain: true });
  }
  for (const [key, name] of Object.entries(GATES)) {
    const [value, gate] = [settings.get(key), `featureGates.${name}`];
    // A main file that leaves the gate out may be for a release that has it on.
    if (!value || value === '100ms' || (settings.get(gate) ?? isWhole)) continue;
    faults.push({ keys: [key, gate], message: `${key} needs ${gate}: true`, isCertain: settings.has(gate) });
  }
  for (const [isBroken, first, relation, second] of conflictsIn(settings)) {
    // In a main file, the kubelet itself turns serializeImagePulls off where more pulls are asked for.
    if (!isBroken || (isWhole && second === 'serializeImagePulls' && !settings.has(second))) continue;
    const keys = [first, second];
    const isCertain = isWhole || keys.every((key) => settings.has(key));
    faults.push({ keys, message: `${first} ${relation} ${second}`, isCertain });
  }
  return faults;
}

export function describeFault(message: string, isCertain: boolean): string {
  return `${message}${isCertain ? ', or' : ': unless the node sets that elsewhere,'} the kubelet does not start`;
}
