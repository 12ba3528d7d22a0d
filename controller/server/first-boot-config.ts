import type { ControllerConfig } from '../../shared/api/controller-config.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import { API_VERSION, NodeAnnotation } from '../../shared/api/names.js';
import { type Diagnostic, describeDiagnostic, isError } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { convertIgnition } from '../../shared/ignition/convert.js';
import { encodeDataUrl } from '../../shared/ignition/data-url.js';
import { parseIgnition } from '../../shared/ignition/parse.js';
import { toSpec3 } from '../../shared/ignition/translate.js';
import type { Spec3Config, Spec3File } from '../../shared/ignition/types.js';
import { withoutHost } from '../../shared/node/resolve.js';

const PUBLIC = 0o644;
const PRIVATE = 0o600;
const FIRST_WITH_KERNEL_ARGUMENTS = '3.3.0';

export interface FirstBootInput {
  rendered: MachineConfig;
  /** The Ignition version to write. */
  version: string;
  controllerConfig?: ControllerConfig;
  /** What the kubelet joins the cluster with. */
  kubeconfig?: string;
}

function required<T>({ config, diagnostics }: { config?: T; diagnostics: Diagnostic[] }): T {
  if (config) return config;
  throw new UserError(diagnostics.filter(isError).map(describeDiagnostic).join('; '));
}

function file(path: string, mode: number, contents: Buffer | string): Spec3File {
  return { path, mode, overwrite: true, contents: { source: encodeDataUrl(Buffer.from(contents)) } };
}

/** The config without what only means something inside the cluster's store. */
function portable({ metadata: { name, annotations }, spec }: MachineConfig): MachineConfig {
  return { apiVersion: API_VERSION, kind: 'MachineConfig', metadata: { name, annotations }, spec };
}

function certificateFiles(controllerConfig: ControllerConfig | undefined): Spec3File[] {
  const bundles = {
    '/etc/kubernetes/kubelet-ca.crt': controllerConfig?.spec?.kubeAPIServerServingCAData,
    '/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem':
      controllerConfig?.spec?.cloudProviderCAData,
  };
  return Object.entries(bundles).flatMap(([path, data]) =>
    data ? [file(path, PUBLIC, Buffer.from(data, 'base64'))] : [],
  );
}

/** What the daemon, and a boot image's own first-boot service, read to learn which config the node was made from. */
function identityFiles({ version, ...input }: FirstBootInput, movedArguments: string[]): Spec3File[] {
  const rendered = withoutHost(input.rendered);
  const { name } = rendered.metadata;
  const annotations = {
    [NodeAnnotation.currentConfig]: name,
    [NodeAnnotation.desiredConfig]: name,
    [NodeAnnotation.firstPivotConfig]: name,
    [NodeAnnotation.state]: 'Done',
  };
  const kernelArguments = rendered.spec?.kernelArguments ?? [];
  const osSettings = {
    ...rendered.spec,
    config: { ignition: { version } },
    kernelArguments: [...kernelArguments, ...movedArguments.filter((item) => !kernelArguments.includes(item))],
  };
  const encapsulated = portable({ ...rendered, spec: osSettings });
  return [
    file('/etc/machine-config-daemon/node-annotations.json', PUBLIC, JSON.stringify(annotations)),
    file('/etc/mcs-machine-config-content.json', PRIVATE, JSON.stringify(portable(rendered))),
    file('/etc/ignition-machine-config-encapsulated.json', PUBLIC, JSON.stringify(encapsulated)),
  ];
}

/** Older specs have no field for kernel arguments. Those to add can travel with the OS settings instead. */
function splitOffKernelArguments(config: Spec3Config, version: string): { config: Spec3Config; moved: string[] } {
  const { kernelArguments, ...rest } = config;
  if (version >= FIRST_WITH_KERNEL_ARGUMENTS || kernelArguments?.shouldNotExist?.length) return { config, moved: [] };
  return { config: rest, moved: kernelArguments?.shouldExist ?? [] };
}

/** An added file replaces only the contents of one that the config has: its mode and owner are validated later. */
function withFiles(config: Spec3Config, added: Spec3File[]): Spec3Config {
  const files = new Map(config.storage?.files?.map((entry) => [entry.path, entry]));
  for (const entry of added) files.set(entry.path, { ...(files.get(entry.path) ?? entry), contents: entry.contents });
  return { ...config, storage: { ...config.storage, files: [...files.values()] } };
}

/** A daemon replaces what is in a link's place. Ignition would fail the boot instead, unless it is told to. */
function withLinksOverwriting(config: Spec3Config): Spec3Config {
  const links = config.storage?.links?.map((link) => ({ overwrite: true, ...link }));
  return links ? { ...config, storage: { ...config.storage, links } } : config;
}

/** The Ignition config for a new node. Throws UserError if that version cannot hold all of the rendered config. */
export function firstBootConfig(input: FirstBootInput): object {
  const parsed = required(parseIgnition(input.rendered.spec?.config ?? { ignition: { version: input.version } }));
  const { config, moved } = splitOffKernelArguments(required(toSpec3(parsed)), input.version);
  const managed = (path: string): boolean => config.storage?.files?.some((entry) => entry.path === path) ?? false;
  const credentials = input.kubeconfig ? [file('/etc/kubernetes/kubeconfig', PRIVATE, input.kubeconfig)] : [];
  const whole = withFiles(withLinksOverwriting(config), [
    ...certificateFiles(input.controllerConfig),
    ...identityFiles(input, moved),
    // A config's own kubeconfig stands: any other would be drift.
    ...credentials.filter(({ path }) => !managed(path)),
  ]);
  return required(convertIgnition({ major: 3, version: whole.ignition.version, config: whole }, input.version));
}
