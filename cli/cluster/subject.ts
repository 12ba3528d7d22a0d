/** The object that a command is about, named as kubectl names it. */
import { isA } from '../../shared/api/kinds.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import { MachineConfigs, Nodes, Pools, type Resource } from '../../shared/api/resources.js';
import { UserError } from '../../shared/errors.js';
import { findNamed, type Snapshot } from '../../shared/pool/snapshot.js';
import { printable } from '../output/text.js';

const SUBJECTS = {
  mcp: { resource: Pools, spelling: /^(mcp|pool|machineconfigpool)s?$/ },
  node: { resource: Nodes, spelling: /^(no|nodes?|mcn|machineconfignodes?)$/ },
  mc: { resource: MachineConfigs, spelling: /^(mc|machineconfig)s?$/ },
};
const MAX_NAMES_IN_HINT = 10;
const OBJECT_NAME = /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/i;

export type SubjectKind = keyof typeof SUBJECTS;

export interface Subject {
  kind: SubjectKind;
  name: string;
}

const ALL_KINDS = Object.keys(SUBJECTS) as SubjectKind[];

export const resourceOf = ({ kind }: Pick<Subject, 'kind'>): Resource => SUBJECTS[kind].resource;

/** Reads `mcp/worker`, in any spelling that kubectl takes or prints. Where only one kind fits, a bare name will do. */
export function parseSubject(
  text: string,
  allowed: SubjectKind[],
  bare = allowed.length === 1 ? allowed[0] : undefined,
): Subject {
  const [first = '', ...rest] = text.split('/');
  const spelling = first.toLowerCase().split('.')[0] ?? '';
  const kind = rest.length === 0 ? bare : allowed.find((each) => SUBJECTS[each].spelling.test(spelling));
  const name = rest.length === 0 ? first : rest.join('/');
  if (kind && OBJECT_NAME.test(name)) return { kind, name };
  const forms = allowed.map((each) => `${each}/NAME`).join(' or ');
  throw new UserError(`cannot tell which object "${printable(text)}" means here`, `Give ${forms}.`);
}

export function subjectOf(object: KubeObject): Subject | undefined {
  const kind = ALL_KINDS.find((each) => isA(resourceOf({ kind: each }), object));
  return kind && { kind, name: object.metadata.name };
}

export function findSubject({ kind, name }: Subject, { pools, configs }: Snapshot): KubeObject | undefined {
  return findNamed<KubeObject>(kind === 'mcp' ? pools : configs, name);
}

export function notFound(kind: string, name: string, known: KubeObject[]): UserError {
  const names = known.map(({ metadata }) => printable(metadata.name));
  const hint = names.length > 0 && names.length <= MAX_NAMES_IN_HINT ? `There are: ${names.join(', ')}.` : undefined;
  return new UserError(`there is no ${kind} named ${name}`, hint);
}

export function findRequired<T extends KubeObject>(objects: T[], kind: string, name: string): T {
  const found = findNamed(objects, name);
  if (!found) throw notFound(kind, name, objects);
  return found;
}
