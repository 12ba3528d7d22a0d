/** What the generators make of a change: the objects whose effect they cannot tell, and what they find wrong. */
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import type { Generation, ObjectResult } from '../../shared/generators/generate.js';
import { isGeneratorObject, labelOf } from '../../shared/generators/objects.js';
import { madeFrom } from '../../shared/generators/record.js';
import { type Input, identityOf } from '../input/input.js';
import type { Unevaluated } from '../input/unevaluated.js';

export interface Generations {
  before: Generation;
  after: Generation;
  /** The cluster may have base configs that the input lacks, although it looks like one that has none. */
  mayLackBase: boolean;
}

/** Generators read the status of these, which only a cluster can derive from a changed spec. */
const READ_ONLY_KINDS = ['FeatureGate', 'ClusterVersion'];

const isGenerating = (object: KubeObject | undefined): boolean =>
  object !== undefined && isGeneratorObject(object) && !READ_ONLY_KINDS.includes(object.kind ?? '');

function whyUndecided(
  { object, state, reason }: ObjectResult,
  { before, after, mayLackBase }: Generations,
): string | undefined {
  if (mayLackBase) return "what it generates depends on the cluster's own configs, which the input lacks";
  if (state === 'Unknown') return reason?.message;
  const label = labelOf(object);
  const [had, has] = [before, after].map(({ configs }) => configs.some((config) => madeFrom(config).includes(label)));
  if (state !== 'Deleted') return undefined;
  const didNothing = before.results.some((old) => labelOf(old.object) === label && old.state === 'NotApplicable');
  return (had && !has) || didNothing ? undefined : 'the input does not show what is generated without it';
}

/** Returns what is unevaluated in any of a plan's inputs, given what the generators could work out. */
export function unevaluatedAfter(generations: Generations): (input: Input | undefined) => Unevaluated[] {
  const undecided = new Map(
    generations.after.results
      .filter(({ object }) => isGenerating(object))
      .map((result) => [identityOf(result.object), { why: whyUndecided(result, generations), result }]),
  );
  return (input) => [
    ...(input?.unevaluated.filter(({ object }) => !isGenerating(object)) ?? []),
    ...(input?.entries ?? []).flatMap(({ object, origin }): Unevaluated[] => {
      const id = identityOf(object);
      const { why, result } = undecided.get(id) ?? {};
      if (!why || !result) return [];
      const { state, pools } = result;
      const reachesAll = pools.length === 0 || state === 'Deleted' || generations.mayLackBase;
      return [
        {
          id,
          label: `${object.kind} ${object.metadata.name}`,
          why,
          file: origin?.file,
          // Finding a line takes a second parse of the file, which a dump is spared.
          get line(): number | undefined {
            return origin?.lineOf([]);
          },
          object,
          content: { spec: (object as { spec?: unknown }).spec, annotations: object.metadata.annotations },
          reaches: ({ metadata }) => reachesAll || pools.includes(metadata.name),
        },
      ];
    }),
  ];
}

/** Those about the objects of the change, and those about other objects that the change brings about. */
export function generatorDiagnostics({ before, after }: Generations, change: Input, applied: Input): Diagnostic[] {
  const given = new Set(change.entries.map(({ object }) => identityOf(object)));
  const known = new Set(before.diagnostics.map((found) => JSON.stringify(found)));
  return after.results.flatMap(({ object, state, reason, diagnostics }) =>
    diagnostics
      .filter((found) => given.has(identityOf(object)) || !known.has(JSON.stringify(found)))
      // Why an object is Unknown heads the report if the object changes, and does not matter if it does not.
      .filter((found) => found.code !== 'no-base-config' && !(state === 'Unknown' && found === reason))
      .map((found) => applied.locate(found, object)),
  );
}
