/** What the generators make of a change: the objects whose effect they cannot tell, and what they find wrong. */
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import type { Generation, ObjectResult } from '../../shared/generators/generate.js';
import { isGeneratorObject, labelOf, SUFFIX_ANNOTATION } from '../../shared/generators/objects.js';
import { madeFrom } from '../../shared/generators/record.js';
import { type Input, identityOf } from '../input/input.js';
import { fieldAt } from '../input/node-objects.js';
import type { Unevaluated } from '../input/unevaluated.js';

export interface Generations {
  before: Generation;
  after: Generation;
  /** No cluster was read, so neither its pools' labels nor the order in which objects were created is known. */
  isBaseOnly: boolean;
}

/** Generators read the status of these, which only a cluster can derive from a changed spec. */
const READ_ONLY_KINDS = ['FeatureGate', 'ClusterVersion'];

const isGenerating = (object: KubeObject | undefined): boolean =>
  object !== undefined && isGeneratorObject(object) && !READ_ONLY_KINDS.includes(object.kind ?? '');

/** Every change to one of these rewrites a file that only a reboot puts in force. */
const REBOOTING_KINDS = ['KubeletConfig', 'ContainerRuntimeConfig', 'Node'];

/** Why a change to the object may reach nodes, although the generators find that it does not. */
function whyUnseen({ object, reason, pools }: ObjectResult, { before, after }: Generations): string | undefined {
  if (reason?.code === 'no-pool') return 'it selects no pool by the labels in the input, so it may select any';
  if (object.kind === 'Node')
    return fieldAt(object, 'spec', 'cgroupMode') ? 'its cgroupMode decides kernel arguments' : undefined;
  const isHidden = ({ results }: Generation): boolean => {
    const own = results.findIndex((each) => labelOf(each.object) === labelOf(object));
    const hides = (other: ObjectResult): boolean =>
      other.object.kind === object.kind && other.pools.some((pool) => (results[own]?.pools ?? pools).includes(pool));
    return own >= 0 && results.slice(own + 1).some(hides);
  };
  return isHidden(before) || isHidden(after) ? `it counts if it is the newest ${object.kind} of its pool` : undefined;
}

function whyUndecided(result: ObjectResult, generations: Generations): string | undefined {
  const [{ object, state, reason }, { before, after, isBaseOnly }] = [result, generations];
  const unseen = isBaseOnly && REBOOTING_KINDS.includes(object.kind ?? '') && whyUnseen(result, generations);
  if (unseen) return unseen;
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
      const old = generations.before.results.find((each) => identityOf(each.object) === id);
      const pools = [...result.pools, ...(old?.pools ?? [])];
      const reachesAll = (result.state === 'Deleted' ? pools : result.pools).length === 0;
      const { spec } = object as { spec?: unknown };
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
          content: { spec, suffix: object.metadata.annotations?.[SUFFIX_ANNOTATION] },
          rebootsFor: generations.isBaseOnly && REBOOTING_KINDS.includes(object.kind ?? '') ? spec : undefined,
          reaches: ({ metadata }) => reachesAll || pools.includes(metadata.name),
        },
      ];
    }),
  ];
}

/** Those about the objects of the change, and those about other objects that the change brings about. */
export function generatorDiagnostics(
  { before, after, isBaseOnly }: Generations,
  change: Input,
  applied: Input,
): Diagnostic[] {
  const given = new Set(change.entries.map(({ object }) => identityOf(object)));
  const known = new Set(before.diagnostics.map((found) => JSON.stringify(found)));
  return after.results.flatMap(({ object, state, reason, diagnostics }) =>
    diagnostics
      .filter((found) => given.has(identityOf(object)) || !known.has(JSON.stringify(found)))
      // Why an object is Unknown heads the report if the object changes, and does not matter if it does not.
      .filter((found) => found.code !== 'no-base-config' && !(state === 'Unknown' && found === reason))
      .filter(({ code }) => !isBaseOnly || code !== 'no-pool')
      .map((found) => applied.locate(found, object)),
  );
}
