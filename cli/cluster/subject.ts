/** The object that a command is about, named as kubectl names it. */
import { isA } from '../../shared/api/kinds.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import { MachineConfigNodes, MachineConfigs, Nodes, Pools, type Resource } from '../../shared/api/resources.js';
import { UserError } from '../../shared/errors.js';
import { GENERATOR_RESOURCES } from '../../shared/generators/objects.js';
import { findNamed, type SnapshotObjects } from '../../shared/pool/snapshot.js';
import { printable } from '../output/text.js';

const SHORT_NAMES: Record<string, string> = {
  MachineConfigPool: 'mcp pool pools',
  MachineConfig: 'mc mcs',
  ContainerRuntimeConfig: 'ctrcfg',
  ImageDigestMirrorSet: 'idms',
  ImageTagMirrorSet: 'itms',
  ImageContentSourcePolicy: 'icsp',
};

/** As kubectl: the kind, its plural or a short name. */
function spellingsOf({ kind, plural }: Resource): string[] {
  return [kind.toLowerCase(), plural, ...(SHORT_NAMES[kind]?.split(' ') ?? [])];
}

/** OpenShift's Node config has a machine's kind, so it goes by its group too, and is tried first. */
const GENERATORS = GENERATOR_RESOURCES.filter(({ kind }) => kind !== 'ClusterVersion' && kind !== 'ImagePolicy').map(
  (resource) => {
    const group = resource.kind === 'Node' ? '.config' : '';
    return {
      kind: resource.kind.toLowerCase() + group,
      resource,
      spellings: spellingsOf(resource).map((each) => each + group),
    };
  },
);
const SUBJECTS: { kind: string; resource: Resource; spellings: string[] }[] = [
  ...GENERATORS,
  { kind: 'mcp', resource: Pools, spellings: spellingsOf(Pools) },
  {
    kind: 'node',
    resource: Nodes,
    spellings: [...spellingsOf(Nodes), ...spellingsOf(MachineConfigNodes), 'no', 'mcn'],
  },
  { kind: 'mc', resource: MachineConfigs, spellings: spellingsOf(MachineConfigs) },
];
const MAX_NAMES_IN_HINT = 10;
const OBJECT_NAME = /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/i;

/** The kinds that MachineConfigs are generated from, such as `kubeletconfig`. */
export const GENERATOR_SUBJECTS = GENERATORS.map(({ kind }) => kind);

export interface Subject {
  /** `mcp`, `node`, `mc`, `release`, or one of GENERATOR_SUBJECTS. */
  kind: string;
  name: string;
}

export function kindNameOf({ kind }: Subject): string {
  return SUBJECTS.find((each) => each.kind === kind)?.resource.kind ?? kind;
}

/** Reads `mcp/worker`, in any spelling that kubectl takes or prints. Where only one kind fits, a bare name will do. */
export function parseSubject(
  text: string,
  allowed: string[],
  bare = allowed.length === 1 ? allowed[0] : undefined,
): Subject {
  const version = allowed.includes('release') && /^release\/v?(\d[\w.+-]*)$/i.exec(text)?.[1];
  if (version) return { kind: 'release', name: version };
  const [first = '', ...rest] = text.split('/');
  const isSpelt = (spelling: string): boolean => `${first.toLowerCase()}.`.startsWith(`${spelling}.`);
  const kind = rest.length === 0 ? bare : SUBJECTS.find(({ spellings }) => spellings.some(isSpelt))?.kind;
  const name = rest.length === 0 ? first : rest.join('/');
  if (kind && allowed.includes(kind) && OBJECT_NAME.test(name)) return { kind, name };
  const shown = allowed.filter((each) => !GENERATOR_SUBJECTS.slice(1).includes(each));
  const forms = shown.map((each) => (each === 'release' ? 'release/X.Y.Z' : `${each}/NAME`)).join(' or ');
  throw new UserError(`cannot tell which object "${printable(text)}" means here`, `Give ${forms}.`);
}

export function subjectOf(object: KubeObject): Subject | undefined {
  const found = SUBJECTS.find(({ resource }) => isA(resource, object));
  return found && { kind: found.kind, name: object.metadata.name };
}

export function findSubject(
  { kind, name }: Subject,
  { pools, configs, others = [] }: SnapshotObjects,
): KubeObject | undefined {
  if (kind === 'mcp' || kind === 'mc') return findNamed<KubeObject>(kind === 'mcp' ? pools : configs, name);
  return others.find((object) => object.metadata.name === name && subjectOf(object)?.kind === kind);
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
