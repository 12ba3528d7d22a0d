/** From a pool's rendered config to the plain config of one node: its groups merged in, and its values inserted. */
import type { HostSpec, HostValue, NodeInputs, SecretReference } from '../api/host.js';
import type { MachineConfig, MachineConfigSpec } from '../api/machine-config.js';
import { simplifyPath } from '../disk/paths.js';
import { UserError } from '../errors.js';
import { quote } from '../ignition/findings.js';
import { compact } from '../ignition/json.js';
import { MergeNode } from '../ignition/merge.js';
import type { Spec3Config } from '../ignition/types.js';
import { type HostLayer, mergeHost } from './merge-host.js';
import { definitionOf, insertValues, mapTexts, namesIn, sourceOf, usedNames } from './values.js';

const PRIVATE_MODE = 0o600;

/** A node lacks a value, or cannot use the one that it has. The message never holds a value. */
export class ValueError extends UserError {}

/** Whether the config says different things to different nodes, or has a Secret. */
export const needsInputs = ({ spec }: MachineConfig): boolean => Boolean(spec?.groups ?? spec?.host?.values);

/** The merge for a node that is in these groups. Its texts still name their values. */
export function withGroups({ groups = [], ...base }: MachineConfigSpec, names: string[] = []): MachineConfigSpec {
  const layers: MachineConfigSpec[] = [base, ...groups.filter(({ name }) => names.includes(name))];
  if (layers.length === 1) return base;
  const last = (field: 'kernelType' | 'osImageURL' | 'baseOSExtensionsContainerImage'): string | undefined =>
    layers.findLast((layer) => layer[field])?.[field] ?? base[field];
  return compact({
    ...base,
    config: MergeNode.of(layers.flatMap(({ config }) => (config ?? []) as Spec3Config[])).value(),
    host: mergeHost(layers as HostLayer[]),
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

/** `textOf` is asked for each value that is used. Its definition is unset if no config of this node has one. */
export function fillIn(host: HostSpec, textOf: (value: HostValue | undefined, name: string) => string): HostSpec {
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

function resolveWith(
  rendered: MachineConfig,
  groups: string[] | undefined,
  textOf: Parameters<typeof fillIn>[1],
): MachineConfig {
  if (!rendered.spec?.groups && !rendered.spec?.host) return rendered;
  const spec = withGroups(rendered.spec, groups);
  return { ...rendered, spec: spec.host ? { ...spec, host: fillIn(spec.host, textOf) } : spec };
}

/** What a node is to hold, under the rendered config's name. Throws ValueError. */
export function resolve(
  rendered: MachineConfig,
  { groups, values }: NodeInputs = {},
  secretOf: (secret: SecretReference) => string | undefined = () => undefined,
): MachineConfig {
  return resolveWith(rendered, groups, (value, name) => {
    if (!value)
      throw new ValueError(`no config of this node defines the value ${quote(name)}`, 'add it to host.values');
    const text = value.secret ? secretOf(value.secret) : (values?.[sourceOf(value)] ?? value.default);
    if (text !== undefined) return text;
    const hint = value.secret ? 'only the controller can give a node a Secret' : 'set it, or give the value a default';
    throw new ValueError(`this node has no ${sourceOf(value)}, for the value ${name}`, hint);
  });
}

/**
 * As `resolve`, to show and to compare. A Secret, and a value that is not known, become a note of where they come from.
 * With no inputs, the node is in every group.
 */
export function preview(rendered: MachineConfig, inputs?: NodeInputs): MachineConfig {
  const groups = inputs ? inputs.groups : rendered.spec?.groups?.map(({ name }) => name);
  return resolveWith(rendered, groups, (value, name) => {
    if (!value) return `<undefined value ${name}>`;
    const known = inputs && !value.secret ? (inputs.values?.[sourceOf(value)] ?? value.default) : undefined;
    const [version, fallback] = [value.secret?.version, value.default && JSON.stringify(value.default)];
    return known ?? `<${sourceOf(value)}${version ? ` at ${version}` : ''}${fallback ? `, or ${fallback}` : ''}>`;
  });
}
