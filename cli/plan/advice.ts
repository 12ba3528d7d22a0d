/** The disruption policy that would spare nodes a reboot. It is offered only where it is known to put the change in force. */
import {
  type DisruptionAction,
  MACHINE_CONFIGURATION_NAME,
  type MachineConfiguration,
} from '../../shared/api/machine-configuration.js';
import { MachineConfigurations } from '../../shared/api/resources.js';
import type { Disk } from '../../shared/disk/model.js';
import { SYSTEMD_DIRECTORY } from '../../shared/disk/paths.js';
import { readUnitSettings } from '../../shared/disk/unit-loading.js';
import { actionsThatApply } from '../../shared/known-files/lookup.js';
import type { OsFamily } from '../../shared/known-files/model.js';
import { KNOWN_FILES } from '../../shared/known-files/table.js';
import type { ExplainedChange } from '../../shared/update/compare.js';
import { printable } from '../output/text.js';
import type { PolicyAdvice } from './model.js';

/** The CRD's limit on each of a policy's lists. */
const MAX_ENTRIES = 50;
/** What upstream's CRD allows in a policy. It leaves out templates and their instances. */
const SERVICE_NAME = /^[\w:.\\-]+\.service$/;

/** The changes of a pool that reboots only for want of a policy. */
export interface AvoidableReboot {
  pool: string;
  changes: ExplainedChange[];
  from: Disk;
  to: Disk;
  os?: OsFamily;
}

const serviceOf = (action: DisruptionAction): string[] => {
  if (action.type === 'Reload') return [action.reload.serviceName];
  return action.type === 'Restart' ? [action.restart.serviceName] : [];
};

/** The OS's own services that are known to take a restart well. */
const KNOWN_SERVICES = KNOWN_FILES.flatMap(({ effect }) => effect?.actions ?? []).flatMap(serviceOf);

/** Settings by which a unit's start or stop is a one-time act, such as a first boot's set-up or a shutdown hook. */
const ONE_TIME_ACT = [
  /^Service\.(?:Type=oneshot|RemainAfterExit=(?:yes|true|on|1))$/i,
  /^Unit\.(?:(?:Condition|Assert)(?:FirstBoot=|\w+=\|?!)|DefaultDependencies=(?:no|false|off|0)|RefuseManual|SuccessAction=|FailureAction=)/i,
  /^(?:Unit|Install)\.\w+=.*\b(?:shutdown|reboot|halt|poweroff|kexec|final|umount|sleep|suspend|hibernate|first-boot-complete)\.target/,
];

function textAt({ entries }: Disk, path: string): string {
  const entry = entries.get(path);
  return entry?.kind === 'file' ? entry.contents.toString() : '';
}

/** A restart puts a change in force only for a service that runs all the time, and it would start any other. */
function actionsForUnit(unit: string, { from, to }: AvoidableReboot): DisruptionAction[] | undefined {
  const { enabled, masked } = to.units.get(unit) ?? {};
  const path = `${SYSTEMD_DIRECTORY}/${unit}`;
  const runs = KNOWN_SERVICES.includes(unit) ? enabled !== false : enabled && textAt(to, path) !== '';
  if (!SERVICE_NAME.test(unit) || masked || !runs) return undefined;
  const isOneTime = (disk: Disk): boolean => {
    const paths = [...disk.entries.keys()].filter((each) => each === path || each.startsWith(`${path}.d/`)).sort();
    return [...readUnitSettings(paths.map((each) => textAt(disk, each)))].some(([key, values]) =>
      values.some((value) => ONE_TIME_ACT.some((pattern) => pattern.test(`${key}=${value}`))),
    );
  };
  if (isOneTime(from) || isOneTime(to)) return undefined;
  return [{ type: 'DaemonReload' }, { type: 'Restart', restart: { serviceName: unit } }];
}

function actionsForFile(
  { kind, path }: ExplainedChange,
  { from, to, os }: AvoidableReboot,
): DisruptionAction[] | undefined {
  const [before = [], after] = [from, to].map((disk) =>
    [...textAt(disk, path).matchAll(/^[ \t]*([^\s#;=][^\n=]*)/gm)].map(([, name = '']) => name.trim()),
  );
  const kept = new Set(after);
  const removesSetting = before.some((name) => !kept.has(name));
  return kind === 'file' ? actionsThatApply(path, removesSetting, os) : undefined;
}

/** Each path and unit with its actions. Undefined unless all are known, since one change that reboots is enough. */
function entriesFor(reboots: AvoidableReboot[]): Map<string, DisruptionAction[]> | undefined {
  const entries = new Map<string, DisruptionAction[]>();
  for (const reboot of reboots) {
    for (const change of reboot.changes.filter(({ lacksPolicy }) => lacksPolicy)) {
      const name = change.unit ?? change.path;
      const actions = change.unit ? actionsForUnit(name, reboot) : actionsForFile(change, reboot);
      // A policy holds for every pool, so they must agree.
      if (!actions || JSON.stringify(entries.get(name) ?? actions) !== JSON.stringify(actions)) return undefined;
      if (entries.set(name, actions).size > 2 * MAX_ENTRIES) return undefined;
    }
  }
  return entries;
}

function isPrintable(value: unknown): boolean {
  return typeof value === 'string' ? printable(value) === value : Object.values(value ?? {}).every(isPrintable);
}

/** Undefined if there is nothing to avoid, or no policy is known to do it. */
export function advisePolicy(
  reboots: AvoidableReboot[],
  { spec }: Pick<MachineConfiguration, 'spec'> = {},
): PolicyAdvice | undefined {
  const entries = [...(entriesFor(reboots) ?? [])];
  // Applying a list replaces it, so the entries that the cluster has are repeated.
  const { files = [], units = [], ...rest } = spec?.nodeDisruptionPolicy ?? {};
  const lists = Object.entries({
    files: [...files, ...entries.flatMap(([path, actions]) => (path.startsWith('/') ? { path, actions } : []))],
    units: [...units, ...entries.flatMap(([name, actions]) => (name.startsWith('/') ? [] : { name, actions }))],
  }).filter(([, list]) => list.length > 0);
  const { apiVersion, kind } = MachineConfigurations;
  const nodeDisruptionPolicy = { ...Object.fromEntries(lists), ...rest };
  const object = {
    apiVersion,
    kind,
    metadata: { name: MACHINE_CONFIGURATION_NAME },
    spec: { ...spec, nodeDisruptionPolicy },
  };
  // What has to be escaped in the output could not be pasted from it.
  if (entries.length === 0 || lists.some(([, { length }]) => length > MAX_ENTRIES) || !isPrintable(object))
    return undefined;
  return {
    pools: [...new Set(reboots.map(({ pool }) => pool))],
    restarts: [...new Set(entries.flatMap(([, actions]) => actions.flatMap(serviceOf)))],
    onlyWritten: entries.flatMap(([name, actions]) => (actions.flatMap(serviceOf).length > 0 ? [] : name)),
    object,
  };
}
