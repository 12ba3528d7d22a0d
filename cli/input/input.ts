import type { ControllerConfig } from '../../shared/api/controller-config.js';
import { groupByKind, type ObjectsByKind } from '../../shared/api/kinds.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import type { MachineConfiguration } from '../../shared/api/machine-configuration.js';
import { type Diagnostic, describeDiagnostic, isError } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { isGeneratorObject, labelOf } from '../../shared/generators/objects.js';
import { printable } from '../output/text.js';
import { locateAt, type Origin } from './origin.js';
import { describeFile, describeObject, joinRepeats, type Unevaluated, type UnevaluatedFile } from './unevaluated.js';

export interface Entry {
  object: KubeObject;
  origin?: Origin;
  /** A MachineConfig whose redacted parts now hold placeholders. */
  redacted?: boolean;
  /** A MachineConfig that was made here, around a bare Ignition config. */
  bare?: boolean;
  /** A MachineConfig that was made here, from a Butane file. */
  isButane?: boolean;
  /** The Policy or Template that it was taken from. */
  embeddedIn?: KubeObject;
}

/** The objects of some files, a dump or a cluster. A fragment with no name has the name ''. */
export interface Input extends ObjectsByKind {
  controllerConfig?: ControllerConfig;
  configuration?: MachineConfiguration;
  /** What generators may read: all but configs, pools, nodes and workloads. */
  others: KubeObject[];
  /** Of a live cluster: the generators' kinds that were listed in full, so that a missing object is a deleted one. */
  listed?: string[];
  /** Everything that was read, in order, with objects that a later one of the same name replaced. */
  entries: Entry[];
  redacted: Set<MachineConfig>;
  unevaluated: Unevaluated[];
  /** The files of a directory that have nothing to do with nodes, and hold no Kubernetes objects as they stand. */
  passedOver: string[];
  /** Problems in reading, with their file and line. */
  diagnostics: Diagnostic[];
  /** Adds the file and line. The object is found by the diagnostic's `config` unless it is given. */
  locate(diagnostic: Diagnostic, object?: KubeObject): Diagnostic;
}

export function identityOf({ apiVersion, kind, metadata }: KubeObject): string {
  return `${apiVersion} ${kind} ${metadata.namespace ?? ''}/${metadata.name}`;
}

/** A later object replaces an earlier one of the same name, as it does in `kubectl apply`. */
export function collectInput(
  entries: Entry[],
  diagnostics: Diagnostic[] = [],
  files: UnevaluatedFile[] = [],
  passedOver: string[] = [],
): Input {
  const latest = new Map(entries.map(({ object }) => [object.metadata.name ? identityOf(object) : object, object]));
  const kinds = groupByKind([...latest.values()]);
  const { configs, pools } = kinds;
  const claimed = new Set<KubeObject>([configs, pools, kinds.nodes, kinds.machineConfigNodes, kinds.pods].flat());
  const origins = new Map(entries.map(({ object, origin }) => [object, origin]));
  const others = [...latest.values()].filter((object) => !claimed.has(object));
  const byName = new Map<string | undefined, KubeObject>([
    ...[...pools, ...configs].map((object) => [object.metadata.name, object] as const),
    ...others.filter(isGeneratorObject).map((object) => [labelOf(object), object] as const),
  ]);
  const onlyFragment = configs.filter(({ metadata }) => !metadata.name).length === 1 ? '' : undefined;
  return {
    ...kinds,
    controllerConfig: kinds.controllerConfigs[0],
    configuration: kinds.configurations[0],
    others,
    entries,
    redacted: new Set(entries.filter(({ redacted }) => redacted).map(({ object }) => object)),
    unevaluated: joinRepeats([
      ...entries.flatMap(({ object, origin }) => describeObject(identityOf(object), object, origin) ?? []),
      ...files.map(describeFile),
    ]),
    passedOver,
    diagnostics,
    locate: (diagnostic, object = byName.get(diagnostic.config ?? (diagnostic.path && onlyFragment))) =>
      locateAt(object && origins.get(object), diagnostic),
  };
}

export function placeOf({ file, line }: Pick<Diagnostic, 'file' | 'line'>): string | undefined {
  return file && line ? `${file}:${line}` : file;
}

/** For a command that cannot go on with part of its input. */
export function requireReadable(input: Input): Input {
  const errors = input.diagnostics.filter(isError);
  if (errors.length === 0) return input;
  const lines = errors.slice(0, 10).map((error) => printable(`${placeOf(error)}: ${describeDiagnostic(error)}`));
  throw new UserError(lines.join('\n  '));
}
