/**
 * What upstream's daemon does between two rendered configs. It compares the configs' entries as they are written, where
 * mcfg compares the disks that they describe, so the same bytes in another form are a change to it.
 */
import { isDeepStrictEqual } from 'node:util';
import type { MachineConfig, MachineConfigSpec } from '../api/machine-config.js';
import type { NodeDisruptionPolicy } from '../api/machine-configuration.js';
import { sshKeysPath } from '../disk/paths.js';
import { readDisk } from '../disk/read.js';
import type { Spec3Config } from '../ignition/types.js';
import { diffDisks } from '../update/diff.js';
import type { Change, UpdatePlan } from '../update/model.js';
import { planChanges } from '../update/plan.js';
import { registriesRisk } from '../update/registries.js';
import { readAsUpstream } from './refusals.js';
import { policyIn } from './releases.js';

/** In `Change.fields`: the entry is written in another way, and means the same. */
export const REWRITTEN = 'encoding';

const OS_FIELDS = {
  osImageURL: ['osImage', ''],
  kernelType: ['kernelType', 'default'],
  kernelArguments: ['kernelArguments', []],
  extensions: ['extensions', []],
  fips: ['fips', false],
} as const;

function differing<T>(keyOf: (item: T) => string, from: T[] = [], to: T[] = []): [string, Change['change']][] {
  const [before, after] = [from, to].map((items) => new Map(items.map((item) => [keyOf(item), item])));
  return [...new Set([...from, ...to].map(keyOf))]
    .sort()
    .filter((key) => !isDeepStrictEqual(before?.get(key), after?.get(key)))
    .map((key) => [key, !before?.has(key) ? 'added' : after?.has(key) ? 'modified' : 'removed']);
}

function changesOf(from: MachineConfig, to: MachineConfig, real: Change[]): Change[] {
  const [before = {}, after = {}]: Partial<Spec3Config>[] = [from, to].map((config) => readAsUpstream(config) ?? {});
  const byPath = new Map(real.map((change) => [change.path, change]));
  const byUnit = new Map<string | undefined, Change[]>();
  for (const change of real.filter(({ unit }) => unit))
    byUnit.set(change.unit, [...(byUnit.get(change.unit) ?? []), change]);
  const fields = [REWRITTEN];

  const files = differing(({ path }) => path, before.storage?.files, after.storage?.files).map(
    ([path, change]): Change => {
      const found = byPath.get(path);
      return found
        ? { kind: 'file', path, change, ...(found.fields && { fields: found.fields }) }
        : { kind: 'file', path, change, fields };
    },
  );
  const units = differing(({ name }) => name, before.systemd?.units, after.systemd?.units).flatMap(
    ([unit, change]): Change[] => byUnit.get(unit) ?? [{ kind: 'unit', path: unit, unit, change, fields }],
  );
  const accounts = real.filter(({ user }) => user);
  if (accounts.length === 0 && !isDeepStrictEqual(before.passwd, after.passwd)) {
    accounts.push({ kind: 'sshKeys', path: sshKeysPath('core'), user: 'core', change: 'modified', fields });
  }
  const settings = Object.entries(OS_FIELDS).flatMap(([path, [kind, unset]]): Change[] => {
    const [was, is] = [from, to].map(({ spec }) => spec?.[path as keyof MachineConfigSpec] || unset);
    return isDeepStrictEqual(was, is) ? [] : [byPath.get(path) ?? { kind, path, change: 'modified', fields }];
  });
  return [...files, ...units, ...accounts, ...settings];
}

/** For two configs that `upstreamIrreconcilable` passes. Upstream repeats an action for each change; this lists it once. */
export function planUpstreamUpdate(
  from: MachineConfig,
  to: MachineConfig,
  { policy, release }: { policy?: NodeDisruptionPolicy; release?: string } = {},
): UpdatePlan {
  const [before, after] = [readDisk(from), readDisk(to)];
  const changes = changesOf(from, to, diffDisks(before, after));
  const plan = planChanges(changes, () => registriesRisk(before, after), { policy: policyIn(policy, release) });
  const rewritten = changes.filter(({ fields }) => fields?.includes(REWRITTEN));
  const notes = rewritten.map(
    ({ path }) => `${path} is only written in another way, which upstream takes for a change`,
  );
  return { ...plan, causes: [...plan.causes, ...notes] };
}
