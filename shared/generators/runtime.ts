/** The files that a ContainerRuntimeConfig becomes: storage.conf, and a CRI-O drop-in for each setting. */
import type { LabelSelector } from '../api/kubernetes.js';
import { dig, isEmpty } from '../ignition/json.js';
import type { JsonObject } from '../ignition/types.js';
import { kubeletOf } from '../known-files/kubelet.js';
import { list, object, oneOf, readSpec, SCALARS, SELECTOR, TEXT } from './fields.js';
import { type Files, parseToml, pathsOf } from './files.js';
import { parseQuantity, tomlTable } from './go-values.js';
import { baseRoleOf } from './objects.js';
import { type Report, reportNoBase } from './report.js';
import type { Reader } from './selected.js';

export const STORAGE_CONF = '/etc/containers/storage.conf';
export const CRIO_DROP_IN = '/etc/crio/crio.conf.d/01-ctrcfg-';

const SETTINGS = 'spec.containerRuntimeConfig';
const STORE_LISTS = ['additionalImageStores', 'additionalLayerStores', 'additionalArtifactStores'] as const;
const STORES = list(object({ path: TEXT }));
export const RUNTIME_SPEC = object({
  machineConfigPoolSelector: SELECTOR,
  containerRuntimeConfig: object({
    logLevel: oneOf('trace', 'debug', 'info', 'warn', 'error', 'fatal', 'panic'),
    pidsLimit: SCALARS.int64,
    logSizeMax: SCALARS.quantity,
    overlaySize: SCALARS.quantity,
    defaultRuntime: oneOf('crun', 'runc'),
    ...Object.fromEntries(STORE_LISTS.map((name) => [name, STORES])),
  }),
});

interface RuntimeSettings extends Partial<Record<(typeof STORE_LISTS)[number], { path?: string }[]>> {
  logLevel?: string;
  pidsLimit?: number;
  logSizeMax?: string;
  overlaySize?: string;
  defaultRuntime?: string;
}

interface RuntimeSpec {
  machineConfigPoolSelector?: LabelSelector;
  containerRuntimeConfig?: RuntimeSettings;
}

const bytesOf = (quantity: string | undefined): number => Number(parseQuantity(quantity ?? '0')?.whole);
const pathsIn = (stores: { path?: string }[] = []): string[] => stores.map(({ path = '' }) => path);

/** `hasStores` says whether the feature gate for additional stores is on, and is asked only if that matters. */
function readRuntimeSpec(report: Report, hasStores: () => boolean): RuntimeSpec {
  const spec = readSpec<RuntimeSpec>(RUNTIME_SPEC, report);
  const settings = spec.containerRuntimeConfig;
  if (!settings) report.refuse('required', SETTINGS, 'is required');
  if (!settings) return spec;
  const refuse = (field: string, message: string): void =>
    report.refuse('out-of-range', `${SETTINGS}.${field}`, message);
  if (settings.pidsLimit && settings.pidsLimit < 20) refuse('pidsLimit', 'must be at least 20, or 0');
  const logSize = bytesOf(settings.logSizeMax);
  if (logSize > 0 && logSize <= 8192) refuse('logSizeMax', 'must be more than 8Ki, or negative for no limit');
  if (bytesOf(settings.overlaySize) < 0) refuse('overlaySize', 'must not be negative');
  for (const name of STORE_LISTS) {
    pathsIn(settings[name]).forEach((path, index) => {
      if (/^\/[\w/.-]*$/.test(path) && !path.includes('//')) return;
      refuse(`${name}[${index}].path`, 'must be an absolute path of letters, digits and /._- with no //');
    });
    if (isEmpty(settings[name]) || hasStores()) continue;
    report.warn('gate-off', `${SETTINGS}.${name}`, 'is ignored without the AdditionalStorageConfig feature gate');
    delete settings[name];
  }
  return spec;
}

/** The keys of storage.conf's tables, in the order in which they are written. */
const OPTIONS =
  'additionalimagestores imagestore additionallayerstores size ignore_chown_errors use_composefs force_mask root-auto-userns-user auto-userns-min-size auto-userns-max-size skip_mount_home mount_program mountopt disable-volatile';
const DRIVER_OPTIONS = {
  aufs: 'mountopt',
  btrfs: 'min_space size',
  overlay: 'ignore_chown_errors mountopt mount_program size inodes skip_mount_home use_composefs force_mask',
  vfs: 'ignore_chown_errors',
  zfs: 'mountopt fsname size',
};

/** The keys that are not empty, and those of `unset` in any case. */
function pick(table: unknown, keys: string, unset: JsonObject = {}): JsonObject {
  const entries = keys.split(' ').map((key) => [key, (!isEmpty(dig(table, key)) && dig(table, key)) || unset[key]]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

function storageConf(base: JsonObject, changes: JsonObject): string {
  const options = { ...Object(dig(base, 'storage', 'options')), ...changes };
  const pullOptions = Object.entries(options.pull_options ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  const inner: [string, JsonObject][] = Object.entries(DRIVER_OPTIONS).map(([name, keys]) => [
    name,
    pick(options[name], keys),
  ]);
  inner.push(['pull_options', Object.fromEntries(pullOptions)]);
  return [
    tomlTable('[storage]', pick(base.storage, 'driver runroot graphroot', { driver: '', runroot: '', graphroot: '' })),
    tomlTable(
      '[storage.options]',
      pick(options, OPTIONS, { force_mask: 0, 'auto-userns-min-size': 0, 'auto-userns-max-size': 0 }),
    ),
    ...inner.map(([name, table]) => (isEmpty(table) ? '' : tomlTable(`[storage.options.${name}]`, table))),
  ].join('');
}

/** `storageBase` is asked only if storage.conf changes. */
function runtimeFiles(settings: RuntimeSettings, storageBase: () => JsonObject | undefined, report: Report): Files {
  const files: Files = {};
  const isSet = ([, , value]: [string, string, unknown]): boolean => !isEmpty(value);
  const layerStores = pathsIn(settings.additionalLayerStores).map((path) => `${path}:ref`);
  const storage: [field: string, key: string, value: unknown][] = [
    ['overlaySize', 'size', bytesOf(settings.overlaySize) ? settings.overlaySize : undefined],
    ['additionalImageStores', 'additionalimagestores', pathsIn(settings.additionalImageStores)],
    ['additionalLayerStores', 'additionallayerstores', layerStores],
  ];
  const changes = storage.filter(isSet);
  const base = changes.length > 0 && storageBase();
  if (base) files[STORAGE_CONF] = storageConf(base, Object.fromEntries(changes.map(([, key, value]) => [key, value])));
  for (const [field, key] of changes) report.sets(STORAGE_CONF, `storage.options.${key}`, `${SETTINGS}.${field}`);

  const crio: typeof storage = [
    ['logLevel', 'log_level', settings.logLevel || undefined],
    ['pidsLimit', 'pids_limit', settings.pidsLimit],
    ['logSizeMax', 'log_size_max', bytesOf(settings.logSizeMax) || undefined],
    ['defaultRuntime', 'default_runtime', settings.defaultRuntime || undefined],
    ['additionalArtifactStores', 'additional_artifact_stores', pathsIn(settings.additionalArtifactStores)],
  ];
  for (const [field, key, value] of crio.filter(isSet)) {
    files[CRIO_DROP_IN + field] = `[crio]\n${tomlTable('[crio.runtime]', { [key]: value })}`;
    report.sets(CRIO_DROP_IN + field, `crio.runtime.${key}`, `${SETTINGS}.${field}`);
  }
  return files;
}

export const runtimeReader: Reader = (report, workspace, bases) => {
  const spec = readRuntimeSpec(report, () => bases.hasGate('AdditionalStorageConfig', report));
  const { pidsLimit = 0 } = spec.containerRuntimeConfig ?? {};
  const filesFor: ReturnType<Reader>['filesFor'] = (pool) => {
    const base = `00-${baseRoleOf(pool)}`;
    const hasBase = pathsOf(workspace.configs.get(base)).includes(STORAGE_CONF);
    if (!hasBase && workspace.platformOf(pool, base) === 'kubeadm') reportNoBase(pool, report);
    const podLimit = pidsLimit > 0 ? Number(kubeletOf(workspace.sourcesOf(pool)).settings.get('podPidsLimit')) : 0;
    if (podLimit > 0 && pidsLimit > podLimit) {
      const message = `has no effect above ${podLimit}, the limit of a whole pod in the pool ${pool.metadata.name}`;
      report.warn('hidden-setting', `${SETTINGS}.pidsLimit`, message, 'set podPidsLimit in a KubeletConfig');
    }
    const storage = (): JsonObject | undefined => workspace.baseFile(pool, base, STORAGE_CONF, parseToml, [report]);
    return runtimeFiles(spec.containerRuntimeConfig ?? {}, storage, report);
  };
  return { selector: spec.machineConfigPoolSelector, filesFor };
};
