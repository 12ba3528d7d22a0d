/** A scenario file, as docs/simulator.md describes it. Each type is derived from the schema that checks it. */
import {
  COUNT as count,
  FLAG as flag,
  listOf,
  oneOf,
  type Schema,
  type TypeOf,
  TEXT as text,
} from '../../../daemon/records/format.js';
import { parseDuration } from '../../../shared/api/duration.js';
import type { KubeObject } from '../../../shared/api/kubernetes.js';
import { machineConfig } from '../base-objects.js';
import { PHASES } from '../history.js';
import { SYSTEMS } from '../setup/blueprint.js';

export const SCENARIO_VERSION = 1;
export const MAX_NODES = 5000;
export const NODE_FAULTS = [
  'powerCut',
  'daemonKill',
  'partition',
  'notReady',
  'diskPressure',
  'podsNotReady',
  'nodeDeleted',
  'failedBoot',
  'slowBoot',
  'blockedDrain',
  'handEdit',
] as const;
export const CLUSTER_FAULTS = ['controllerKill', 'apiServerRestart'] as const;
/** In place of a node's name: every node, and those that were given another config since the last expectation. */
export const [ALL, TOUCHED] = ['*', '*touched'];

export const FORMATS = {
  duration: {
    validate: (text: string) => parseDuration(text) !== undefined,
    wanted: 'a duration, such as 500ms or 1m30s',
  },
  time: {
    validate: (text: string) => /^\d{4}-\d\d-\d\dT.+(Z|[+-]\d\d:\d\d)$/.test(text) && !Number.isNaN(Date.parse(text)),
    wanted: 'a time with its offset, such as 2027-03-05T18:00:00Z',
  },
  label: { validate: /^[a-z0-9]([a-z0-9-]{0,50}[a-z0-9])?$/, wanted: 'lower-case letters, digits and dashes' },
};

type Fields = Record<string, Schema<unknown>>;
type Shape<F extends Fields> = { [Name in keyof F]: TypeOf<F[Name]> };

const textOrNull: Schema<string | null> = { type: ['string', 'null'] };
const upTo = (maximum: number): Schema<number> => ({ ...count, maximum });
const formatted = (format: keyof typeof FORMATS): Schema<string> => ({ type: 'string', format });
const [duration, label] = [formatted('duration'), formatted('label')];
const anyObject: Schema<object> = { type: 'object' };
const mapOf = <T>(values: Schema<T>): Schema<Record<string, T>> => ({ type: 'object', additionalProperties: values });

function record<F extends Fields, Required extends keyof F = never>(
  properties: F,
  ...required: Required[]
): Schema<Partial<Shape<F>> & Pick<Shape<F>, Required>> {
  return { type: 'object', properties, required, additionalProperties: false };
}

const metadata = record({ name: text, namespace: text, labels: mapOf(text), annotations: mapOf(text) }, 'name');
const wholeObject = record(
  { apiVersion: text, kind: text, metadata: { ...metadata, additionalProperties: true }, spec: anyObject },
  ...(['apiVersion', 'kind', 'metadata'] as const),
);
const sketch = record(
  {
    name: text,
    role: text,
    annotations: mapOf(text),
    files: mapOf(text),
    units: listOf(anyObject),
    kernelArguments: listOf(text),
    extensions: listOf(text),
    kernelType: text,
    osImageURL: text,
    host: anyObject,
    nodeSelector: anyObject,
  },
  'name',
);
/** A whole object, or a MachineConfig in short. */
export type Manifest = KubeObject | TypeOf<typeof sketch>;
const manifests = listOf<Manifest>({
  type: 'object',
  if: { anyOf: [{ required: ['kind'] }, { required: ['metadata'] }] },
  // biome-ignore lint/suspicious/noThenProperty: JSON Schema's keyword
  then: { ...wholeObject, additionalProperties: true },
  else: sketch,
});

const machine = record({
  labels: mapOf(text),
  annotations: mapOf(text),
  managed: flag,
  currentConfig: text,
  desiredConfig: text,
  state: oneOf('Done', 'Working', 'Degraded', 'Unreconcilable'),
  disk: text,
  cordoned: flag,
  osTool: oneOf('rpm-ostree', 'bootc', 'ostree', 'grub', 'none'),
});

const cluster = record({
  nodes: upTo(MAX_NODES),
  masters: upTo(MAX_NODES),
  os: oneOf(...SYSTEMS),
  start: formatted('time'),
  bootTime: duration,
  defaults: record({ soak: duration, healthTimeout: duration }),
  chartNamespace: label,
  objects: manifests,
  pools: mapOf(anyObject),
  machines: mapOf(machine),
  workloads: listOf(
    record({ name: label, replicas: upTo(MAX_NODES), minAvailable: count, nodes: listOf(text) }, 'name', 'replicas'),
  ),
  daemonSets: listOf(label),
});

const poolExpectation = record({ updated: count, degraded: flag, says: listOf(text), specVersion: text });
const nodeExpectation = record({
  phase: oneOf(...PHASES),
  config: oneOf('initial', 'target'),
  cordoned: flag,
  files: mapOf(textOrNull),
  kernelArguments: mapOf(flag),
  commands: listOf(record({ script: text, succeeds: flag, prints: text }, 'script')),
  sshLogin: record({ user: text, accepted: flag }, 'user', 'accepted'),
});
const expectation = record({
  atOnce: flag,
  converged: flag,
  problem: text,
  reboots: count,
  serviceActions: count,
  touched: count,
  pools: mapOf(poolExpectation),
  nodes: mapOf(nodeExpectation),
});

const fault = record(
  {
    type: oneOf(...NODE_FAULTS, ...CLUSTER_FAULTS),
    node: text,
    for: duration,
    path: text,
    contents: text,
    mode: upTo(0o7777),
    remove: flag,
  },
  'type',
);

export const ACTIONS = {
  apply: { ...manifests, minItems: 1 },
  delete: text,
  replace: text,
  recreate: text,
  patchPool: record({ name: text, spec: anyObject }, 'name', 'spec'),
  patchNode: record({ name: text, labels: mapOf(textOrNull), annotations: mapOf(textOrNull) }, 'name'),
  addNode: record({ name: text, roles: listOf(label), tainted: { type: 'boolean' } }, 'name'),
  removeNode: text,
  pause: text,
  resume: text,
  cordon: text,
  uncordon: text,
  repair: text,
  run: record({ node: text, script: text }, 'node', 'script'),
  mcfg: listOf(text),
  fault,
  endFaults: oneOf(true),
  settle: oneOf(true),
  expect: expectation,
};

/** Exactly one action, which `when` and then `after` put off. */
const step = record({
  title: text,
  after: duration,
  when: record({ phase: oneOf(...PHASES), node: text }, 'phase'),
  ...ACTIONS,
});

export const SCENARIO_SCHEMA = record(
  { version: oneOf(SCENARIO_VERSION), description: text, cluster, steps: listOf(step) },
  'version',
);

export type Fault = TypeOf<typeof fault>;
export type NodeExpectation = TypeOf<typeof nodeExpectation>;
export type PoolExpectation = TypeOf<typeof poolExpectation>;
export type Expectation = TypeOf<typeof expectation>;
export type Step = TypeOf<typeof step>;

export interface Scenario {
  name: string;
  description?: string;
  cluster: TypeOf<typeof cluster>;
  steps: Step[];
}

export const milliseconds = (duration: string | undefined): number => parseDuration(duration ?? '0') ?? 0;

export function objectOf(manifest: Manifest): KubeObject {
  if ('metadata' in manifest) return manifest;
  const { name, ...sketch } = manifest;
  return machineConfig(name, sketch);
}
