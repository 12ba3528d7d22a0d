import type { SchemaObject } from 'ajv';
import { parseDuration } from '../../../shared/api/duration.js';
import { DECLARED_KINDS } from '../harness/store.js';
import { PHASES } from '../history.js';
import { SYSTEMS } from '../setup/blueprint.js';
import { CLUSTER_FAULTS, NODE_FAULTS, SCENARIO_VERSION } from './scenario.js';

export const MAX_NODES = 5000;

export const FORMATS = {
  duration: {
    validate: (text: string) => parseDuration(text) !== undefined,
    wanted: 'a duration, such as 500ms or 1m30s',
  },
  label: { validate: /^[a-z0-9]([a-z0-9-]{0,50}[a-z0-9])?$/, wanted: 'lower-case letters, digits and dashes' },
};

const text = { type: 'string' };
const textOrNull = { type: ['string', 'null'] };
const flag = { type: 'boolean' };
const count = { type: 'integer', minimum: 0 };
const nodeCount = { ...count, maximum: MAX_NODES };
const duration = { type: 'string', format: 'duration' };
const label = { type: 'string', format: 'label' };
const anyObject = { type: 'object' };
const oneOf = (values: readonly unknown[]): SchemaObject => ({ enum: values });
const listOf = (items: SchemaObject): SchemaObject => ({ type: 'array', items });
const mapOf = (values: SchemaObject): SchemaObject => ({ type: 'object', additionalProperties: values });
const record = (properties: Record<string, SchemaObject>, ...required: string[]): SchemaObject => ({
  type: 'object',
  properties,
  required,
  additionalProperties: false,
});

const wholeObject = {
  type: 'object',
  properties: {
    apiVersion: oneOf([...new Set(DECLARED_KINDS.map(({ apiVersion }) => apiVersion))]),
    kind: oneOf([...new Set(DECLARED_KINDS.map(({ kind }) => kind))]),
    metadata: {
      type: 'object',
      properties: { name: text, labels: mapOf(text), annotations: mapOf(text) },
      required: ['name'],
    },
    spec: anyObject,
  },
  required: ['apiVersion', 'kind', 'metadata', 'spec'],
};
const sketch = record(
  {
    name: text,
    role: text,
    files: mapOf(text),
    units: listOf(anyObject),
    kernelArguments: listOf(text),
    extensions: listOf(text),
    kernelType: text,
    osImageURL: text,
  },
  'name',
);
const manifests = listOf({
  type: 'object',
  if: { anyOf: [{ required: ['kind'] }, { required: ['metadata'] }] },
  // biome-ignore lint/suspicious/noThenProperty: JSON Schema's keyword
  then: wholeObject,
  else: sketch,
});

const machine = record({
  labels: mapOf(text),
  annotations: mapOf(text),
  managed: flag,
  currentConfig: text,
  desiredConfig: text,
  state: oneOf(['Done', 'Working', 'Degraded', 'Unreconcilable']),
  disk: text,
  cordoned: flag,
  osTool: oneOf(['rpm-ostree', 'bootc', 'ostree', 'grub', 'none']),
});

const cluster = record({
  nodes: nodeCount,
  masters: nodeCount,
  os: oneOf(SYSTEMS),
  bootTime: duration,
  objects: manifests,
  pools: mapOf(anyObject),
  machines: mapOf(machine),
  workloads: listOf(
    record({ name: label, replicas: nodeCount, minAvailable: count, nodes: listOf(text) }, 'name', 'replicas'),
  ),
  daemonSets: listOf(label),
});

const expectation = record({
  atOnce: flag,
  converged: flag,
  problem: text,
  reboots: count,
  serviceActions: count,
  touched: count,
  pools: mapOf(record({ updated: count, degraded: flag, says: listOf(text), specVersion: text })),
  nodes: mapOf(
    record({
      phase: oneOf(PHASES),
      config: oneOf(['initial', 'target']),
      cordoned: flag,
      files: mapOf(textOrNull),
      kernelArguments: mapOf(flag),
      commands: listOf(record({ script: text, succeeds: flag, prints: text }, 'script')),
      sshLogin: record({ user: text, accepted: flag }, 'user', 'accepted'),
    }),
  ),
});

const fault = record(
  {
    type: oneOf([...NODE_FAULTS, ...CLUSTER_FAULTS]),
    node: text,
    for: duration,
    path: text,
    contents: text,
    mode: { ...count, maximum: 0o7777 },
    remove: flag,
  },
  'type',
);

export const ACTIONS = {
  apply: { ...manifests, minItems: 1 },
  delete: text,
  patchPool: record({ name: text, spec: anyObject }, 'name', 'spec'),
  patchNode: record({ name: text, labels: mapOf(textOrNull), annotations: mapOf(textOrNull) }, 'name'),
  addNode: record({ name: text, roles: listOf(label) }, 'name'),
  removeNode: text,
  resume: text,
  cordon: text,
  uncordon: text,
  repair: text,
  run: record({ node: text, script: text }, 'node', 'script'),
  mcfg: listOf(text),
  fault,
  endFaults: oneOf([true]),
  settle: oneOf([true]),
  expect: expectation,
};

const step = record({
  title: text,
  after: duration,
  when: record({ phase: oneOf(PHASES), node: text }, 'phase'),
  ...ACTIONS,
});

export const SCENARIO_SCHEMA = record(
  { version: oneOf([SCENARIO_VERSION]), description: text, cluster, steps: listOf(step) },
  'version',
);
