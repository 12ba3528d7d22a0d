import { createHash } from 'node:crypto';
import { ALLOW_ANNOTATION } from '../api/allow.js';
import type { Group, MachineConfig, MachineConfigSpec } from '../api/machine-config.js';
import { API_VERSION, ConfigAnnotation } from '../api/names.js';
import type { MachineConfigPool } from '../api/pool.js';
import type { Diagnostic } from '../diagnostic.js';
import { quote } from '../ignition/findings.js';
import { compact } from '../ignition/json.js';
import type { MergeNode } from '../ignition/merge.js';
import { CONFIG_LIMITS } from '../limits.js';
import { mergeHost } from '../node/merge-host.js';
import { referencesIn } from '../node/values.js';
import { checkDisk } from './check-disk.js';
import { writeGoYaml } from './go-yaml.js';
import type { Harm } from './harm.js';
import { type Layer, readLayer } from './layer.js';
import { mergeIgnition } from './merge-ignition.js';
import { mergeOsSettings, type ReleaseDefaults, settersOf } from './merge-os.js';
import { Provenance } from './provenance.js';
import { selectSources } from './sources.js';
import { type MergedSpec, Stack } from './stack.js';

export interface RenderRequest {
  pool: MachineConfigPool;
  /** All of them: the pool selects its own. None is modified. */
  configs: readonly MachineConfig[];
  defaults: ReleaseDefaults;
  /** The controller's version, for the annotation that `kubectl get mc` shows. */
  generatedBy?: string;
  /** The largest rendered config to accept, as JSON. By default, what etcd takes. */
  maxBytes?: number;
}

export interface RenderResult {
  /** Absent if any diagnostic is an error. */
  rendered?: MachineConfig;
  /** In merge order. */
  sources: MachineConfig[];
  provenance: Provenance;
  diagnostics: Diagnostic[];
  /** The warnings that foretell harm. The controller refuses those that would be new to the pool's nodes. */
  harms: Harm[];
}

/** Merges the configs that a pool selects into its rendered config. */
export function renderPool({ configs, ...request }: RenderRequest): RenderResult {
  const sources = selectSources(request.pool, configs);
  const layers = sources.map(readLayer);
  const valid = layers.filter(({ findings }) => !findings.failed);
  const stack = Stack.of(request.pool.metadata.name, valid);
  const rendered = valid.length === layers.length ? renderStack(stack, request) : undefined;
  const ofSources = layers.flatMap(({ findings, name, source }) => findings.diagnostics(name, source));
  return {
    ...(rendered && !stack.failed ? { rendered } : {}),
    sources,
    provenance: new Provenance(stack.groups.length > 0 ? new Stack(stack.pool, valid) : stack),
    diagnostics: withoutSuperseded(ofSources, stack.diagnostics()),
    harms: stack.allHarms,
  };
}

function mergeSpec(stack: Stack, pool: MachineConfigPool, defaults: ReleaseDefaults): MergedSpec {
  const host = mergeHost(stack.layers.map(({ spec, config }) => ({ host: spec.host, config })));
  stack.spec = { ...mergeOsSettings(stack, defaults), config: mergeIgnition(stack), ...(host && { host }) };
  checkDisk(stack.spec, stack, pool);
  return stack.spec;
}

/** A group stays unmerged in the rendered config, since a node may be in any number of them. It is merged here to be judged. */
function groupOf(stack: Stack, pool: MachineConfigPool, defaults: ReleaseDefaults): Group {
  mergeSpec(stack, pool, defaults);
  const { name, spec, parsed, config } = stack.layers.at(-1) as Layer;
  return compact({ ...spec, name, config: parsed && config, host: mergeHost([{ host: spec.host }]) });
}

/** A text may use a value that any config of the pool defines. A node that lacks that config refuses the text. */
function checkValueNames(stack: Stack): void {
  const layers = [...stack.layers, ...stack.groups.flatMap((group) => group.layers.slice(-1))];
  const defined = new Set(layers.flatMap(({ spec }) => Object.keys(spec.host?.values ?? {})));
  for (const layer of layers) {
    for (const { name, list, index, field } of referencesIn(layer.spec.host).filter(({ name }) => !defined.has(name))) {
      const place = stack.placeOf(layer).at('spec').at('host').at(list).at(index).at(field);
      place.error('unknown-value', `no config of pool ${stack.pool} defines the value ${quote(name)}`);
    }
  }
}

/** Renders whatever the merge holds. The result is valid only if `stack.failed` is false afterwards. */
export function renderStack(stack: Stack, request: Omit<RenderRequest, 'configs'>): MachineConfig {
  const { pool, defaults, generatedBy, maxBytes = CONFIG_LIMITS.renderedBytes } = request;
  const spec: MachineConfigSpec = mergeSpec(stack, pool, defaults);
  if (stack.groups.length > 0) spec.groups = stack.groups.map((group) => groupOf(group, pool, defaults));
  checkValueNames(stack);
  const overridden = spec.osImageURL !== defaults.osImage;
  if (overridden && pool.spec.osImageStream?.name) {
    const place = stack.placeOf(settersOf('osImageURL', stack.layers).at(-1)).at('spec').at('osImageURL');
    place.error('os-image-conflict', `the config sets the OS image, and so does osImageStream of pool ${stack.pool}`);
  }
  const { name, uid } = pool.metadata;
  const owner = {
    apiVersion: API_VERSION,
    kind: 'MachineConfigPool',
    name,
    controller: true,
    blockOwnerDeletion: true,
  };
  const allowed = new Set(stack.allHarms.filter(({ isAllowed }) => isAllowed).map(({ code }) => code));
  const annotations = compact({
    // For a node that is given this config with no controller in between.
    [ALLOW_ANNOTATION]: [...allowed].sort().join() || undefined,
    [ConfigAnnotation.generatedBy]: generatedBy,
    [ConfigAnnotation.releaseVersion]: defaults.releaseVersion,
    [ConfigAnnotation.osImageOverridden]: overridden ? 'true' : undefined,
  }) as Record<string, string>;
  const { hash, length } = hashOf(spec);
  const metadata = compact({
    name: `rendered-${name}-${hash}`,
    annotations,
    ownerReferences: uid ? [{ ...owner, uid }] : [],
  });
  const rendered = { apiVersion: API_VERSION, kind: 'MachineConfig', metadata, spec };
  // A character takes at most six bytes of JSON, so most configs need no measuring.
  const mostBytes = 6 * (length + JSON.stringify({ ...rendered, spec: {} }).length);
  if (mostBytes > Math.min(maxBytes, CONFIG_LIMITS.renderedBytes)) checkSize(rendered, stack, maxBytes);
  return rendered;
}

/** Drops a source's warning where the merge has an error for the same field. */
function withoutSuperseded(ofSources: Diagnostic[], ofMerge: Diagnostic[]): Diagnostic[] {
  const identify = ({ config, path, code }: Diagnostic): string => `${config} ${path} ${code}`;
  const merged = new Set(ofMerge.map(identify));
  return [...ofSources.filter((diagnostic) => !merged.has(identify(diagnostic))), ...ofMerge];
}

/** Upstream's, so that equal content gets the same name from both and a takeover starts no rollout. */
const SALT =
  '107ccee48b38afaf4fe586769d9ad36e195d2ffdac6a2507ae0da0b96e115734db830cceda8d7487' +
  'bcb5c097e93e7ea54053b3770fa8d0c5926b3ae385bcee1a211aebca20ad1fea2990944f06ce1716';

/** Few enough calls into the hash, and pieces small enough for the minor garbage collector. */
const CHUNK_LENGTH = 32 * 1024;

/** `length` is that of the text that is hashed. */
function hashOf(spec: object): { hash: string; length: number } {
  const hash = createHash('md5').update(SALT, 'hex');
  let [pending, length] = ['', 0];
  writeGoYaml(spec, (text) => {
    pending += text;
    length += text.length;
    if (pending.length < CHUNK_LENGTH) return;
    hash.update(pending);
    pending = '';
  });
  return { hash: hash.update(pending).digest('hex'), length };
}

const LARGEST_LISTED = 5;

/** As the API server stores it: Go's JSON spends six bytes on each of `<`, `>` and `&`. */
function storedBytes(value: unknown): number {
  const json = JSON.stringify(value);
  let bytes = Buffer.byteLength(json);
  for (const character of '<>&') {
    for (let at = json.indexOf(character); at >= 0; at = json.indexOf(character, at + 1)) bytes += 5;
  }
  return bytes;
}

function checkSize(rendered: MachineConfig, stack: Stack, limit: number): void {
  const bytes = storedBytes(rendered);
  if (bytes <= limit) return;
  const largest = [...stack.paths, ...stack.units]
    .map(([name, node]) => ({ name, node, bytes: storedBytes(node.value()) }))
    .sort((a, b) => b.bytes - a.bytes)
    .slice(0, LARGEST_LISTED)
    .map(({ name, node, bytes }) => `${quote(name)} (${bytes} bytes, from ${ownerOf(node, stack)})`);
  const size = `the rendered config of pool ${stack.pool} is too large: ${bytes} bytes, and etcd takes ${limit}`;
  stack.placeOf().error('rendered-too-large', largest.length > 0 ? `${size}. Largest: ${largest.join(', ')}` : size);
}

function ownerOf(node: MergeNode, stack: Stack): string {
  const part = node.child('contents').parts.at(-1) ?? node.parts.at(-1);
  return part ? stack.layerOf(part).name : '';
}
