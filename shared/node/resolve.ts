/** From a pool's rendered config to the plain config of one node: its groups merged in, and its values inserted. */
import type { HostSpec, HostValue, NodeInputs, SecretReference } from '../api/host.js';
import type { MachineConfig, MachineConfigSpec } from '../api/machine-config.js';
import { GROUP } from '../api/names.js';
import { simplifyPath } from '../disk/paths.js';
import { UserError } from '../errors.js';
import { quote } from '../ignition/findings.js';
import { compact } from '../ignition/json.js';
import { MergeNode } from '../ignition/merge.js';
import type { Spec3Config } from '../ignition/types.js';
import { inputsId } from './inputs.js';
import { hostFor, layersFor } from './merge-host.js';
import { definitionOf, insertValues, mapTexts, namesIn, sourceOf, usedNames } from './values.js';

const PRIVATE_MODE = 0o600;

/** A node lacks a value, or cannot use the one that it has. The message never holds a value. */
export class ValueError extends UserError {}

/** On a resolved config, the id of its inputs. Its texts are final, whatever they look like. */
const RESOLVED = `${GROUP}/resolved-for`;

export const resolvedFor = (config: MachineConfig | undefined): string | undefined =>
  config?.metadata.annotations?.[RESOLVED];

export const needsResolving = (config: MachineConfig): boolean =>
  Boolean(config.spec?.host ?? config.spec?.groups) && resolvedFor(config) === undefined;

/** What Ignition, or upstream's daemon, makes of a config. The node's own daemon brings the rest. */
export function withoutHost(config: MachineConfig): MachineConfig {
  const { host, groups, ...spec } = config.spec ?? {};
  return needsResolving(config) ? { ...config, spec } : config;
}

/** The merge for a node that is in these groups. Its texts still name their values. */
function withGroups(spec: MachineConfigSpec, names?: string[]): MachineConfigSpec {
  const layers = layersFor(spec, names);
  const [base = {}] = layers;
  if (layers.length === 1) return base;
  const last = (field: 'kernelType' | 'osImageURL' | 'baseOSExtensionsContainerImage'): string | undefined =>
    layers.findLast((layer) => layer[field])?.[field] ?? base[field];
  return compact({
    ...base,
    config: MergeNode.of(layers.flatMap(({ config }) => (config ?? []) as Spec3Config[])).value(),
    host: hostFor(spec, names),
    kernelArguments: layers.flatMap(({ kernelArguments }) => kernelArguments ?? []),
    extensions: layers.flatMap(({ extensions }) => extensions ?? []),
    kernelType: last('kernelType'),
    osImageURL: last('osImageURL'),
    baseOSExtensionsContainerImage: last('baseOSExtensionsContainerImage'),
  });
}

/** A file that gets a Secret is private, unless it, or some edit of it, has a mode. */
function withPrivateModes(host: HostSpec): HostSpec {
  const isSecret = (text?: string): boolean => namesIn(text).some((name) => definitionOf(host, name)?.secret);
  const hasMode = (path: string): boolean =>
    host.edits?.some((edit) => edit.mode !== undefined && simplifyPath(edit.path) === simplifyPath(path)) ?? false;
  return {
    ...host,
    files: host.files?.map((file) => (isSecret(file.text) ? { ...file, mode: file.mode ?? PRIVATE_MODE } : file)),
    edits: host.edits?.map((edit) =>
      isSecret(edit.block ?? edit.line) && !hasMode(edit.path) ? { ...edit, mode: PRIVATE_MODE } : edit,
    ),
  };
}

/** Asked for each value that is used. Its definition is unset if no config of this node has one. */
type TextOf = (value: HostValue | undefined, name: string) => string;

export function fillIn(host: HostSpec, textOf: TextOf): HostSpec {
  const texts = new Map([...usedNames(host)].map((name) => [name, textOf(definitionOf(host, name), name)]));
  const { values, ...plain } = mapTexts(withPrivateModes(host), (text, { field }) =>
    insertValues(text, (name) => {
      // A Secret that was made from a file ends with a newline.
      const value = field === 'line' ? texts.get(name)?.replace(/\r?\n$/, '') : texts.get(name);
      if (field === 'line' && value?.includes('\n'))
        throw new ValueError(`the value ${name} has several lines, and is used in a line`, 'use a block');
      return value ?? '';
    }),
  );
  return plain;
}

function resolveWith(rendered: MachineConfig, inputs: NodeInputs, textOf: TextOf): MachineConfig {
  if (!needsResolving(rendered)) return rendered;
  const spec = withGroups(rendered.spec ?? {}, inputs.groups);
  const annotations = { ...rendered.metadata.annotations, [RESOLVED]: inputsId(inputs) ?? '' };
  const metadata = { ...rendered.metadata, annotations };
  return { ...rendered, metadata, spec: spec.host ? { ...spec, host: fillIn(spec.host, textOf) } : spec };
}

/** What a node is to hold, under the rendered config's name. Throws ValueError. */
export function resolve(
  rendered: MachineConfig,
  inputs: NodeInputs,
  secretOf: (secret: SecretReference) => string | undefined,
): MachineConfig {
  return resolveWith(rendered, inputs, (value, name) => {
    if (!value)
      throw new ValueError(`no config of this node defines the value ${quote(name)}`, 'add it to host.values');
    const text = value.secret ? secretOf(value.secret) : (inputs.values?.[sourceOf(value)] ?? value.default);
    if (text !== undefined) return text;
    if (!value.secret)
      throw new ValueError(`this node has no ${sourceOf(value)}, for the value ${name}`, 'set it, or give a default');
    throw new ValueError(
      `the controller cannot give this node the value that ${sourceOf(value)} had for ${rendered.metadata.name}`,
      "the Secret has changed since, or the config is not of this node's pool",
    );
  });
}

/** Stands for a value that is not known, or not to be shown. Two are the same only if the value would be. */
export function placeholderFor(value: HostValue | undefined, name: string): string {
  if (!value) return `<undefined value ${name}>`;
  const version = value.secret?.version ? ` at ${value.secret.version}` : '';
  return `<${sourceOf(value)}${version}${value.default === undefined ? '' : `, or ${JSON.stringify(value.default)}`}>`;
}

/** As `resolve`, to show and to compare, with a placeholder for each Secret. Throws ValueError. */
export const previewFor = (rendered: MachineConfig, inputs: NodeInputs): MachineConfig =>
  resolve(rendered, inputs, (secret) => placeholderFor({ secret }, ''));

/** For no node in particular, with a placeholder for each value. By default, with every group. */
export function preview(
  rendered: MachineConfig,
  groups = rendered.spec?.groups?.map(({ name }) => name),
): MachineConfig {
  return resolveWith(rendered, { groups }, placeholderFor);
}
