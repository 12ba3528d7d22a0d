/** Input that may change nodes, but that mcfg cannot turn into files. A change to it is never reported as "no change". */
import { isA, kindOf } from '../../shared/api/kinds.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { Pools } from '../../shared/api/resources.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import { quote } from '../../shared/ignition/findings.js';
import { compact, dig } from '../../shared/ignition/json.js';
import type { JsonObject } from '../../shared/ignition/types.js';
import { groupBy } from '../../shared/lists.js';
import { findNamed } from '../../shared/pool/snapshot.js';
import { someOf } from '../output/text.js';
import { completeObjectsIn, findEmbedded } from './embedded.js';
import { nodeFieldsOf, poolsReached, whyUnevaluated } from './node-objects.js';
import type { Origin } from './origin.js';

export const NOT_READ = 'not-read';

export interface Unevaluated {
  /** The same in a change, its base and the cluster. */
  id: string;
  /** Such as `PerformanceProfile low-latency`. */
  label: string;
  why: string;
  file?: string;
  line?: number;
  /** Unset for a template, or another file that gives no objects. */
  object?: KubeObject;
  /** What is compared between the change and its base. It may be secret. */
  content: unknown;
  /** The part of `content` whose change is known to reboot nodes, although the bytes that they get are not. */
  rebootsFor?: unknown;
  /** None of the fields that reach a node is set, so it is the same as no object at all. */
  isBlank?: boolean;
  /** The directory that it was found in, from the one that was given. */
  place?: string;
  /** Whether it may change the pool's nodes. `all` is needed to follow inheritance between pools. */
  reaches(pool: MachineConfigPool, all: readonly MachineConfigPool[]): boolean;
}

/** The kinds of file that give no objects. One warning covers all the files of a kind. */
const FILE_FORMS = {
  kustomization: {
    why: 'it was given with -f, so it is not built, and its patches are not applied',
    hint: 'give its directory with -k',
  },
  template: {
    why: 'it holds node configuration that is not filled in',
    hint: 'pipe in the result, as in: helm template . | mcfg validate -f -',
  },
  file: {
    why: 'it is in a subdirectory, or behind a link to one, so it is not read',
    hint: 'add -R, give its directory with -f, or leave it out with --exclude',
  },
  fragment: {
    why: 'it is no Kubernetes object, but holds node configuration',
    hint: 'pipe in the output of the tool that reads it',
  },
};

export interface UnevaluatedFile {
  form: keyof typeof FILE_FORMS;
  file: string;
  /** From the directory that was given, so that it is the same in a base. */
  relativePath: string;
  /** Of the file, and of those that decide what comes of it. */
  digest: string;
}

export function describeFile({ form, file, relativePath, digest }: UnevaluatedFile): Unevaluated {
  const { why } = FILE_FORMS[form];
  return { id: `file ${relativePath}`, label: `${form} ${file}`, why, file, content: digest, reaches: () => true };
}

type Finding = Pick<Unevaluated, 'why' | 'reaches'> & { object: KubeObject; steps?: string[] };

/** Of a pool, only these fields are not evaluated. */
function findInPool({ apiVersion, kind, metadata: { name }, spec }: MachineConfigPool): Finding | undefined {
  const images = compact({
    osImageStream: dig(spec, 'osImageStream'),
    pinnedImageSets: dig(spec, 'pinnedImageSets'),
  });
  const [field] = Object.keys(images);
  if (!field) return undefined;
  return {
    object: { apiVersion, kind, metadata: { name }, spec: images } as KubeObject,
    steps: ['spec', field],
    why: `its ${field} decides which images nodes have`,
    reaches: (pool) => pool.metadata.name === name,
  };
}

function find(object: KubeObject & JsonObject): Finding | undefined {
  const reachOf =
    (parts: (JsonObject | undefined)[]): Finding['reaches'] =>
    (pool, all) =>
      parts.some((part) => !part || findNamed(poolsReached(part, all), pool.metadata.name));
  const why = whyUnevaluated(object);
  if (why) return { object, why, reaches: reachOf([object]) };
  if (kindOf(object)) return isA(Pools, object) ? findInPool(object) : undefined;
  const embedded = findEmbedded(object, new Set(completeObjectsIn(object).map(({ written }) => written)));
  if (embedded.length === 0) return undefined;
  return {
    object,
    steps: embedded[0]?.steps,
    why: `it holds node configuration (${someOf([...new Set(embedded.map(({ kind }) => kind))])}) that is not a whole object to apply`,
    reaches: reachOf(embedded.map((each) => each.object)),
  };
}

function contentOf(object: KubeObject): object {
  const { status: _, metadata, ...fields } = object as KubeObject & JsonObject;
  return { ...fields, metadata: compact({ labels: metadata.labels, annotations: metadata.annotations }) };
}

export function describeObject(id: string, object: KubeObject, origin: Origin | undefined): Unevaluated | undefined {
  const found = find(object as KubeObject & JsonObject);
  if (!found) return undefined;
  const fields = nodeFieldsOf(object as KubeObject & JsonObject);
  return {
    id,
    label: `${quote(String(object.kind))} ${quote(object.metadata.name)}`,
    why: found.why,
    file: origin?.file,
    // A getter, because finding a line takes a second parse of the file.
    get line(): number | undefined {
      return origin?.lineOf(found.steps ?? []);
    },
    object: found.object,
    content: fields ?? contentOf(found.object),
    rebootsFor: fields?.reboots,
    isBlank: fields && Object.keys({ ...fields.reboots, ...fields.unknown }).length === 0,
    place: origin?.place,
    reaches: found.reaches,
  };
}

/** One for each id. Where overlays repeat an object, it changes when any copy changes, comes or goes. */
export function joinRepeats(all: Unevaluated[]): Unevaluated[] {
  return [...groupBy(all, ({ id }) => id).values()].flatMap((copies) => {
    const set = copies.filter(({ isBlank }) => !isBlank);
    const last = set.at(-1);
    if (!last || copies.length === 1) return copies.slice(-1);
    const ofEach = (pick: (copy: Unevaluated) => unknown): string[] =>
      [...new Set(set.map((copy) => JSON.stringify([copy.place, pick(copy)])))].sort();
    const reaches: Unevaluated['reaches'] = (pool, pools) => set.some((copy) => copy.reaches(pool, pools));
    const rebootsFor = last.rebootsFor && ofEach((copy) => copy.rebootsFor);
    return { ...last, content: ofEach(({ content }) => content), rebootsFor, reaches };
  });
}

export function warnOfUnevaluated(all: Unevaluated[], files: UnevaluatedFile[]): Diagnostic[] {
  const warning = { severity: 'warning', code: 'not-evaluated' } as const;
  const ofObjects = all.flatMap(({ object, isBlank, label, why, file, line }): Diagnostic[] =>
    object && !isBlank
      ? [{ ...warning, message: `${label} may change nodes, but is not evaluated: ${why}`, file, line }]
      : [],
  );
  const ofFiles = Object.entries(FILE_FORMS).flatMap(([form, { why, hint }]): Diagnostic[] => {
    const [file, ...others] = new Set(files.filter((each) => each.form === form).map((each) => each.file));
    const more = others.length > 0 ? `. The same goes for ${someOf(others, 2)}` : '';
    const message = `this ${form} may change nodes, but is not evaluated: ${why}${more}`;
    const code = form === 'file' ? NOT_READ : warning.code;
    return file === undefined ? [] : [{ ...warning, code, message, hint, file }];
  });
  return [...ofObjects, ...ofFiles];
}
