/** A user's own change as a scenario for real nodes: it is applied, and then deleted, which must restore the nodes. */

import { quoted } from '../../../daemon/os/command.js';
import { isA } from '../../../shared/api/kinds.js';
import type { KubeObject } from '../../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../../shared/api/machine-config.js';
import { ControllerConfigs, MachineConfigs, Pools } from '../../../shared/api/resources.js';
import { isGeneratorObject } from '../../../shared/generators/objects.js';
import { knownFile } from '../../../shared/known-files/lookup.js';
import { ALL, type Scenario, type Step } from './scenario.js';

type Platform = 'kind' | 'vm';
type Fields = Record<string, unknown>;
type Paths = { path?: unknown }[] | undefined;

const COREOS = 'these nodes run Debian, and are not booted from an image';
const KERNEL = "kind's nodes share this machine's kernel and devices; try --vm";
/** Kinds of known files that would act on the machine that runs kind. */
const KERNEL_FILES = ['sysctl', 'modules', 'modprobe', 'udev', 'fstab'];

const SNAPSHOT = '/var/lib/mcfg-rehearsal';
/** mcfg's own records, and what the engine and the boot write anew. */
const NOT_COMPARED = ['/etc/machine-config-daemon', '/etc/hosts', '/etc/hostname', '/etc/resolv.conf', '/etc/.updated'];

/** Every path with its type, mode, owner and target, and every file's digest. */
function listing(paths: string[]): string {
  const roots = ['/etc', '/usr/local', '/opt', '/home', '/root', ...paths].map(quoted).join(' ');
  const pruned = NOT_COMPARED.map((path) => `-path ${path} -prune -o`).join(' ');
  return `{ find ${roots} -xdev ${pruned} -printf '%p %y %m %u:%g %l\\n' -type f -exec sha256sum {} + 2>/dev/null || true; } | sort -u`;
}

/** Takes out of the config what the platform cannot show, and says so for each part. */
function trim({ metadata, spec = {} }: MachineConfig, platform: Platform): string[] {
  const said: string[] = [];
  const drop = (owner: unknown, why: string, ...fields: string[]): void => {
    for (const field of fields) {
      const value = (owner as Fields | undefined)?.[field];
      if (value && value !== 'default' && JSON.stringify(value).length > 2)
        said.push(`${field} of ${metadata.name}: ${why}`);
      delete (owner as Fields | undefined)?.[field];
    }
  };
  drop(spec, COREOS, 'osImageURL', 'baseOSExtensionsContainerImage', 'extensions', 'kernelType', 'fips');
  if (platform === 'vm') return said;
  const { config, host } = spec as { config?: { storage?: Record<string, Paths> }; host?: Record<string, Paths> };
  drop(spec, KERNEL, 'kernelArguments');
  drop(config, KERNEL, 'kernelArguments');
  drop(host, KERNEL, 'sysctls', 'modules');
  for (const owner of [config?.storage, host])
    for (const field of ['files', 'links', 'edits']) {
      const entries = owner?.[field];
      if (!owner || !Array.isArray(entries)) continue;
      const shared = entries.filter(({ path }) => KERNEL_FILES.includes(knownFile(String(path))?.kind ?? ''));
      said.push(...shared.map(({ path }) => `${path} of ${metadata.name}: ${KERNEL}`));
      owner[field] = entries.filter((entry) => !shared.includes(entry));
    }
  return said;
}

function pathsIn({ spec }: MachineConfig): string[] {
  return [...JSON.stringify(spec ?? {}).matchAll(/"path":("\/(?:[^"\\]|\\.)*")/g)].map(([, path]) =>
    JSON.parse(path ?? ''),
  );
}

/** `notShown` names each part of the change that was left out, and why. */
export function rehearsalOf(input: KubeObject[], platform: Platform): { scenario: Scenario; notShown: string[] } {
  const objects = structuredClone(input).filter((object) => !isA(ControllerConfigs, object));
  const configs = objects.filter((object) => isA(MachineConfigs, object));
  const notShown = configs.flatMap((config) => trim(config, platform));
  if (objects.length < input.length) notShown.push(`the ControllerConfig: ${COREOS}`);
  const change = objects.filter((object) => isA(MachineConfigs, object) || isGeneratorObject(object));
  const pools = objects.filter((object) => isA(Pools, object));
  const custom = pools.filter(({ metadata }) => !['master', 'worker'].includes(metadata.name));
  const list = listing(configs.flatMap(pathsIn));
  // The pace is the simulator's to show. Here it would only make the run wait.
  const unpaced = pools.map(({ metadata: { name } }) => ({
    patchPool: { name, spec: { paused: false, rollout: { maintenanceWindows: null, soak: null, settle: null } } },
  }));
  const steps: Step[] = [
    ...unpaced,
    { expect: {} },
    { run: { node: ALL, script: `${list} >${SNAPSHOT}` } },
    { title: 'Apply the change', apply: change },
    { expect: { nodes: { [ALL]: { config: 'target' } } } },
    ...change.map(({ kind, metadata: { name, namespace } }, index) => ({
      ...(index === 0 && { title: 'Delete it, and compare each node with how it was' }),
      delete: [kind, namespace, name].filter(Boolean).join('/'),
    })),
    { expect: { nodes: { [ALL]: { commands: [{ script: `${list} | diff ${SNAPSHOT} -` }] } } } },
  ];
  const cluster = {
    os: 'debian',
    masters:
      platform === 'kind' || configs.some((config) => JSON.stringify(config.metadata.labels).includes('master'))
        ? 1
        : 0,
    nodes: 2,
    objects: objects.filter((object) => !change.includes(object)),
    machines: Object.fromEntries(
      custom.map(({ metadata, spec }) => [`${metadata.name}-0`, { labels: spec.nodeSelector?.matchLabels }]),
    ),
  };
  const description = 'The change rolled out, and deleting it restored every node';
  return { scenario: { name: 'change', description, cluster, steps }, notShown };
}
