/** What one source may not say in `host` and `nodeSelector`. What a node makes of them is judged in the merge. */
import { checkSelectors } from '../api/check-metadata.js';
import type { HostSpec } from '../api/host.js';
import type { LabelSelector } from '../api/kubernetes.js';
import type { MachineConfigSpec } from '../api/machine-config.js';
import { isEmptySelector } from '../api/selector.js';
import { simplifyPath } from '../disk/paths.js';
import { emptyDisk } from '../disk/read.js';
import { readHost } from '../disk/read-host.js';
import { UserError } from '../errors.js';
import { type Place, quote } from '../ignition/findings.js';
import type { Spec3Config } from '../ignition/types.js';
import { writtenPaths } from '../node/merge-host.js';
import { hostEntries } from './host-entries.js';
import { checkMode, checkPathOnNode } from './node-rules.js';

function checkSelector(nodeSelector: LabelSelector, spec: Place): void {
  const place = spec.at('nodeSelector');
  // The API server drops labels that are written as in a pod, and what is left would select every node.
  if (isEmptySelector(nodeSelector))
    place.error('invalid-value', 'the selector is empty', 'put the labels under matchLabels, or remove nodeSelector');
  for (const [index, { operator, values = [] }] of nodeSelector.matchExpressions?.entries() ?? []) {
    if (operator.endsWith('In') === values.length > 0) continue;
    const message = `${operator} takes ${values.length > 0 ? 'no values' : 'at least one value'}`;
    place.at('matchExpressions').at(index).error('invalid-value', message);
  }
  checkSelectors('MachineConfigPool', { nodeSelector }, spec);
}

function checkValues({ values = {} }: HostSpec, host: Place): void {
  for (const [name, value] of Object.entries(values)) {
    const place = host.at('values').at(name);
    if (!/^[A-Za-z][\w-]*$/.test(name))
      place.error('invalid-name', `${quote(name)} cannot be a value's name`, 'use letters, digits, _ and -');
    if ([value.node, value.label, value.secret].filter(Boolean).length !== 1)
      place.error('invalid-value', 'a value needs exactly one of node, label and secret');
    else if (value.secret && value.default !== undefined)
      place.at('default').error('conflicting-fields', 'a value from a Secret cannot have a default', 'remove it');
  }
}

function checkEntries(host: HostSpec, config: Spec3Config, place: Place): void {
  const seen = new Set(host.files ? writtenPaths(config).map((path) => `files ${path}`) : []);
  for (const { list, key, name, step } of hostEntries(host)) {
    const identity = `${list} ${key}${name ? ` ${name}` : ''}`;
    if (seen.has(identity))
      place
        .at(list)
        .at(step)
        .error('duplicate-entry', `${quote(name ?? key)} is given twice`);
    seen.add(identity);
  }
  for (const list of ['files', 'edits'] as const) {
    for (const [index, { path, mode }] of host[list]?.entries() ?? []) {
      const entry = place.at(list).at(index, path);
      if (path.startsWith('/')) checkPathOnNode(simplifyPath(path), entry.at('path'));
      else entry.at('path').error('invalid-path', 'the path is not absolute');
      if (mode !== undefined && mode > 0o7777) entry.at('mode').error('invalid-mode', `${mode} is not a mode`);
      else if (mode !== undefined) checkMode(mode, true, entry.at('mode'));
    }
  }
}

/** `config` is the source's Ignition config. */
export function checkHostFields(spec: MachineConfigSpec, config: Spec3Config, place: Place): void {
  if (spec.groups) place.at('groups').error('invalid-value', 'only a rendered config has groups', 'use nodeSelector');
  if (spec.nodeSelector) checkSelector(spec.nodeSelector, place);
  if (spec.nodeSelector && spec.fips)
    place.at('fips').error('conflicting-fields', 'FIPS mode is chosen for a whole pool, and not by nodeSelector');
  if (!spec.host) return;
  checkValues(spec.host, place.at('host'));
  checkEntries(spec.host, config, place.at('host'));
  try {
    readHost(emptyDisk(), { ...spec.host, files: [], edits: [] });
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    place.at('host').error('invalid-value', error.message, error.hint);
  }
}
