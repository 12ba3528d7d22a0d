import { UserError } from '../../shared/errors.js';
import { printable } from '../output/text.js';

export type TargetKind = 'mcp' | 'node' | 'mc';

export interface Target {
  kind: TargetKind;
  name: string;
}

const KINDS: [TargetKind, RegExp][] = [
  ['mcp', /^(mcp|pool|machineconfigpool)s?$/],
  ['node', /^(no|nodes?|mcn|machineconfignodes?)$/],
  ['mc', /^(mc|machineconfig)s?$/],
];
const OBJECT_NAME = /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/i;

/** Reads `mcp/worker`, in any spelling that kubectl takes or prints. Where only one kind fits, a bare name will do. */
export function parseTarget(text: string, allowed: TargetKind[]): Target {
  const [first = '', ...rest] = text.split('/');
  const bare = rest.length === 0 && allowed.length === 1;
  const spelling = first.toLowerCase().split('.')[0] ?? '';
  const kind = bare ? allowed[0] : KINDS.find(([, pattern]) => pattern.test(spelling))?.[0];
  const name = bare ? first : rest.join('/');
  if (kind && allowed.includes(kind) && OBJECT_NAME.test(name)) return { kind, name };
  const forms = allowed.map((each) => `${each}/NAME`).join(' or ');
  throw new UserError(`cannot tell which object "${printable(text)}" means here`, `Give ${forms}.`);
}
