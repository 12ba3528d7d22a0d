import { CONTROLLER_CONFIG_NAME, type ControllerConfig } from '../../shared/api/controller-config.js';
import type { KubeObject, Node, Pod, PodDisruptionBudget } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import type { MachineConfigNode } from '../../shared/api/machine-config-node.js';
import { MACHINE_CONFIGURATION_NAME, type MachineConfiguration } from '../../shared/api/machine-configuration.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import * as resources from '../../shared/api/resources.js';
import { type Diagnostic, describeDiagnostic, isError } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';

/** Where an object was written. */
export interface Origin {
  file: string;
  lineOf(path: string[]): number | undefined;
}

export interface Entry {
  object: KubeObject;
  origin?: Origin;
  /** A MachineConfig whose redacted parts now hold placeholders. */
  redacted?: boolean;
  /** A MachineConfig that was made here, around a bare Ignition config. */
  bare?: boolean;
}

/** The objects of some files, a dump or a cluster. A fragment with no name has the name ''. */
export interface Input {
  configs: MachineConfig[];
  pools: MachineConfigPool[];
  nodes: Node[];
  machineConfigNodes: MachineConfigNode[];
  controllerConfig?: ControllerConfig;
  configuration?: MachineConfiguration;
  pods: Pod[];
  budgets: PodDisruptionBudget[];
  others: KubeObject[];
  /** Everything that was read, in order, with objects that a later one of the same name replaced. */
  entries: Entry[];
  redacted: Set<MachineConfig>;
  /** Problems in reading, with their file and line. */
  diagnostics: Diagnostic[];
  /** Adds the file and line. The object is found by the diagnostic's `config` unless it is given. */
  locate(diagnostic: Diagnostic, object?: KubeObject): Diagnostic;
}

export function identityOf({ apiVersion, kind, metadata }: KubeObject): string {
  return `${apiVersion} ${kind} ${metadata.namespace ?? ''}/${metadata.name}`;
}

export function isA<T extends KubeObject>(
  { apiVersion, kind }: resources.Resource<T>,
  object: KubeObject,
): object is T {
  return object.kind === kind && object.apiVersion === apiVersion;
}

/** `a.b[0]["c.d"]` as its steps. */
function stepsOf(path: string): string[] {
  return [...path.matchAll(/\["([^"]*)"\]|[^.[\]]+/g)].map(([step, quoted]) => quoted ?? step);
}

export function locateAt(origin: Origin | undefined, diagnostic: Diagnostic): Diagnostic {
  if (!origin || diagnostic.file) return diagnostic;
  return { ...diagnostic, file: origin.file, line: origin.lineOf(stepsOf(diagnostic.path ?? '')) };
}

/** A later object replaces an earlier one of the same name, as it does in `kubectl apply`. */
export function collectInput(entries: Entry[], diagnostics: Diagnostic[] = []): Input {
  const latest = new Map(entries.map(({ object }) => [object.metadata.name ? identityOf(object) : object, object]));
  const unclaimed = new Set(latest.values());
  const claim = <T extends KubeObject>(resource: resources.Resource<T>, name?: string): T[] =>
    [...unclaimed]
      .filter((object): object is T => isA(resource, object) && (!name || object.metadata.name === name))
      .filter((object) => unclaimed.delete(object));
  const [configs, pools] = [claim(resources.MachineConfigs), claim(resources.Pools)];
  const origins = new Map(entries.map(({ object, origin }) => [object, origin]));
  const byName = new Map<string | undefined, KubeObject>(
    [...pools, ...configs].map((object) => [object.metadata.name, object]),
  );
  const onlyFragment = configs.filter(({ metadata }) => !metadata.name).length === 1 ? '' : undefined;
  return {
    configs,
    pools,
    nodes: claim(resources.Nodes),
    machineConfigNodes: claim(resources.MachineConfigNodes),
    controllerConfig: claim(resources.ControllerConfigs, CONTROLLER_CONFIG_NAME)[0],
    configuration: claim(resources.MachineConfigurations, MACHINE_CONFIGURATION_NAME)[0],
    pods: claim(resources.Pods),
    budgets: claim(resources.Budgets),
    others: [...unclaimed],
    entries,
    redacted: new Set(entries.filter(({ redacted }) => redacted).map(({ object }) => object)),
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
  const lines = errors.slice(0, 10).map((error) => `${placeOf(error)}: ${describeDiagnostic(error)}`);
  throw new UserError(lines.join('\n  '));
}
