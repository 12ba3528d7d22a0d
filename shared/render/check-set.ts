import type { MachineConfig } from '../api/machine-config.js';
import type { MachineConfigPool } from '../api/pool.js';
import type { Diagnostic } from '../diagnostic.js';
import { harmsOfConfig, unlessInvalid } from '../disk/harm.js';
import { lostNodeUnits } from '../disk/losses.js';
import { SYSTEMD_DIRECTORY } from '../disk/paths.js';
import { emptyDisk, readDisk } from '../disk/read.js';
import { refusalsOf } from '../disk/refusals.js';
import { Findings, quote } from '../ignition/findings.js';
import type { HostFacts } from '../known-files/model.js';
import { warnOfHost } from './check-disk.js';
import { refuseHarm, runningConfigs } from './harm.js';
import { type Layer, readLayer } from './layer.js';
import { isGenerated } from './merge-os.js';
import { renderStack } from './render.js';
import { findShadowed } from './shadows.js';
import { BUILT_IN_ROLES, inferPools, isRenderedConfig, roleOf, selectSources } from './sources.js';
import { Stack } from './stack.js';

export interface SetOptions {
  /** Makes errors of the harms that a controller would refuse. Otherwise all are warnings. */
  refusesHarm?: boolean;
  /** What a pool's nodes run. Where that is not known, only what holds on every OS is reported. */
  hostOf?: (pool: MachineConfigPool) => HostFacts;
}

/**
 * The problems that only show in a merge: what a node would refuse or not load, clashes, a config that others override,
 * and one that no pool selects. It leaves out what `checkMachineConfig` finds, and merges the valid configs so that one
 * bad config hides nothing else.
 */
export function checkConfigSet(
  configs: readonly MachineConfig[],
  pools: readonly MachineConfigPool[],
  { refusesHarm, hostOf }: SetOptions = {},
): Diagnostic[] {
  const sources = configs.filter((config) => !isRenderedConfig(config));
  if (sources.length === 0) return configs.flatMap(checkRendered);
  const layers = new Map(sources.map((source) => [source, readLayer(source)]));
  const merged: Diagnostic[] = [];
  const merge = (pool: MachineConfigPool, selection: MachineConfig[]): Stack => {
    const valid = selection.flatMap((source) => layers.get(source) ?? []).filter(({ findings }) => !findings.failed);
    const stack = Stack.of(pool.metadata.name, valid);
    renderStack(stack, { pool, defaults: { osImage: '', extensionsImage: '' } });
    warnOfHost(stack, hostOf?.(pool));
    const found = { diagnostics: stack.diagnostics(), harms: stack.allHarms };
    merged.push(
      ...(refusesHarm ? refuseHarm(found, runningConfigs(pool, pools, configs)) : found.diagnostics).flatMap(
        allowForMissingConfigs,
      ),
    );
    return stack;
  };

  const selections = withBuiltInPools(pools, sources).map((pool) => [pool, selectSources(pool, sources)] as const);
  const stacks = selections.map(([pool, selection]) => merge(pool, selection));
  const selected = new Set(selections.flatMap(([, selection]) => selection));
  const unselected = sources.filter((source) => !selected.has(source));
  for (const source of unselected) merge({ metadata: source.metadata, spec: {} }, [source]);
  // A pool with an invalid source may lack a unit for that reason alone.
  const whole = stacks.filter(
    ({ layers, groups }, index) => layers.length + groups.length === selections[index]?.[1].length,
  );
  const withNodeUnits = stacks.filter(({ disk }) => lostNodeUnits(disk, emptyDisk()).length > 0);
  return [
    ...unselected.flatMap(reportUnselected),
    ...new Map(merged.map((diagnostic) => [JSON.stringify(diagnostic), diagnostic])).values(),
    ...findShadowed(stacks.flatMap((stack) => [stack, ...stack.groups])),
    ...whole.flatMap((stack) => findMissingUnits(stack, withNodeUnits)),
  ];
}

/** A repository often holds its custom pools, but not those that the cluster comes with. */
function withBuiltInPools(pools: readonly MachineConfigPool[], sources: MachineConfig[]): MachineConfigPool[] {
  const given = new Set(pools.map(({ metadata }) => metadata.name));
  const isMissing = ({ metadata: { name } }: MachineConfigPool): boolean =>
    BUILT_IN_ROLES.includes(name) && !given.has(name);
  return [...pools, ...inferPools(sources).filter(isMissing)];
}

/** Beside its sources, a rendered config would only repeat what is said of those. */
function checkRendered(config: MachineConfig): Diagnostic[] {
  const disk = unlessInvalid(() => readDisk(config));
  if (!disk) return [];
  const findings = new Findings();
  const spec = findings.root.at('spec');
  for (const { code, message, hint } of refusalsOf(disk)) spec.error(code, message, hint);
  for (const { code, message, hint } of harmsOfConfig(config, disk)) spec.warn(code, message, hint);
  return findings.diagnostics(config.metadata.name);
}

/** The set may be only part of a cluster's configs, and the contents of a file may come from the rest. */
function allowForMissingConfigs(diagnostic: Diagnostic): Diagnostic[] {
  if (diagnostic.code === 'empty-source') return [];
  if (diagnostic.code !== 'missing-source') return [diagnostic];
  const message = `${diagnostic.message}; the render fails unless another config of the pool gives one`;
  return [{ ...diagnostic, severity: 'warning', message }];
}

function reportUnselected(config: MachineConfig): Diagnostic[] {
  if (!config.metadata.name) return [];
  const findings = new Findings();
  const role = roleOf(config);
  const message = `no pool selects the config${role ? `, whose role is ${quote(role)}` : ''}, so it reaches no node`;
  findings.root.at('metadata').at('labels').warn('unselected-config', message);
  return findings.diagnostics(config.metadata.name);
}

/** A unit for the kubelet or the runtime that another pool gets from a config, and this one does not. */
function findMissingUnits(stack: Stack, stacks: Stack[]): Diagnostic[] {
  const givers = new Map<string, Layer>();
  for (const other of stacks) {
    for (const { unit } of lostNodeUnits(other.disk, stack.disk)) {
      const entry = other.units.get(unit) ?? other.paths.get(`${SYSTEMD_DIRECTORY}/${unit}`);
      const part = entry?.child('contents').parts[0];
      const giver = part && other.layerOf(part);
      if (giver && (other.pool === 'worker' || !givers.has(unit))) givers.set(unit, giver);
    }
  }
  const findings = new Findings();
  for (const [unit, giver] of givers) {
    const role = roleOf(giver.source);
    // A custom pool should select the worker configs. Any other unit that a user wrote may be meant for one pool alone.
    const isForgotten = role === 'worker' && !BUILT_IN_ROLES.includes(stack.pool);
    if (!isForgotten && !isGenerated(giver)) continue;
    const message = `pool ${stack.pool} has no ${unit}, which other pools get from ${giver.name}`;
    const hint = isForgotten
      ? 'select the role worker as well: matchExpressions with values [worker, ROLE]'
      : undefined;
    findings.root.at('spec').at('machineConfigSelector').warn('lost-node-unit', message, hint);
  }
  return findings.diagnostics(stack.pool);
}
