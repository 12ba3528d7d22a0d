/** The disruption policy that would spare nodes a reboot, as an object that can be applied as it is. */
import { posix } from 'node:path';
import {
  type DisruptionAction,
  MACHINE_CONFIGURATION_NAME,
  type MachineConfiguration,
} from '../../shared/api/machine-configuration.js';
import { MachineConfigurations } from '../../shared/api/resources.js';
import type { Disk } from '../../shared/disk/model.js';
import { SYSTEMD_DIRECTORY } from '../../shared/disk/paths.js';
import type { ExplainedChange } from '../../shared/update/compare.js';
import type { PolicyAdvice } from './model.js';

/** The CRD's limit on each of a policy's lists. */
const MAX_ENTRIES = 50;

/** Services that take up a changed file when they restart. */
const SERVICES: [RegExp, string][] = [
  [/^\/etc\/chrony\.(?:conf$|d\/)/, 'chronyd.service'],
  [/^\/etc\/ssh\/sshd_config/, 'sshd.service'],
  [/^\/etc\/crio\/crio\.conf/, 'crio.service'],
  [/^\/etc\/kubernetes\/kubelet\.conf$/, 'kubelet.service'],
  [/^\/etc\/systemd\/journald\.conf/, 'systemd-journald.service'],
  [/^\/etc\/sysctl\.(?:conf$|d\/)/, 'systemd-sysctl.service'],
];

/** The changes of a pool that reboots only for want of a policy, and the disk that they lead to. */
export interface AvoidableReboot {
  pool: string;
  changes: ExplainedChange[];
  disk: Disk;
}

const restart = (serviceName: string): DisruptionAction => ({ type: 'Restart', restart: { serviceName } });

/** A restart fails for a unit that is gone, masked or a template, and would start one that is not meant to run. */
function canRestart(unit: string, { changes, disk }: AvoidableReboot): boolean {
  const { enabled, masked } = disk.units.get(unit) ?? {};
  const path = `${SYSTEMD_DIRECTORY}/${unit}`;
  const isPackaged = !disk.entries.has(path) && !changes.some((change) => change.path === path);
  return /[^@]\.(?:service|timer|socket|path)$/.test(unit) && !masked && (enabled ?? isPackaged);
}

function actionsForFile(path: string): DisruptionAction[] {
  const service = SERVICES.find(([pattern]) => pattern.test(path))?.[1];
  return [service ? restart(service) : { type: 'None' }];
}

/** Where there are too many, a directory stands for its files. Never one such as /etc, which holds much else. */
function pathsToCover(paths: string[], room: number): string[] {
  if (paths.length <= room) return paths;
  const grouped = paths.map((path) => (path.split('/').length > 3 ? posix.dirname(path) : path));
  return [...new Set(grouped)];
}

/** Undefined if there is nothing to avoid, or no policy could hold it all. */
export function advisePolicy(
  reboots: AvoidableReboot[],
  { spec }: Pick<MachineConfiguration, 'spec'> = {},
): PolicyAdvice | undefined {
  const uncovered = reboots.flatMap(({ changes }) => changes.filter(({ lacksPolicy }) => lacksPolicy));
  if (uncovered.length === 0) return undefined;
  // Applying a list replaces it, so the entries that the cluster has are repeated.
  const { files = [], units = [], ...rest } = spec?.nodeDisruptionPolicy ?? {};
  const paths = [...new Set(uncovered.flatMap(({ unit, path }) => (unit ? [] : path)))];
  const newFiles = pathsToCover(paths, MAX_ENTRIES - files.length).map((path) => ({
    path,
    actions: actionsForFile(paths.includes(path) ? path : `${path}/`),
  }));
  const newUnits = [...new Set(uncovered.flatMap(({ unit }) => unit ?? []))].map((name) => {
    const affected = reboots.filter(({ changes }) => changes.some(({ unit }) => unit === name));
    const restarts = affected.every((reboot) => canRestart(name, reboot)) ? [restart(name)] : [];
    return { name, actions: [{ type: 'DaemonReload' } as const, ...restarts] };
  });
  const lists = { files: [...files, ...newFiles], units: [...units, ...newUnits] };
  if (Object.values(lists).some(({ length }) => length > MAX_ENTRIES)) return undefined;

  const filled = Object.fromEntries(Object.entries(lists).filter(([, entries]) => entries.length > 0));
  const { apiVersion, kind } = MachineConfigurations;
  const entries = [...newFiles.map(({ path, actions }) => ({ name: path, actions })), ...newUnits];
  const serviceOf = ({ actions }: (typeof entries)[number]): string[] =>
    actions.flatMap((action) => (action.type === 'Restart' ? action.restart.serviceName : []));
  return {
    pools: [...new Set(reboots.map(({ pool }) => pool))],
    restarts: [...new Set(entries.flatMap(serviceOf))],
    onlyWritten: entries.filter((entry) => serviceOf(entry).length === 0).map(({ name }) => name),
    object: {
      apiVersion,
      kind,
      metadata: { name: MACHINE_CONFIGURATION_NAME },
      spec: { ...spec, nodeDisruptionPolicy: { ...filled, ...rest } },
    },
  };
}
